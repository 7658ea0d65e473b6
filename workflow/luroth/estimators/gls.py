"""The neuron, the classifier and the search as scikit-learn estimators."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.model_selection import LeaveOneOut, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, validate_data

from luroth.estimators.base import (
    _VALIDATION_OPTIONS,
    _CosineClassifier,
    _NeuronEstimator,
    count_threads,
)
from luroth.estimators.weights import apply_sample_weight
from luroth.neuron.cosine import compute_class_sums
from luroth.neuron.firing import Neuron, fit_range, reject_masked_arrays
from luroth.neuron.grid import BLOG_B, BLOG_Q, parse_grid
from luroth.neuron.maps import MapLike
from luroth.neuron.parameters import MAX_STEPS, Scaling
from luroth.neuron.probability import TemperatureCalibration
from luroth.neuron.scaling import SCALINGS
from luroth.neuron.selection import rank_candidates
from luroth.neuron.tuning import tune_neuron
from luroth.utils.arrays import Array, Floats
from luroth.utils.errors import LurothError


class _FixedNeuronEstimator(_NeuronEstimator):
    def __init__(
        self,
        *,
        b: float = 0.55,
        q: float = 0.5,
        epsilon: float = 0.1,
        max_steps: int = MAX_STEPS,
        map: MapLike = "skew-tent",
        features: Sequence[str] = ("time",),
        scaling: Scaling = "global",
    ) -> None:
        self.b = b
        self.q = q
        self.epsilon = epsilon
        self.max_steps = max_steps
        self.map = map
        self.features = features
        self.scaling = scaling

    def _fit_neuron(self, rows: Array) -> None:
        neuron = Neuron.from_params(
            self.b, self.q, self.epsilon, self.max_steps, self.map, self.features
        )
        self.range_ = fit_range(rows, self.scaling)
        self.neuron_ = neuron


class GLSTransformer(TransformerMixin, _FixedNeuronEstimator):  # type: ignore[misc]
    """Replace each value with features of a chaotic neuron's orbit up to its firing time.

    Parameters
    ----------
    b : float, default=0.55
        The map's branch point; above 0 and below 1.
    q : float, default=0.5
        The orbit's initial value; from 0 to 1.
    epsilon : float, default=0.1
        The neuron fires once its orbit is closer than this to the input; from 1e-5 to 1.
    max_steps : int, default=10_000
        The maximum orbit length. `fit` raises if an input in [0, 1) does not fire within it.
    map : {"skew-tent", "skew-binary", "logistic", "random"} or callable, default="skew-tent"
        A callable takes `(z, b)` and returns the next z, from 0 to 1.
    features : sequence of {"time", "rate", "energy", "entropy", "ttss"}, default=("time",)
        One block of columns for each, in the order given.
    scaling : {"global", "per-feature"}, (low, high), Range or None, default="global"
        The range that maps to [0, 1]: that of all training values, that of each column, or a given
        one. Values beyond it are clipped. With None, values outside [0, 1] raise an error.

    Attributes
    ----------
    range_ : Range or None
        The `low` and `high` that map to 0 and 1.
    neuron_ : Neuron
        The lookup table from input values to features.

    Examples
    --------
    >>> from luroth import GLSTransformer
    >>> transformer = GLSTransformer(features=("time", "rate"), scaling=(0, 100))
    >>> transformer.fit_transform([[95, 15]])
    array([[1. , 2. , 0. , 0.5]])
    >>> transformer.get_feature_names_out(["width", "depth"]).tolist()
    ['time_width', 'time_depth', 'rate_width', 'rate_depth']
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Compute the neuron's orbit and fit the scaling range.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples. Every value must be finite.
        y : object, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._reset_fitted_attributes()
        reject_masked_arrays(X=X)
        self._fit_neuron(validate_data(self, X, **_VALIDATION_OPTIONS))
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Replace each value with the neuron's features.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Samples with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, len(features) * n_features)
            A float64 matrix, with one block of X's columns for each element of `features`.
        """
        return np.asarray(self.extract_features(X), dtype=np.float64)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Return the names of the output columns.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Input column names. None uses `feature_names_in_` if it is set, otherwise x0, x1, ...

        Returns
        -------
        ndarray of str
            Names of the form `feature_column`, such as `time_x0`.
        """
        check_is_fitted(self)
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = [f"{feature}_{column}" for feature in self.neuron_.features for column in columns]
        return np.array(names, dtype=object)


