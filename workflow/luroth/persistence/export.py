"""Convert a fitted method to the Predictor that model.json stores."""

from dataclasses import fields
from typing import Any

import numpy as np

from luroth.evaluation.training_data import TrainingData
from luroth.methods import svm
from luroth.methods._distances import CosineCentroidClassifier, NearestCentroid, NearestNeighbours
from luroth.methods._forest import Forest
from luroth.methods._scaled import ScaledClassifier, ScalingFunction, Standardiser
from luroth.neuron.scaling import Range
from luroth.persistence import predictors
from luroth.utils.arrays import Array


def export_predictor(fitted: Any, training_data: TrainingData) -> predictors.Predictor:
    """Convert `fitted`: a ScaledClassifier, a GLSEnsembleClassifier or a GLSClassifierCV."""
    if isinstance(fitted, ScaledClassifier):
        classifier = _export_classifier(fitted.classifier, fitted.scale, training_data)
        return predictors.Predictor(scaling=_export_scaling(fitted.scale), classifier=classifier)
    # Only GLSEnsembleClassifier has `model_`. Its `views` hold the feature quantiser's arrays.
    if hasattr(fitted, "model_"):
        components = fitted.model_.views, fitted.model_
        arrays = {
            field.name: getattr(component, field.name)
            for component in components
            for field in fields(component)
        }
        del arrays["views"]
        return predictors.Predictor(
            scaling=None, classifier=predictors.GLSEnsemblePredictor(**arrays)
        )
    gls = fitted.best_estimator_
    neuron_params = predictors.NeuronParamsConfig(
        **{name: getattr(gls, name) for name in predictors.NeuronParamsConfig.model_fields}
    )
    cosine = predictors.CosinePredictor(neuron=neuron_params, class_sums=gls.class_sums_)
    return predictors.Predictor(scaling=_export_scaling(gls.range_.apply), classifier=cosine)


def _export_scaling(
    scale: ScalingFunction,
) -> predictors.StandardScaling | predictors.MinMaxScaling:
    """Convert `scale`: a Standardiser, a bound `Range.apply`, or a pixel scaling function."""
    if isinstance(scale, Standardiser):
        return predictors.StandardScaling(centre=scale.mean, spread=scale.standard_deviation)
    if isinstance(feature_range := getattr(scale, "__self__", None), Range):
        return predictors.MinMaxScaling(
            low=np.atleast_1d(feature_range.low), high=np.atleast_1d(feature_range.high)
        )
    # Pixel scaling divides every value by one constant.
    return predictors.StandardScaling(centre=np.zeros(1), spread=255 / scale(np.array([255.0])))


def _export_classifier(fitted: Any, scale: ScalingFunction, training_data: TrainingData) -> Any:
    """Convert the classifier of a ScaledClassifier to the component that model.json stores."""
    match fitted:
        case NearestCentroid():
            return _export_layers([2 * fitted.means_.T], [-np.square(fitted.means_).sum(axis=1)])
        case CosineCentroidClassifier():
            return predictors.CosinePredictor(neuron=None, class_sums=fitted.class_sums_)
        case Forest():
            return _export_trees(fitted.trees_)
        case NearestNeighbours():
            return predictors.NeighboursPredictor(
                k=fitted.k, labels=fitted.labels_, rows=fitted.rows_, weights=fitted.weights_
            )
    # Dispatch on attributes, since importing scikit-learn would double a fast method's runtime.
    if hasattr(fitted, "coef_"):
        return _export_layers([fitted.coef_.T], [fitted.intercept_])
    if hasattr(fitted, "coefs_"):
        return _export_layers(fitted.coefs_, fitted.intercepts_)
    if hasattr(fitted, "tree_"):
        return _export_trees([fitted.tree_])
    return _export_svm(fitted, scale(training_data.train.values), training_data)


def _export_layers(weights: list[Array], biases: list[Array]) -> predictors.FeedForwardPredictor:
    if len(biases[-1]) == 1:  # with two classes, scikit-learn scores only the second
        weights = [*weights[:-1], weights[-1] * [0, 1]]
        biases = [*biases[:-1], biases[-1] * [0, 1]]
    layers = [
        predictors.LinearLayer(weights=weight, biases=bias)
        for weight, bias in zip(weights, biases, strict=True)
    ]
    return predictors.FeedForwardPredictor(layers=layers)


def _export_trees(sklearn_trees: list[Any]) -> predictors.ForestPredictor:
    """Convert scikit-learn trees. Leaves with equal class probabilities share one stored row."""
    leaf_indices: dict[tuple[float, ...], int] = {}
    trees = []
    for tree in sklearn_trees:
        is_leaf, right = tree.children_left < 0, tree.children_right.copy()
        leaf_probabilities = map(tuple, tree.value[is_leaf, 0].tolist())
        right[is_leaf] = [
            leaf_indices.setdefault(probabilities, len(leaf_indices))
            for probabilities in leaf_probabilities
        ]
        column, threshold = (
            np.where(is_leaf, 0, array) for array in (tree.feature, tree.threshold)
        )
        trees.append(
            predictors.TreeNodes(
                column=column, threshold=threshold, left=tree.children_left, right=right
            )
        )
    return predictors.ForestPredictor(shares=np.array(list(leaf_indices)), trees=trees)


def _export_svm(fitted: Any, rows: Array, training_data: TrainingData) -> predictors.SVMPredictor:
    """Convert an SVC or a HighDimensionalSVC. `rows` are its scaled training rows."""
    svc, projection = getattr(fitted, "svc", fitted), None
    if pca := getattr(fitted, "projection", None):
        axes = pca.components_.T
        projection = predictors.LinearLayer(weights=axes, biases=-pca.mean_ @ axes)
        rows = pca.transform(rows)
    coefficients, intercepts = svm.extract_dual_coefficients(svc)
    return predictors.SVMPredictor(
        gamma=svm.compute_gamma(rows),
        labels=training_data.train.labels[svc.support_],
        intercepts=intercepts,
        coefficients=coefficients,
        projection=projection,
        vectors=rows[svc.support_],
    )
