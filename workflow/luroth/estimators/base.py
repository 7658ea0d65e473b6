"""Estimator base classes: input validation, feature extraction and cosine classification."""

import os
from typing import Any, TypeGuard

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from luroth._kernels.constants import TIE_TOLERANCE
from luroth.neuron.cosine import compute_cosines, find_argmax
from luroth.neuron.firing import Neuron, reject_masked_arrays
from luroth.neuron.probability import TemperatureCalibration, apply_softmax
from luroth.neuron.scaling import Range
from luroth.utils.arrays import Array, Floats, Ints
from luroth.utils.errors import LurothError

# The neuron's lookup detects NaN and infinity, and reports their index.
_VALIDATION_OPTIONS: dict[str, Any] = {"dtype": (np.float64, np.uint8), "ensure_all_finite": False}


def _is_valid_ndarray(X: object) -> TypeGuard[Array]:
    """Return whether `X` can skip scikit-learn's validation, which costs more than a small fit."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size > 0
        and X.dtype in _VALIDATION_OPTIONS["dtype"]
    )


def count_threads(n_jobs: object) -> int:
    """Return the thread count for scikit-learn's `n_jobs`, limited to the CPU count."""
    if n_jobs is not None and not (isinstance(n_jobs, int | np.integer) and n_jobs):
        raise LurothError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(min(effective_n_jobs(n_jobs), os.cpu_count() or 1))


class _ValidatingEstimator(BaseEstimator):  # type: ignore[misc]
    """Validates X and y. A subclass defines `__sklearn_is_fitted__`."""

    def _reset_fitted_attributes(self) -> None:
        """Delete fitted attributes. Call first in `fit`, so that a failed fit leaves none stale."""
        for name in [name for name in self.__dict__ if name.endswith("_")]:
            del self.__dict__[name]

    def _validate_fit_input(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Array, Ints]:
        """Return the validated rows, the sorted classes, and each row's class index."""
        if (
            _is_valid_ndarray(X)
            and type(y) is np.ndarray
            and y.dtype.kind in "iu"
            and y.shape == (len(X),)
        ):
            self.__dict__.pop("feature_names_in_", None)
            rows, self.n_features_in_ = X, X.shape[1]
        else:
            reject_masked_arrays(X=X, y=y)
            rows, y = validate_data(self, X, y, **_VALIDATION_OPTIONS)
            check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise LurothError(f"y has only one class, {classes[0]}. Provide two or more.")
        return rows, classes, labels

    def _validate_predict_input(self, X: ArrayLike) -> Array:
        """Return the validated rows, which must have the columns seen in `fit`."""
        if (
            self.__sklearn_is_fitted__()
            and not hasattr(self, "feature_names_in_")
            and _is_valid_ndarray(X)
            and X.shape[1] == self.n_features_in_
        ):
            return X
        check_is_fitted(self)
        reject_masked_arrays(X=X)
        rows: Array = validate_data(self, X, reset=False, **_VALIDATION_OPTIONS)
        return rows


class _NeuronEstimator(_ValidatingEstimator):
    """Scales its input, and extracts one neuron's features."""

    neuron_: Neuron
    range_: Range | None

    def __sklearn_is_fitted__(self) -> bool:
        # `n_features_in_` is no evidence: a failed fit has already set it.
        return hasattr(self, "neuron_")

    def extract_features(self, X: ArrayLike) -> Array:
        """Compute the neuron's features of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            One block of X's columns for each neuron feature. For uint8 input the dtype may be a
            small integer type.
        """
        return self._apply_neuron(self._validate_predict_input(X))

    def _apply_neuron(self, rows: Array) -> Array:
        """Return the features of validated `rows`, by a byte lookup table where that applies."""
        return self.neuron_.extract_compact_features(rows, self.range_)


class _CosineClassifier(ClassifierMixin, _NeuronEstimator):  # type: ignore[misc]
    classes_: Array
    class_sums_: Floats
    calibration_: TemperatureCalibration

    def _compute_tied_cosines(self, X: ArrayLike) -> Floats:
        """Return the cosines, with those within tolerance of a row's maximum set equal to it."""
        scores = compute_cosines(self.extract_features(X), self.class_sums_)
        max_scores = scores.max(axis=1, keepdims=True)
        return np.where(scores >= max_scores - TIE_TOLERANCE, max_scores, scores)

    @property
    def temperature_(self) -> float:
        check_is_fitted(self)
        return self.calibration_.temperature

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Compute class probabilities: the softmax of the cosines divided by `temperature_`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`. The argmax is the class that `predict` returns.
        """
        return apply_softmax(self._compute_tied_cosines(X), self.temperature_)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Compute each sample's cosine similarity with each class.

        Cosines tied with the maximum are set equal to it, so the argmax, or the sign, agrees with
        `predict`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            Columns follow `classes_`. With two classes, the second's cosine minus the first's.
        """
        scores = self._compute_tied_cosines(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Predict the class with the highest cosine similarity.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Class labels. A tie goes to the first class in sorted order.
        """
        class_indices = find_argmax(compute_cosines(self.extract_features(X), self.class_sums_))
        return self.classes_[class_indices]
