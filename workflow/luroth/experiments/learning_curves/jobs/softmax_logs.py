"""Write the PHP network's logs, in its own format."""

from pathlib import Path

from luroth.evaluation.results import TrainingHistory
from luroth.utils.files import write_text


def run(output: list[Path], histories: list[Path]) -> None:
    runs = (steps for path in histories for steps in TrainingHistory.load(path).iter_runs())
    for path, steps in zip(output, runs, strict=True):
        write_text(path, "".join(map(str, steps)))
