"""A scikit-learn classifier that combines all the grid's neurons and needs no tuning."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from luroth.ensemble.cells import compute_level_distances
from luroth.ensemble.model import MAX_LANDMARKS, KernelRidgeModel
from luroth.estimators.base import _ValidatingEstimator, count_threads
from luroth.estimators.weights import apply_sample_weight
from luroth.neuron.firing import fit_range
from luroth.neuron.maps import MapLike
from luroth.neuron.parameters import MAX_STEPS
from luroth.utils.arrays import Array, Floats
from luroth.utils.errors import LurothError


class GLSEnsembleClassifier(ClassifierMixin, _ValidatingEstimator):  # type: ignore[misc]
    """Kernel ridge classifier on the agreement of many GLS neurons' firing times.

    Two samples are similar when many neurons fire at the same time for both. Each column enters
    twice: normalised by z-score and rank, and also whitened. Class weights are balanced. The fitted
    model stores up to 1,024 quantised training samples, as the landmarks of a Nyström
    approximation.

    Parameters
    ----------
    epsilon : float, default=0.1
        A neuron fires once its orbit is closer than this to the input; from 0.001 to about 0.5.
    max_steps : int, default=10_000
        The maximum orbit length, up to 100,000. Neurons that are silent at this length are omitted.
    map : str or callable, default="skew-tent"
        As in `GLSTransformer`.
    n_jobs : int or None, default=None
        The number of threads; -1 uses every core. The results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    model_ : KernelRidgeModel
        The arrays that prediction uses.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from luroth import GLSEnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> GLSEnsembleClassifier().fit(X[::10], y[::10]).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        *,
        epsilon: float = 0.1,
        max_steps: int = MAX_STEPS,
        map: MapLike = "skew-tent",
        n_jobs: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.max_steps = max_steps
        self.map = map
        self.n_jobs = n_jobs

    def _level_distances(self) -> Floats:
        """Return the distances between levels: the neurons' only role, so ablations override it."""
        return compute_level_distances(self.epsilon, self.max_steps, self.map)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the kernel ridge regression.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples. Every value must be finite.
        y : array-like of shape (n_samples,)
            Class labels, of at least two classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 2 counts a sample twice, and a weight of 0 excludes it.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._reset_fitted_attributes()
        thread_count, distances = count_threads(self.n_jobs), self._level_distances()
        rows, classes, labels = self._validate_fit_input(X, y)
        fit_range(rows, "per-feature")  # raises on a non-finite value, with its index
        rows, classes, labels, raw_weights, _ = apply_sample_weight(
            rows, classes, labels, sample_weight, ()
        )
        # Weights are frequencies. If all were far below 1, the ridge penalty would dominate the
        # fit.
        weights = (
            np.ones(len(rows))
            if raw_weights is None
            else raw_weights / min(float(raw_weights.max()), 1)
        )
        if len(classes) > MAX_LANDMARKS:
            raise LurothError(
                f"y has {len(classes):,} classes, and the limit is {MAX_LANDMARKS:,}. "
                "Merge some, or check that y is the label."
            )
        self.model_ = KernelRidgeModel.fit(rows, labels, weights, distances, thread_count)
        self.classes_ = classes
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Compute approximate class probabilities under a uniform class prior.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        rows = self._validate_predict_input(X)
        if not np.isfinite([rows.min(), rows.max()]).all():
            fit_range(rows, "global")  # raises with the index of the non-finite value
        return self.model_.predict_proba(rows, count_threads(self.n_jobs))

    def predict(self, X: ArrayLike) -> Array:
        """Predict the class with the highest probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Class labels.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])
