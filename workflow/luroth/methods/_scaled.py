"""Base classes of the methods that scale the features and then fit a classifier."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from inspect import signature
from itertools import groupby
from typing import Any, ClassVar, NamedTuple

import numpy as np

from luroth.evaluation.method import Method, Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._leave_one_out import LeaveOneOutRows
from luroth.utils import seeds
from luroth.utils.arrays import Array, Ints

ScalingFunction = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Standardiser:
    mean: Array
    standard_deviation: Array

    def __call__(self, rows: Array) -> Array:
        centred: Array = rows - self.mean
        centred /= self.standard_deviation
        return centred


class ScaledClassifier(NamedTuple):
    scale: ScalingFunction
    classifier: Any

    def predict(self, rows: Array) -> Ints:
        return np.asarray(self.classifier.predict(self.scale(rows)))


class ScaledMethod(Method):
    """A scaler followed by a classifier. Each candidate has the key `scaling`."""

    # Whether predictions are invariant to a common factor. If so, pixels stay exact integers.
    is_scale_invariant: ClassVar[bool] = False

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        """Return an unfitted classifier with scikit-learn style `fit` and `predict`."""
        raise NotImplementedError

    def build_scaler(self, training_data: TrainingData, scaling: str) -> ScalingFunction:
        """Return a function that scales rows: "standardised", or else a min-max `scaling`."""
        if scaling == "standardised":
            return _fit_standardiser(training_data)
        if training_data.is_image and scaling == "global":
            return np.asarray if self.is_scale_invariant else _scale_pixels
        return training_data.feature_bounds.get_range(scaling).apply

    def fit(self, training_data: TrainingData, params: Params) -> ScaledClassifier:
        scale, (values, labels) = (
            self.build_scaler(training_data, params["scaling"]),
            training_data.train,
        )
        classifier = self.build_classifier(training_data, params)
        is_weighted = (
            training_data.is_balanced and "sample_weight" in signature(classifier.fit).parameters
        )
        weights = training_data.sample_weights if is_weighted else None
        classifier.fit(
            scale(values), labels, **({} if weights is None else {"sample_weight": weights})
        )
        return ScaledClassifier(scale, classifier)

    def predict(self, models: Iterable[ScaledClassifier], rows: Array) -> Iterator[Ints]:
        """Yield each model's predictions. Consecutive models with one scaler scale `rows` once."""
        for scale, model_group in groupby(models, lambda model: model.scale):
            scaled = scale(rows)
            yield from (np.asarray(model.classifier.predict(scaled)) for model in model_group)

    def predict_leave_one_out(self, training_data: TrainingData, params: Params) -> Ints:
        scaling, (values, labels) = params["scaling"], training_data.train
        rows = LeaveOneOutRows(
            self.build_scaler(training_data, scaling)(values),
            labels,
            scaling == "standardised",
            training_data.sample_weights,
        )
        return np.asarray(self.build_classifier(training_data, params).predict_leave_one_out(rows))


class UntunedMethod(ScaledMethod):
    """A method with one candidate: standardise tabular data, and divide pixels by 255."""

    is_training_only = True

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        return [{"scaling": "global" if training_data.is_image else "standardised"}]


class SklearnMethod(UntunedMethod):
    """A method with a scikit-learn classifier, whose import takes almost a second."""

    def fit(self, training_data: TrainingData, params: Params) -> ScaledClassifier:
        from sklearn import config_context
        from sklearn.exceptions import ConvergenceWarning

        with (
            warnings.catch_warnings(),
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            # Each model has a fixed iteration limit, so non-convergence is expected.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            return super().fit(training_data, params)


def derive_random_state(training_data: TrainingData, method_name: str) -> int:
    """Return a 32-bit seed that is specific to the dataset, method, split and training size."""
    return (
        seeds.derive_seed(
            training_data.dataset_name,
            method_name,
            training_data.seed,
            training_data.samples_per_class,
        )
        % 2**32
    )


def compute_min_leaf_fraction(training_data: TrainingData) -> float:
    """Return a tree's `min_weight_fraction_leaf`: about the weight of one rarest-class row.

    Without it, fully grown trees have pure leaves, whose probabilities ignore the weights.
    """
    weights = training_data.sample_weights
    return 0.0 if weights is None else float(np.ptp(weights) / weights.sum())


def _scale_pixels(rows: Array) -> Array:
    """Scale to [0, 1]. Images stay float32, for speed."""
    return np.divide(rows, 255, dtype=np.float32)


def _fit_standardiser(training_data: TrainingData) -> ScalingFunction:
    """Fit on the training rows only, under every protocol."""
    values = training_data.train.values.astype(np.float32 if training_data.is_image else np.float64)
    mean = values.mean(axis=0)
    # Rounding can give a constant column a tiny standard deviation, so test its range.
    std = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1).astype(values.dtype)
    std[std == 0] = 1  # the squares of values near 1e-200 underflow
    return Standardiser(mean, std)
