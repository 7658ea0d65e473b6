"""Train and test one method, or several fast ones, on a block of seeds."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from luroth.datasets.dataset import Dataset
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import PROTOCOLS_WITH_ORACLE, Protocol
from luroth.evaluation.results import EvaluationResult, save_evaluation_results
from luroth.evaluation.runs import MethodRunSpec
from luroth.evaluation.search_results import SelectedCandidates, load_selected_candidates
from luroth.evaluation.splitters import HoldoutSplitter, Splitter


def run(
    output: Path,
    dataset: Path,
    selection: list[Path],
    splitter: HoldoutSplitter,
    protocol: str,
    runs: list[MethodRunSpec],
) -> None:
    candidates = load_selected_candidates(*selection) if selection else None
    save_evaluation_results(
        output,
        evaluate_runs(
            Dataset.load(dataset), candidates, splitter, PROTOCOLS_WITH_ORACLE[protocol], runs
        ),
    )


def evaluate_runs(
    data: Dataset,
    candidates: SelectedCandidates | None,
    splitter: Splitter,
    protocol: Protocol,
    runs: list[MethodRunSpec],
) -> Iterator[EvaluationResult]:
    """Yield the results of `runs`. `candidates` has the grid search's selected parameters."""
    for method_run in runs:
        resolve_params = (
            partial(method_run.resolve_params, candidates)
            if method_run.role or method_run.fixed_params
            else None
        )
        splits = splitter.generate_splits(data, method_run.schedule)
        yield from evaluate_method(
            method_run.name,
            method_run.method,
            protocol,
            splits,
            method_run.tuning_sizes,
            resolve_params,
        )
