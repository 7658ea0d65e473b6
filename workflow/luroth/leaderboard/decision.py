"""Give every method a decision rule tuned for balanced accuracy, and calibrate its scores.

Sample weights are not enough: a flexible model fits the rare class's rows exactly, and still
predicts the common class nearly everywhere else.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from luroth.evaluation.method import Method, Params
from luroth.evaluation.training_data import TrainingData
from luroth.leaderboard.model_specs import ComplexityLevel, ModelSpec
from luroth.neuron.cosine import find_argmax
from luroth.persistence.export import export_predictor
from luroth.persistence.predictors import Predictor
from luroth.utils.arrays import Array, Floats, Ints, count_earlier_occurrences

_MAX_BALANCED_RATIO = 2  # of the largest class to the smallest; above it, offsets are tuned
_INNER_FOLD_COUNT = 3
_TARGET_HELD_OUT_ROW_COUNT = 100  # of each class


@dataclass(frozen=True)
class CodePredictor:
    """A fitted method that model.json cannot store, with the interface of Predictor."""

    fitted: Any
    class_count: int
    has_scores: bool  # if not, the predicted class scores 1 and the others 0
    offsets: Floats | None = None

    @classmethod
    def from_fitted(cls, fitted: Any, training_data: TrainingData) -> Self:
        """Wrap `fitted`. Its scores are used only if they are per class, not one-vs-one."""
        # On at most 200 rows, check that the argmax of the scores agrees with `predict`.
        rows = training_data.train.values[:: len(training_data.train.values) // 200 + 1]
        has_scores = False
        if hasattr(getattr(fitted, "classifier", None), "compute_scores"):
            scores = fitted.classifier.compute_scores(fitted.scale(rows))
            if scores is not None and scores.shape[1] == training_data.class_count:
                has_scores = (
                    training_data.class_count == 2
                    or (find_argmax(scores) == fitted.predict(rows)).mean() > 0.9
                )
        return cls(fitted, training_data.class_count, bool(has_scores))

    def compute_scores(self, rows: Array) -> Floats:
        if self.has_scores:
            scores = self.fitted.classifier.compute_scores(self.fitted.scale(rows))
        else:
            scores = np.eye(self.class_count)[self.fitted.predict(rows)]
        return np.asarray(scores if self.offsets is None else scores + self.offsets)

    def predict(self, rows: Array) -> Ints:
        if self.offsets is None:
            return np.asarray(self.fitted.predict(rows))
        return find_argmax(self.compute_scores(rows))


@dataclass(frozen=True)
class BalancedMethod(Method):
    """A method with tuned class offsets, exported so that the leaderboard scores what is saved."""

    method: Method
    is_code: bool
    returns_scores: bool = False  # in place of predictions

    @classmethod
    def from_model_spec(cls, spec: ModelSpec, returns_scores: bool = False) -> Self:
        return cls(spec.method, spec.complexity == ComplexityLevel.CODE, returns_scores)

    def select_params(self, training_data: TrainingData) -> Params:
        return self.method.select_params(training_data)

    def fit(self, training_data: TrainingData, params: Params) -> Predictor | CodePredictor:
        predictor, offsets = (
            self._fit_predictor(training_data, params),
            self._tune_offsets(training_data, params),
        )
        if isinstance(predictor, CodePredictor):
            return replace(predictor, offsets=offsets)
        return predictor.model_copy(update={"offsets": offsets})

    def predict(self, models: Iterable[Predictor | CodePredictor], rows: Array) -> Iterator[Array]:
        return (
            model.compute_scores(rows) if self.returns_scores else model.predict(rows)
            for model in models
        )

    def score_inner_folds(
        self, training_data: TrainingData, params: Params
    ) -> Iterator[tuple[Floats, Ints]]:
        """Yield each inner fold's held-out scores, without offsets, and its labels."""
        values, labels = training_data.train
        for train_indices, test_indices in _split_training_rows(training_data):
            inner_data = replace(
                training_data.select_inner_split(train_indices, test_indices), tuning=None
            )
            predictor = self._fit_predictor(inner_data, params)
            yield predictor.compute_scores(values[test_indices]), labels[test_indices]

    def _fit_predictor(
        self, training_data: TrainingData, params: Params
    ) -> Predictor | CodePredictor:
        fitted = self.method.fit(training_data, params)
        return (
            CodePredictor.from_fitted(fitted, training_data)
            if self.is_code
            else export_predictor(fitted, training_data)
        )

    def _tune_offsets(self, training_data: TrainingData, params: Params) -> Floats | None:
        """Cross-validate within the training rows. Return None if no offsets are needed."""
        class_sizes = np.bincount(training_data.train.labels)
        if (
            self.method.has_internal_search
            or class_sizes.max() <= _MAX_BALANCED_RATIO * class_sizes.min()
        ):
            return None
        scores, labels = [], np.array([], dtype=np.int64)
        for fold_scores, fold_labels in self.score_inner_folds(training_data, params):
            scores.append(fold_scores)
            labels = np.append(labels, fold_labels)
            if (
                np.bincount(labels, minlength=training_data.class_count).min()
                >= _TARGET_HELD_OUT_ROW_COUNT
            ):
                break
        if len(np.unique(labels)) < training_data.class_count:
            return None
        return fit_offsets(np.concatenate(scores), labels)


