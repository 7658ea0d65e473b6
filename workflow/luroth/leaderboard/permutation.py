"""Score one fold's model on its held-out rows, with some features permuted among those rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from luroth.leaderboard.decision import CodePredictor
from luroth.persistence import predictors
from luroth.utils.arrays import Array, Floats, Ints

_MAX_BATCH_VALUES = 2**20
_CODE_ROW_COST = 2_000  # assumed, since a user-defined model's size is unknown


@dataclass(frozen=True, eq=False)
class FoldModel:
    """A fitted model, and preprocessed rows that it was not trained on."""

    predictor: predictors.Predictor | CodePredictor
    rows: Array
    labels: Ints
    row_indices: Ints  # in the dataset
    feature_indices: Ints  # for each column of `rows`, the dataset's column that it encodes

    @property
    def classifier(self) -> predictors.ModelComponent | None:
        return None if isinstance(self.predictor, CodePredictor) else self.predictor.classifier

    @property
    def has_incremental_update(self) -> bool:
        """Whether one feature's permutation can be scored without reading the other columns."""
        return isinstance(self.classifier, predictors.FeedForwardPredictor)

    def list_used_features(self) -> Ints:
        """Return the dataset's columns on which the scores may depend."""
        columns = np.arange(len(self.feature_indices))
        match self.classifier:
            case predictors.ForestPredictor(trees=trees):
                columns = np.concatenate([tree.column[tree.left >= 0] for tree in trees])
            case predictors.FeedForwardPredictor(layers=layers):
                columns = np.flatnonzero(layers[0].weights.any(axis=1))
        return np.unique(self.feature_indices[columns])

    def estimate_row_cost(self) -> int:
        """Return the approximate number of array elements processed to rescore one row."""
        width = len(self.feature_indices)
        match self.classifier:
            case predictors.FeedForwardPredictor(layers=layers):
                return 4 * len(layers[-1].biases) + sum(len(layer.biases) for layer in layers)
            case predictors.ForestPredictor(trees=trees):
                return width + 10 * len(trees)
            case (
                predictors.NeighboursPredictor(rows=stored_rows)
                | predictors.SVMPredictor(vectors=stored_rows)
            ):
                return width + 2 * len(stored_rows) + stored_rows.size // 100
            case predictors.GLSEnsemblePredictor(landmarks=landmarks):
                return 10 * width + landmarks.size // 50
            case predictors.CosinePredictor():
                return 2 * width
        return width + _CODE_ROW_COST

    def compute_loss_increases(
        self, blocks: Sequence[Ints], permutation: Ints, temperature: float
    ) -> Floats:
        """Return the increase in Brier score, of shape (blocks, rows).

        For each block of features, row i takes those features from row `permutation[i]`.
        """
        score_batches = (
            self._update_scores(blocks, permutation)
            if self.has_incremental_update
            else self._recompute_scores(blocks, permutation)
        )
        losses = [self._compute_brier_scores(scores / temperature) for scores in score_batches]
        baseline = self._compute_brier_scores(
            self.predictor.compute_scores(self.rows) / temperature
        )
        # Rounding removes the error of summing in another order, so no change is exactly 0.
        return np.asarray(np.round(np.concatenate(losses) - baseline, 12))

    def _compute_brier_scores(self, logits: Floats) -> Floats:
        """Return half the squared error of the probabilities, which is within [0, 1]."""
        errors = softmax(logits, axis=-1) - np.eye(logits.shape[-1])[self.labels]
        return np.asarray(np.square(errors).sum(axis=-1) / 2)

    def _recompute_scores(self, blocks: Sequence[Ints], permutation: Ints) -> Iterator[Floats]:
        """Yield scores of shape (blocks in the batch, rows, classes), for any predictor."""
        batch_size, permuted_rows = (
            max(1, _MAX_BATCH_VALUES // self.rows.size),
            self.rows[permutation],
        )
        for start in range(0, len(blocks), batch_size):
            masks = np.array(
                [
                    np.isin(self.feature_indices, block)
                    for block in blocks[start : start + batch_size]
                ]
            )
            rows = np.where(masks[:, None], permuted_rows, self.rows)
            scores = self.predictor.compute_scores(rows.reshape(-1, rows.shape[-1]))
            yield scores.reshape(*rows.shape[:2], -1)

    def _update_scores(self, blocks: Sequence[Ints], permutation: Ints) -> Iterator[Floats]:
        """Yield the same as `_recompute_scores`, by updating the first layer's outputs."""
        predictor, classifier = self.predictor, self.classifier
        assert isinstance(predictor, predictors.Predictor) and predictor.scaling
        assert isinstance(classifier, predictors.FeedForwardPredictor)
        first_layer, *other_layers = classifier.layers
        scaled = predictor.scaling.transform(self.rows)
        outputs, differences = first_layer.transform(scaled), (scaled[permutation] - scaled).T
        order = np.argsort(self.feature_indices, kind="stable")
        sorted_features = self.feature_indices[order]
        batch_size = max(1, _MAX_BATCH_VALUES // outputs.size)
        for start in range(0, len(blocks), batch_size):
            features = np.concatenate(blocks[start : start + batch_size])  # one in each block
            bounds = np.searchsorted(sorted_features, [features, features + 1]).T
            column_sets = (order[first:last] for first, last in bounds.tolist())
            scores = outputs + np.array(
                [differences[columns].T @ first_layer.weights[columns] for columns in column_sets]
            )
            for layer in other_layers:
                scores = layer.transform(np.maximum(scores, 0))
            yield scores if predictor.offsets is None else scores + predictor.offsets
