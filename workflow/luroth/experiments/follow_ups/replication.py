"""Replicate a paper's experiment on one dataset: on its published split, and on random splits."""

from collections.abc import Iterator
from pathlib import Path

from luroth.datasets.dataset import Dataset
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.method import Params
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.results import EvaluationResult, save_evaluation_results
from luroth.evaluation.splitters import ALL_ROWS
from luroth.evaluation.training_data import TrainingData
from luroth.experiments.follow_ups.job_spec import ReplicationJobSpec
from luroth.experiments.follow_ups.splitters import (
    PUBLISHED_SPLIT_SEED,
    PublishedSplitter,
    ShuffleSplitter,
)
from luroth.methods.lda import ShrinkageLDA
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME, MatchedNoNeuron


def run(output: Path, inputs: list[Path], settings: ReplicationJobSpec) -> None:
    save_evaluation_results(output, evaluate_replication(Dataset.load(*inputs), settings))


def evaluate_replication(dataset: Dataset, spec: ReplicationJobSpec) -> Iterator[EvaluationResult]:
    """Yield results of GLS, its ablation and LDA, on the published and on random splits."""
    sample_sizes = spec.samples_per_class or [ALL_ROWS]
    published_splits = list(
        PublishedSplitter(spec).generate_splits(dataset, {PUBLISHED_SPLIT_SEED: sample_sizes})
    )
    splitter = ShuffleSplitter(spec.dataset_name, len(published_splits[0].held_out.test_indices))
    random_splits = list(
        splitter.generate_splits(
            dataset, dict.fromkeys(range(spec.random_split_count), sample_sizes)
        )
    )
    # PublishedSplitter has already scaled its values.
    for splits, scaling in ((published_splits, "none"), (random_splits, spec.scaling)):
        gls_params = {**spec.neuron_params, "scaling": scaling}

        def get_params(_: TrainingData, params: Params = gls_params) -> Params:
            return params

        yield from evaluate_method("gls", spec.gls, FEW_SHOT, splits, select_params=get_params)
        yield from evaluate_method(
            MATCHED_ABLATION_NAME, MatchedNoNeuron((scaling,)), FEW_SHOT, splits
        )
        yield from evaluate_method("lda", ShrinkageLDA(), FEW_SHOT, splits)
