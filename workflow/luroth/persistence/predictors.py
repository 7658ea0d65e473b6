"""Serializable classifiers. Each predicts the argmax of its `compute_scores`."""

from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PlainSerializer, PlainValidator, model_validator

from luroth.methods._distances import NearestNeighbours
from luroth.methods._margins import build_rbf_kernel, compute_pairwise_margins
from luroth.methods._votes import convert_to_scores
from luroth.neuron.cosine import compute_cosines, find_argmax
from luroth.neuron.scaling import Range
from luroth.utils.arrays import Array, Floats, Ints


def _validate_array(ndim: int, dtype: type, raw_value: Any) -> Array:
    """Convert a JSON value to a finite array of `ndim` dimensions, exactly as `dtype`."""
    array = np.asarray(raw_value)
    if array.ndim != ndim or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
        raise ValueError(f"must be finite numbers, in lists nested {ndim} deep")
    converted: Array = array.astype(dtype)
    if (converted != array).any():
        raise ValueError(f"must be integers within the range of {dtype.__name__}")
    return converted


_LIST_SERIALIZER = PlainSerializer(lambda array: array.tolist())
Vector = Annotated[Array, PlainValidator(partial(_validate_array, 1, np.float64)), _LIST_SERIALIZER]
Matrix = Annotated[Array, PlainValidator(partial(_validate_array, 2, np.float64)), _LIST_SERIALIZER]
Indices = Annotated[Array, PlainValidator(partial(_validate_array, 1, np.int64)), _LIST_SERIALIZER]
LevelMatrix = Annotated[
    Array, PlainValidator(partial(_validate_array, 2, np.uint8)), _LIST_SERIALIZER
]


def _require_length(length: int, **arrays: Array) -> None:
    """Validate each array's length, since NumPy would silently broadcast a single element."""
    for name, array in arrays.items():
        if len(array) != length:
            raise ValueError(f"{name} has {len(array):,} element(s), and must have {length:,}")


class ModelComponent(BaseModel, extra="forbid", frozen=True):
    holds_rows: ClassVar[bool] = False


class StandardScaling(ModelComponent, frozen=True):
    """Standardisation: `centre` is the mean, and `spread` the standard deviation."""

    kind: Literal["standardise"] = "standardise"
    centre: Vector
    spread: Vector

    def validate_width(self, width: int, is_image: bool) -> None:
        """Validate the arrays for `width` features. For images, one element may apply to all."""
        width = 1 if is_image and len(self.centre) == 1 else width
        _require_length(width, centre=self.centre, spread=self.spread)
        if (self.spread <= 0).any():
            raise ValueError("spread must be positive")

    def transform(self, rows: Array) -> Floats:
        return np.asarray((rows - self.centre) / self.spread)


class MinMaxScaling(ModelComponent, frozen=True):
    """Min-max scaling to [0, 1). A single `low` and `high` may apply to all columns."""

    kind: Literal["min-max"] = "min-max"
    scope: str | None = None  # "global" or "per-feature", where the config's grid chose it
    low: Vector
    high: Vector

    def validate_width(self, width: int, is_image: bool) -> None:
        _require_length(1 if len(self.low) == 1 else width, low=self.low, high=self.high)
        if (self.low > self.high).any():
            raise ValueError("a column's low is above its high")

    def transform(self, rows: Array) -> Floats:
        return Range.from_bounds(self.low, self.high).apply(rows)


class LinearLayer(ModelComponent, frozen=True):
    weights: Matrix  # (inputs, outputs)
    biases: Vector

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        _require_length(self.weights.shape[1], biases=self.biases)
        return self

    def transform(self, rows: Array) -> Floats:
        return np.asarray(rows @ self.weights + self.biases)


class FeedForwardPredictor(ModelComponent, frozen=True):
    """A feed-forward network with ReLU activations. With one layer, it is a linear model."""

    kind: Literal["layers"] = "layers"
    layers: Annotated[list[LinearLayer], Field(min_length=1)]

    def compute_scores(self, rows: Array) -> Floats:
        for layer in self.layers[:-1]:
            rows = np.maximum(layer.transform(rows), 0)
        return self.layers[-1].transform(rows)


