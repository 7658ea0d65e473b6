"""Compare a separate q for each neuron with one shared q."""

from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.method import Method, Params
from luroth.evaluation.results import save_evaluation_results
from luroth.evaluation.training_data import TrainingData
from luroth.experiments.questions.comparison import (
    ValidationTunedGLS,
    evaluate_methods,
    generate_splits,
)
from luroth.experiments.questions.job_spec import LevelJobSpec
from luroth.experiments.questions.metadata import PER_NEURON_Q_METHOD
from luroth.methods._distances import CosineCentroidClassifier
from luroth.methods._scaled import ScaledClassifier
from luroth.neuron.grid import expand_pairs
from luroth.neuron.search import compute_class_weights, score_neurons
from luroth.neuron.selection import select_best_candidate
from luroth.neuron.steps import NeuronBatch
from luroth.utils.arrays import Array, Floats, Ints


def run(output: Path, inputs: list[Path], settings: LevelJobSpec) -> None:
    method = PerNeuronQGLS(settings.search.map, settings.search.max_steps, level=settings)
    splits = generate_splits(Dataset.load(*inputs), settings)
    save_evaluation_results(
        output, evaluate_methods(settings, splits, **{PER_NEURON_Q_METHOD: method})
    )


class PerNeuronQGLS(ValidationTunedGLS):
    """Coordinate ascent on each neuron's q, from the best shared (b, q). All keep that b."""

    @property
    def neurons(self) -> NeuronBatch:
        (neurons,) = self.level.search.neurons.values()
        return neurons

    @property
    def param_pairs(self) -> tuple[Floats, Floats]:
        """The arrays (b, q) of map threshold and initial value, with one entry per candidate."""
        return expand_pairs(self.level.search.grid.b, self.level.search.grid.q)

    def select_params(self, training_data: TrainingData) -> Params:
        """Select a q per column on the validation rows. "own_q" lists them, space-separated."""
        assert training_data.tuning
        shared_params, (b, q) = super().select_params(training_data), self.param_pairs
        candidate_indices = np.flatnonzero((b == shared_params["b"]) & ~self.neurons.is_silent)
        values = np.concatenate([training_data.tuning.values, training_data.train.values])
        scaled = training_data.feature_bounds.get_range(shared_params["scaling"]).apply(values)
        firing_times = np.stack(
            [
                self.neurons.compute_firing_times(index, scaled)
                for index in candidate_indices.tolist()
            ]
        )
        selected = np.full(values.shape[1], q[candidate_indices].searchsorted(shared_params["q"]))
        for _, column in product(range(self.level.sweeps), range(len(selected))):
            current_times = firing_times[selected, :, np.arange(len(selected))].T
            candidate_times = np.repeat(current_times[None], len(firing_times), axis=0)
            candidate_times[:, :, column] = firing_times[:, :, column]
            accuracies, margins = _score_matrices(
                candidate_times, training_data.tuning.labels, training_data.class_count
            )
            selected[column], _ = select_best_candidate(accuracies, margins)
        return {
            **{name: shared_params[name] for name in ("scaling", "b")},
            "own_q": " ".join(map(str, q[candidate_indices[selected]].tolist())),
            "validation_accuracy": accuracies[selected[-1]],
        }

    def fit(self, training_data: TrainingData, params: Params) -> Any:
        """Fit a cosine centroid classifier on firing times, with each column's selected q."""
        (b, q), value_range = (
            self.param_pairs,
            training_data.feature_bounds.get_range(params["scaling"]),
        )
        candidate_indices = [
            ((b == params["b"]) & (q == float(q_text))).argmax()
            for q_text in params["own_q"].split()
        ]

        def extract_features(rows: Array) -> Array:
            return np.stack(
                list(
                    map(
                        self.neurons.compute_firing_times,
                        candidate_indices,
                        value_range.apply(rows).T,
                    )
                ),
                axis=1,
            )

        classifier = CosineCentroidClassifier()
        classifier.fit(extract_features(training_data.train.values), training_data.train.labels)
        return ScaledClassifier(extract_features, classifier)

    def predict(self, models: Iterable[Any], rows: Array) -> Iterator[Ints]:
        return Method.predict(self, models, rows)


def _score_matrices(matrices: Ints, labels: Ints, class_count: int) -> tuple[Floats, Floats]:
    """Return the class-weighted accuracy and cosine margin of each matrix of firing times.

    Each matrix has the validation rows, whose classes are `labels`, then the training rows.
    `score_neurons` receives it as one neuron with a step for each entry.
    """
    entries, rows = np.arange(matrices[0].size), np.arange(matrices.shape[1])
    offsets = np.arange(len(matrices) + 1) * len(entries)
    neurons = NeuronBatch(offsets, np.tile(entries * 1.0, len(matrices)), matrices.ravel())
    validation_rows, train_rows = (
        rows[: len(labels)],
        rows[len(labels) :].reshape(1, class_count, -1),
    )
    codes, weights = entries.reshape(matrices[0].shape), compute_class_weights(labels, class_count)
    scores = score_neurons(
        neurons,
        codes,
        entries * 1.0,
        train_rows,
        [train_rows.shape[2]],
        validation_rows,
        labels,
        weights,
    )
    return scores.correct_counts.ravel(), scores.margin_sums.ravel()
