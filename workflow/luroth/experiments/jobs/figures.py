"""Plot the figures from the result tables."""

from pathlib import Path

from luroth.experiments.learning_curves.report import figures


def run(output: Path, tables: list[Path], processes: int) -> None:
    figures.run(tables=tables[0].parent, figures=output.parent, processes=processes)