class NeuronParamsConfig(ModelComponent, frozen=True):
    b: float
    q: float
    epsilon: float
    max_steps: int
    map: str


class CosinePredictor(ModelComponent, frozen=True):
    """Cosine similarity to each class's sum of firing times, or of rows if `neuron` is None."""

    kind: Literal["cosine"] = "cosine"
    neuron: NeuronParamsConfig | None
    class_sums: Matrix

    def compute_scores(self, rows: Array) -> Floats:
        if self.neuron:
            from luroth.neuron.firing import Neuron

            rows = Neuron.from_params(**self.neuron.model_dump()).extract_features(rows)
        return compute_cosines(rows, self.class_sums)


class TreeNodes(ModelComponent, frozen=True):
    """A tree rooted at node 0. A leaf's `left` is -1, and its `right` indexes `shares`."""

    column: Indices
    threshold: Vector  # a row goes left if its value is no greater
    left: Indices
    right: Indices

    @model_validator(mode="after")
    def _validate_structure(self) -> Self:
        if len({len(array) for _, array in self}) > 1 or not len(self.left):
            raise ValueError("its lists are empty, or differ in length")
        internal_nodes = np.flatnonzero(self.left >= 0)
        if (np.minimum(self.left, self.right)[internal_nodes] <= internal_nodes).any():
            raise ValueError("a node comes before its parent")
        if (np.maximum(self.left, self.right)[internal_nodes] >= len(self.left)).any():
            raise ValueError("a node's child index is out of range")
        return self


class ForestPredictor(ModelComponent, frozen=True):
    kind: Literal["trees"] = "trees"
    shares: Matrix  # class probabilities, of shape (distinct leaves, classes)
    trees: Annotated[list[TreeNodes], Field(min_length=1)]

    def compute_scores(self, rows: Array) -> Floats:
        """Return the logarithm of the smoothed class probabilities, averaged over the trees."""
        from luroth.methods._trees import ForestNodes, compute_forest_probabilities

        roots = np.cumsum([0, *(len(tree.left) for tree in self.trees[:-1])])
        node_arrays = (
            np.concatenate([getattr(tree, name) for tree in self.trees])
            for name in ForestNodes._fields[1:]
        )
        nodes = ForestNodes(roots, *node_arrays)
        # The compiled kernel checks no bounds.
        leaves = nodes.right[nodes.left < 0]
        for indices, size in ((nodes.column, rows.shape[1]), (leaves, len(self.shares))):
            if indices.min() < 0 or indices.max() >= size:
                raise ValueError("a tree's column or leaf index is out of range")
        return convert_to_scores(compute_forest_probabilities(rows, nodes, self.shares))


class NeighboursPredictor(ModelComponent, frozen=True):
    holds_rows = True

    kind: Literal["neighbours"] = "neighbours"
    k: Annotated[int, Field(ge=1, le=100)]
    labels: Indices
    rows: Matrix
    weights: Vector | None = None  # of each row's vote; None if all are 1

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        weights = self.labels if self.weights is None else self.weights
        _require_length(len(self.rows), labels=self.labels, weights=weights)
        if self.labels.min() < 0 or self.labels.max() >= len(self.labels):
            raise ValueError("its labels are not indices of classes")
        return self

    def compute_scores(self, rows: Array) -> Floats:
        neighbours = NearestNeighbours(self.k)
        neighbours.fit(self.rows, self.labels, self.weights)
        return neighbours.compute_votes(rows)


class SVMPredictor(ModelComponent, frozen=True):
    """A one-vs-one SVM with an RBF kernel, in libsvm's array layout."""

    holds_rows = True

    kind: Literal["support-vectors"] = "support-vectors"
    gamma: FiniteFloat
    labels: Indices
    intercepts: Vector
    coefficients: Matrix  # (classes - 1, vectors)
    projection: LinearLayer | None
    vectors: Matrix

    @model_validator(mode="after")
    def _validate_shapes(self) -> Self:
        labels, (max_label, vector_count) = self.labels, self.coefficients.shape
        if not len(labels) == len(self.vectors) == vector_count:
            raise ValueError("its labels, vectors and coefficients differ in length")
        if (np.diff(labels, prepend=0, append=max_label) < 0).any():
            raise ValueError("its labels are not class indices in ascending order")
        return self

    def compute_scores(self, rows: Array) -> Floats:
        """Return each class's minimum pairwise margin, which is positive if it beats all others."""
        rows = self.projection.transform(rows) if self.projection else rows
        kernel = build_rbf_kernel(self.vectors, self.gamma)(rows)
        scores = np.full((len(rows), len(self.coefficients) + 1), np.inf)
        for first_class, second_class, margin in compute_pairwise_margins(
            kernel, self.labels, self.coefficients, self.intercepts
        ):
            scores[:, [first_class, second_class]] = np.minimum(
                scores[:, [first_class, second_class]], np.c_[margin, -margin]
            )
        return scores