class GLSClassifier(_CosineClassifier, _FixedNeuronEstimator):
    """Predict the class whose mean features have the highest cosine similarity with the sample's.

    Accuracy depends sharply on `b` and `q`, which `GLSClassifierCV` chooses from the data.

    Parameters
    ----------
    b : float, default=0.55
        The map's branch point; above 0 and below 1.
    q : float, default=0.5
        The orbit's initial value; from 0 to 1.
    epsilon : float, default=0.1
        The neuron fires once its orbit is closer than this to the input; from 1e-5 to 1.
    max_steps : int, default=10_000
        The maximum orbit length.
    map : str or callable, default="skew-tent"
        The map that generates the orbit, as in `GLSTransformer`.
    features : sequence of str, default=("time",)
        The neuron features to compare, as in `GLSTransformer`.
    scaling : {"global", "per-feature"}, (low, high), Range or None, default="global"
        The input range that maps to [0, 1], as in `GLSTransformer`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    class_sums_ : ndarray of shape (n_classes, len(features) * n_features)
        The sum of each class's feature vectors, which is parallel to their mean.
    temperature_ : float
        The softmax temperature of `predict_proba`, fitted on leave-one-out cosines.
    range_, neuron_
        As in `GLSTransformer`.

    Examples
    --------
    >>> from luroth import GLSClassifier
    >>> classifier = GLSClassifier().fit([[0, 5], [5, 10]], ["low", "high"])
    >>> classifier.predict([[1, 5], [5, 9]]).tolist()
    ['low', 'high']
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the scaling range and sum each class's feature vectors.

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
        rows, classes, labels, weights, _ = apply_sample_weight(
            *self._validate_fit_input(X, y), sample_weight, [self.scaling]
        )
        self._fit_neuron(rows)
        features = self._apply_neuron(rows)
        self.classes_ = classes
        self.class_sums_ = compute_class_sums(features, labels, len(classes), weights)
        self.calibration_ = TemperatureCalibration.from_training_rows(
            features, labels, self.class_sums_, weights
        )
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class GLSClassifierCV(_CosineClassifier):
    """A `GLSClassifier` on firing times that selects its parameters by balanced accuracy.

    Ties go to the greater mean cosine margin, then to the first setting. A silent neuron has NaN
    for a score, and is never chosen. Each range is fitted once, on all the rows given to `fit`.

    Parameters
    ----------
    b : float or sequence of float, default=0.05, 0.10, ..., 0.95
        Candidates for the map's branch point.
    q : float or sequence of float, default=0.00, 0.01, ..., 0.98
        Candidates for the orbit's initial value.
    epsilon : float or sequence of float, default=(0.1,)
        Candidates for the firing distance. In `b`, `q` and `epsilon`, a value within rounding error
        of a short decimal, such as 3 * 0.05, is rounded to that decimal.
    scaling : one scaling or a sequence of them, default=("global", "per-feature")
        Candidates for the scaling, each as in `GLSTransformer`.
    max_steps, map
        As in `GLSTransformer`.
    cv : None, int, splitter or iterable of (train, test), default=None
        None is leave-one-out. Otherwise the score is the mean over the folds, which are stratified
        if `cv` is their number.
    n_jobs : int or None, default=None
        The number of threads; -1 uses every core. The results do not depend on it.

    Attributes
    ----------
    best_params_ : dict
        The selected `scaling`, `epsilon`, `b` and `q`.
    best_score_ : float
        Their score. Selection bias makes it overestimate the accuracy on new samples.
    best_index_ : int
        Their index in `cv_results_`.
    n_tied_ : int
        The number of settings with the best score, including the selected one.
    grid_ : ParameterGrid
        The values tried: a named tuple of `scaling`, `epsilon`, `b` and `q`.
    scores_ : ndarray of shape (scalings, epsilons, b values, q values)
        The mean balanced accuracy of each setting.
    cv_results_ : dict
        Columns for a DataFrame, with one row for each setting.
    best_estimator_ : GLSClassifier
        The selected setting, refitted on all samples.
    classes_, class_sums_, temperature_, range_, neuron_
        Those of `best_estimator_`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from luroth import GLSClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> search = GLSClassifierCV().fit(X[::5], y[::5])
    >>> search.scores_.shape
    (2, 1, 19, 99)
    >>> search.score(X[1::5], y[1::5]) > 0.85
    True
    """

    def __init__(
        self,
        *,
        b: ArrayLike = BLOG_B,
        q: ArrayLike = BLOG_Q,
        epsilon: ArrayLike = (0.1,),
        scaling: Scaling | Sequence[Scaling] = SCALINGS,
        max_steps: int = MAX_STEPS,
        map: MapLike = "skew-tent",
        cv: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.b = b
        self.q = q
        self.epsilon = epsilon
        self.scaling = scaling
        self.max_steps = max_steps
        self.map = map
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Score every parameter setting, then refit the best on all samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples. Every value must be finite.
        y : array-like of shape (n_samples,)
            Class labels, of at least two classes.
        groups : array-like of shape (n_samples,), default=None
            Group labels, passed to `cv`. Leave-one-out rejects them.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights in the class sums and in the scores. A weight of 0 excludes a sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._reset_fitted_attributes()
        thread_count = count_threads(self.n_jobs)
        grid = parse_grid(scaling=self.scaling, epsilon=self.epsilon, b=self.b, q=self.q)
        rows, classes, labels = self._validate_fit_input(X, y)
        weighted = apply_sample_weight(rows, classes, labels, sample_weight, grid.scaling)
        folds = None
        if self.cv is not None and not isinstance(self.cv, LeaveOneOut):
            splits = check_cv(self.cv, labels, classifier=True).split(rows, labels, groups)
            folds = (
                (weighted.map_indices(train), weighted.map_indices(test)) for train, test in splits
            )
        elif groups is not None:
            raise LurothError("Leave-one-out ignores groups. Set cv, for example to GroupKFold().")
        tuning = tune_neuron(
            weighted.rows,
            weighted.labels,
            grid,
            folds,
            self.max_steps,
            self.map,
            weights=weighted.weights,
            thread_count=thread_count,
        )
        best = GLSClassifier(**vars(tuning.best_params), max_steps=self.max_steps, map=self.map)
        self.best_estimator_ = best.fit(X, y, sample_weight)

        self.grid_, self.scores_ = grid, tuning.accuracy.mean(axis=-1)
        self.best_params_ = {name: getattr(tuning.best_params, name) for name in grid._fields}
        self.best_index_ = tuning.best_index
        self.best_score_ = float(self.scores_.flat[self.best_index_])
        self.n_tied_ = tuning.tied_count
        self._tuning_result = tuning
        self.classes_, self.class_sums_ = best.classes_, best.class_sums_
        self.calibration_, self.range_, self.neuron_ = best.calibration_, best.range_, best.neuron_
        return self

    def get_metadata_routing(self) -> Any:
        """Return the metadata that this estimator requests.

        Unless `set_fit_request` overrides it, `fit` requests `groups` exactly when `cv` does.

        Returns
        -------
        MetadataRequest
            The requests, for scikit-learn's metadata routing.
        """
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups") is None:
            groups_request = get_routing_for_object(self.cv).split.requests.get("groups", False)
            request.fit.add_request(param="groups", alias=groups_request)
        return request

    @cached_property
    def cv_results_(self) -> dict[str, Any]:
        """The results as columns. Lazy, because on a small dataset it adds 50% to the fit time."""
        check_is_fitted(self)
        names = self.grid_._fields
        candidates = [dict(zip(names, values, strict=True)) for values in product(*self.grid_)]
        return {
            "params": candidates,
            **{
                f"param_{name}": np.fromiter(
                    (params[name] for params in candidates), object if name == "scaling" else float
                )
                for name in names
            },
            "mean_test_score": self.scores_.ravel(),
            "std_test_score": self._tuning_result.accuracy.std(axis=-1).ravel(),
            "rank_test_score": rank_candidates(self.scores_.ravel()),
            "mean_test_margin": self._tuning_result.margin.mean(axis=-1).ravel(),
            "silent": np.isnan(self.scores_).ravel(),
        }
