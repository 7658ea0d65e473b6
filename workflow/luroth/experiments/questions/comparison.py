"""Compare GLS with the no-neuron ablation, both tuned on validation rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.method import Method, Params
from luroth.evaluation.protocols import HOLDOUT
from luroth.evaluation.results import EvaluationResult, save_evaluation_results
from luroth.evaluation.splitters import Split
from luroth.evaluation.training_data import TrainingData
from luroth.experiments.questions.job_spec import LevelJobSpec
from luroth.methods.gls import FixedParamsGLS, GLSModel
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME, MatchedNoNeuron
from luroth.neuron.selection import select_best_candidate
from luroth.utils import seeds
from luroth.utils.arrays import Array, Floats
from luroth.utils.errors import LurothError


@dataclass(frozen=True)
class ValidationTunedGLS(FixedParamsGLS):
    """Selects from the question's grid by balanced validation accuracy, and records that score."""

    level: LevelJobSpec = None  # type: ignore[assignment]

    def select_params(self, training_data: TrainingData) -> Params:
        search = self.level.search
        ((accuracies, margins),) = search.score_candidates(lambda: [training_data], balanced=True)
        if np.isnan(accuracies).all():
            raise LurothError(
                "questions.grid: every parameter setting is silent. Use a larger epsilon, or "
                "other b and q."
            )
        best_index, _ = select_best_candidate(accuracies, margins)
        params = search.grid.get_params(best_index)
        return {
            "scaling": params.scaling,
            "b": params.b,
            "q": params.q,
            "validation_accuracy": accuracies[best_index],
        }

    def fit(self, training_data: TrainingData, params: Params) -> GLSModel:
        (epsilon,) = self.level.search.grid.epsilon
        return super().fit(training_data, {**params, "epsilon": epsilon})


class ValidationTunedNoNeuron(MatchedNoNeuron):
    def select_params(self, training_data: TrainingData) -> Params:
        params = super().select_params(training_data)
        return {**params, "validation_accuracy": self.score(training_data, params)}


def generate_splits(dataset: Dataset, level: LevelJobSpec) -> list[Split]:
    """Return one split per seed, at `level.samples_per_class`."""
    return list(
        level.splitter.generate_splits(
            dataset, {seed: [level.samples_per_class] for seed in range(level.seed_count)}
        )
    )


def evaluate_methods(
    level: LevelJobSpec, splits: Sequence[Split], **extra_methods: Method
) -> Iterator[EvaluationResult]:
    """Yield the holdout results of GLS, `extra_methods` and the no-neuron ablation."""
    gls = ValidationTunedGLS(level.search.map, level.search.max_steps, level=level)
    ablation = ValidationTunedNoNeuron(tuple(level.search.grid.scaling))
    for name, method in {"gls": gls, **extra_methods, MATCHED_ABLATION_NAME: ablation}.items():
        yield from evaluate_method(name, method, HOLDOUT, splits)


def evaluate_transformed_images(
    output: Path,
    dataset_path: Path,
    level: LevelJobSpec,
    question: str,
    random_value_count: int,
    transform: Callable[[Array, Floats], Array],
) -> None:
    """Apply `transform` to every image, evaluate the methods, and save the results.

    `transform` takes an (images, channels, height, width) array and `random_value_count` uniform
    values per image. These are the same at every level and seed, so only the level varies.
    """
    dataset, dataset_name = Dataset.load(dataset_path), level.splitter.dataset_name
    shape = dataset.image_shape.tolist()
    if (
        dataset.values.dtype != np.uint8
        or len(shape) < 2
        or {*level.search.grid.scaling} != {"global"}
    ):
        raise LurothError(
            f"questions.{question}.datasets.{dataset_name}: this needs 8-bit images, scaled "
            "globally."
        )
    random_values = seeds.generate_uniform(
        len(dataset.labels) * random_value_count, question, dataset_name
    ).reshape(-1, random_value_count)
    images = dataset.values.reshape(-1, *([1] * (3 - len(shape))), *shape)
    # Cosine similarity is invariant to feature order, so the transpose is not undone.
    is_channels_last = len(shape) == 3 and shape[2] < shape[0]
    transformed = transform(
        images.transpose(0, 3, 1, 2) if is_channels_last else images, random_values
    )
    dataset = replace(dataset, values=transformed.reshape(dataset.values.shape))
    save_evaluation_results(output, evaluate_methods(level, generate_splits(dataset, level)))