class GLSEnsemblePredictor(ModelComponent, frozen=True):
    """The arrays of luroth.ensemble's FeatureViews and KernelRidgeModel."""

    holds_rows = True

    kind: Literal["gls-ensemble"] = "gls-ensemble"
    columns: Indices
    # Each column's piecewise-linear normalisation maps `knots` (x) to `heights` (y).
    knots: Matrix
    heights: Matrix
    directions: Matrix
    # The factor that gives the whitened features a mean variance of 1.
    gain: FiniteFloat
    distances: Matrix
    column_weights: Vector
    landmarks: LevelMatrix
    coefficients: Matrix
    intercepts: Vector

    @model_validator(mode="after")
    def _validate_shapes(self) -> Self:
        """Validate the shapes here, since the compiled kernel checks no bounds."""
        from luroth.ensemble.cells import LEVEL_COUNT

        if (
            self.distances.shape != (LEVEL_COUNT, LEVEL_COUNT)
            or self.landmarks.max(initial=0) >= LEVEL_COUNT
            or not len(self.landmarks) == len(self.column_weights) == 2 * len(self.columns)
            or self.knots.shape != self.heights.shape
            or len(self.knots) != len(self.columns)
            or self.knots.shape[1] < 2
        ):
            raise ValueError("its columns, levels and landmarks do not match")
        _require_length(self.coefficients.shape[1], intercepts=self.intercepts)
        return self

    def compute_scores(self, rows: Array) -> Floats:
        """Rebuild the ensemble's kernel ridge model, and return its log probabilities."""
        from luroth.ensemble.model import KernelRidgeModel
        from luroth.ensemble.views import FeatureViews

        views = FeatureViews(self.columns, self.knots, self.heights, self.directions, self.gain)
        arrays = self.column_weights, self.landmarks, self.coefficients, self.intercepts
        return np.log(KernelRidgeModel(views, self.distances, *arrays).predict_proba(rows) + 1e-300)


class Predictor(ModelComponent, frozen=True):
    scaling: Annotated[StandardScaling | MinMaxScaling, Field(discriminator="kind")] | None
    classifier: Annotated[
        FeedForwardPredictor
        | CosinePredictor
        | ForestPredictor
        | NeighboursPredictor
        | SVMPredictor
        | GLSEnsemblePredictor,
        Field(discriminator="kind"),
    ]
    offsets: Vector | None = None  # added to each class's score, for imbalanced training rows

    def validate_width(self, width: int, is_image: bool) -> None:
        """Raise ValueError unless `scaling` suits the classifier and `width` input features."""
        if (self.scaling is None) != isinstance(self.classifier, GLSEnsemblePredictor):
            raise ValueError("scaling must be null for the GLS ensemble, and for no other model")
        if self.scaling:
            self.scaling.validate_width(width, is_image)

    def predict(self, rows: Array) -> Ints:
        return find_argmax(self.compute_scores(rows))

    def compute_scores(self, rows: Array) -> Floats:
        """Scale and score `rows` in chunks, and add `offsets`. The shape is (rows, classes)."""
        chunk_size = max(1, min(4096, 2**20 // rows.shape[1]))
        chunks = (rows[start : start + chunk_size] for start in range(0, len(rows), chunk_size))
        scale = self.scaling.transform if self.scaling else np.asarray
        scores = np.concatenate([self.classifier.compute_scores(scale(chunk)) for chunk in chunks])
        if self.offsets is None:
            return scores
        _require_length(scores.shape[1], offsets=self.offsets)
        return np.asarray(scores + self.offsets)