def fit_offsets(scores: Floats, labels: Ints) -> Floats:
    """Return the per-class score offsets that minimise the class-balanced log loss."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    targets = _compute_smoothed_targets(labels, scores.shape[1]) / np.bincount(labels)[labels, None]
    weights = targets.sum(axis=1, keepdims=True)
    centred = scores - scores.mean(axis=1, keepdims=True)
    means = (weights * centred).sum(axis=0) / weights.sum()
    scale = float(np.median(np.ptp(centred - means, axis=1))) or 1.0
    standardised = (centred - means) / scale

    def compute_loss(parameters: Floats) -> tuple[float, Floats]:
        """Return the loss and its gradient. `parameters` is a slope, then class intercepts."""
        log_probabilities = log_softmax(parameters[0] * standardised + parameters[1:], axis=1)
        residuals = weights * np.exp(log_probabilities) - targets
        return -(targets * log_probabilities).sum(), np.r_[
            (residuals * standardised).sum(), residuals.sum(axis=0)
        ]

    initial_parameters = np.r_[1, np.zeros(len(means))]
    bounds = [(0.01, 100), *[(None, None)] * len(means)]
    slope, *intercepts = minimize(compute_loss, initial_parameters, jac=True, bounds=bounds).x
    return np.asarray(np.array(intercepts) * scale / slope - means)


def fit_temperature(scores: Floats, labels: Ints, class_sizes: Ints) -> float:
    """Return the temperature that minimises held-out log loss under the training class prior."""
    from scipy.optimize import minimize_scalar
    from scipy.special import log_softmax

    targets, log_prior = _compute_smoothed_targets(labels, scores.shape[1]), np.log(class_sizes)
    scale = float(np.median(np.ptp(scores, axis=1))) or 1.0

    def compute_loss(exponent: float) -> float:
        logits = scores / scale / np.exp(exponent) + log_prior
        return -float((targets * log_softmax(logits, axis=1)).sum())

    return scale * float(np.exp(minimize_scalar(compute_loss, bounds=(-10, 5), method="bounded").x))


def _compute_smoothed_targets(labels: Ints, class_count: int) -> Floats:
    """Return one-hot targets with Laplace smoothing, so that no probability is 0 or 1."""
    return np.asarray((len(labels) * np.eye(class_count)[labels] + 1) / (len(labels) + class_count))


def _split_training_rows(training_data: TrainingData) -> list[tuple[Ints, Ints]]:
    """Return the inner folds that leave two rows of every class to train on."""
    labels = training_data.train.labels
    if training_data.folds is None:
        training_data = replace(
            training_data, folds=count_earlier_occurrences(labels) % _INNER_FOLD_COUNT
        )
    return [
        (train_indices, test_indices)
        for train_indices, test_indices in training_data.list_inner_splits()
        if np.bincount(labels[train_indices]).min() >= 2
    ]
