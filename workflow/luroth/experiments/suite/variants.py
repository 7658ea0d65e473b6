"""Published variants of GLS. All use per-feature scaling and cosine similarity to class means."""

from dataclasses import dataclass
from functools import cache
from itertools import compress, product

import numpy as np

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.method import Method, Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._distances import CosineCentroidClassifier
from luroth.methods._scaled import ScaledMethod, ScalingFunction
from luroth.methods.gls import FixedParamsGLS
from luroth.neuron.cosine import compute_leave_one_out_cosines, score_cosines
from luroth.neuron.grid import ParameterGrid
from luroth.neuron.scaling import BELOW_ONE
from luroth.neuron.selection import select_best_candidate
from luroth.utils.arrays import Array, Floats, Ints

FEATURES = ("rate", "energy", "time", "entropy")
# Coarser than the blog's grid, since the optimised search supports only firing times.
GRID = ParameterGrid(
    scaling=["per-feature"],
    b=[percent / 100 for percent in range(5, 100, 10)],
    q=[percent / 100 for percent in range(1, 100, 4)],
)
(EPSILON,) = GRID.epsilon
_CANDIDATE_BATCH_SIZE = 32


@dataclass(frozen=True)
class CFXMethod(FixedParamsGLS):
    title = "CFX"
    description = (
        "The rate, energy, time and entropy of one neuron, and the cosine to the class means. "
        "Leave-one-out selects one of 250 parameter settings."
    )

    features: tuple[str, ...] = FEATURES

    def select_params(self, training_data: TrainingData) -> Params:
        """Select the non-silent (b, q) of GRID with the best leave-one-out score."""
        candidates, breakpoints, feature_table = _tabulate_features(self.map)
        scaled = training_data.feature_bounds.get_range("per-feature").apply(
            training_data.train.values
        )
        interval_indices = np.searchsorted(breakpoints, scaled, side="right") - 1
        batches = (
            feature_table[start : start + _CANDIDATE_BATCH_SIZE]
            for start in range(0, len(feature_table), _CANDIDATE_BATCH_SIZE)
        )
        scores = [
            score_leave_one_out(batch.take(interval_indices, axis=1), training_data.train.labels)
            for batch in batches
        ]
        b, q = candidates[select_best_candidate(*np.hstack(scores))[0]]
        return {"b": b, "q": q, "epsilon": EPSILON, "scaling": "per-feature"}


class LogisticMapCFXMethod(CFXMethod):
    title = "logistic neuron"
    inline_title = "the logistic neuron"
    description = (
        "As CFX, on the logistic map: a reconstruction, as no code of its authors was found."
    )


@cache
def _tabulate_features(map: str) -> tuple[list[tuple[float, float]], Floats, Floats]:
    """Return the non-silent (b, q) pairs, all their breakpoints, and their features at those."""
    from luroth.neuron.firing import Neuron

    batch = GridSearch(GRID, map=map).build_neurons(EPSILON)
    candidates = list(compress(product(GRID.b, GRID.q), ~batch.is_silent))
    breakpoints = np.unique(batch.starts)
    neurons = (Neuron.from_params(b, q, EPSILON, map=map, features=FEATURES) for b, q in candidates)
    return (
        candidates,
        breakpoints,
        np.stack([neuron.extract_features(breakpoints[:, None]) for neuron in neurons]),
    )


def score_leave_one_out(features: Floats, labels: Ints) -> Floats:
    """Return each candidate's leave-one-out accuracy and mean cosine margin.

    `features` has shape (candidates, rows, ...).
    """
    vectors = features.reshape(*features.shape[:2], -1)
    class_sums = np.eye(labels.max() + 1)[labels].T @ vectors
    cosines = compute_leave_one_out_cosines(vectors, labels, class_sums, np.ones(len(labels)))
    return score_cosines(cosines, labels, np.ones(len(labels))) / len(labels)


class AutochaosNet(ScaledMethod):
    title = "AutochaosNet"
    description = (
        "The mean and the firing rate of a trace through the digits of 1, 2, 3, ... 499, and the "
        "cosine to the class means. It has no parameter."
    )
    is_training_only = True
    has_neuron = True

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        return [{"scaling": "per-feature"}]

    def build_scaler(self, training_data: TrainingData, scaling: str) -> ScalingFunction:
        return lambda rows: compute_autochaos_features(
            training_data.feature_bounds.get_range(scaling).apply(rows)
        )

    def build_classifier(
        self, training_data: TrainingData, params: Params
    ) -> CosineCentroidClassifier:
        return CosineCentroidClassifier()


def compute_autochaos_features(scaled: Floats) -> Array:
    """Return each input's trace mean, then the fraction of each trace that is above 0.5."""
    levels = np.where(scaled >= BELOW_ONE, 1000, (1000 * scaled).astype(int))
    return np.hstack([feature[levels] for feature in _build_autochaos_table()])


@cache
def _build_autochaos_table() -> Floats:
    """Return a (2, 1001) array: by input level, the trace's mean and fraction above 0.5."""

    def compute_trace_length(level: int) -> int:
        """Return the offset of `level` in the digit sequence, as the authors' code computes it."""
        if level in (0, 1, 1000):
            return 10 if level == 0 else 1
        return level - 1 if level <= 9 else 2 * level - 11 if level <= 99 else 3 * level - 111

    digits = "".join(map(str, range(1, 500)))
    orbit = np.array([float(f"0.{digits[t:]}") for t in range(compute_trace_length(999))])
    traces = [orbit[: compute_trace_length(level)] for level in range(1001)]
    return np.array([[trace.mean(), (trace > 0.5).mean()] for trace in traces]).T


VARIANTS: dict[str, Method] = {
    "cfx": CFXMethod(),
    "autochaosnet": AutochaosNet(),
    "logistic-neuron": LogisticMapCFXMethod("logistic"),
}
