"""Evaluate a paper's hybrids (a standard classifier on neuron features) on its published split."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from luroth.datasets.dataset import Dataset
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.results import EvaluationResult, save_evaluation_results
from luroth.evaluation.splitters import ALL_ROWS
from luroth.experiments.follow_ups.job_spec import HybridJobSpec
from luroth.experiments.follow_ups.splitters import PUBLISHED_SPLIT_SEED, PublishedSplitter


def run(output: Path, inputs: list[Path], settings: HybridJobSpec) -> None:
    save_evaluation_results(output, evaluate_hybrids(Dataset.load(*inputs), settings))


def evaluate_hybrids(dataset: Dataset, spec: HybridJobSpec) -> Iterator[EvaluationResult]:
    """Yield the result of each neuron-and-classifier pipeline on the paper's split."""
    splitter = PublishedSplitter(spec.replication)
    (split,) = splitter.generate_splits(dataset, {PUBLISHED_SPLIT_SEED: [ALL_ROWS]})
    # A random forest samples rows by index, so keep the paper's row order, ungrouped by class.
    pool_rows, _ = splitter.partition_rows(dataset)
    split = replace(split, train_indices_by_class=[pool_rows])
    for name, method in spec.methods.items():
        yield from evaluate_method(name, method, FEW_SHOT, [split])
