"""scikit-learn's two forests, fitted tree by tree through the trees' public interface."""

from dataclasses import dataclass

import numpy as np

from luroth.utils.arrays import Array, Floats, Ints

TREE_COUNT = 100
FOREST_RANDOM_STREAM = "extra-trees"


@dataclass(eq=False)
class Forest:
    """The trees of ExtraTreesClassifier(random_state=seed), without its per-tree overhead.

    That overhead dominates the fit time on small training sets. With `bootstrap`, they are the
    trees of RandomForestClassifier, for unweighted rows.
    """

    seed: int
    min_leaf_fraction: float = 0.0
    bootstrap: bool = False

    def fit(self, rows: Array, labels: Ints, sample_weight: Floats | None = None) -> None:
        from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

        rows, generator = rows.astype(np.float32), np.random.RandomState(self.seed)
        tree_classifier = (DecisionTreeClassifier if self.bootstrap else ExtraTreeClassifier)(
            max_features="sqrt",
            min_weight_fraction_leaf=self.min_leaf_fraction,
            random_state=generator,
        )
        self.trees_ = []
        for seed in generator.randint(np.iinfo(np.int32).max, size=TREE_COUNT):
            weights: Array | None = sample_weight
            if self.bootstrap:
                generator.seed(seed)
                counts = np.bincount(
                    generator.randint(0, len(rows), len(rows)), minlength=len(rows)
                )
                weights = counts * (1.0 if sample_weight is None else sample_weight)
            generator.seed(seed)
            self.trees_.append(tree_classifier.fit(rows, labels, weights, check_input=False).tree_)

    def predict_proba(self, rows: Array) -> Floats:
        from luroth.methods._trees import ForestNodes, compute_forest_probabilities

        column, threshold, left, right, leaf_probabilities = (
            np.concatenate([getattr(tree, name) for tree in self.trees_])
            for name in ("feature", "threshold", "children_left", "children_right", "value")
        )
        roots = np.cumsum([0, *(tree.node_count for tree in self.trees_[:-1])])
        right = np.where(left < 0, np.arange(len(left)), right)
        return compute_forest_probabilities(
            rows, ForestNodes(roots, column, threshold, left, right), leaf_probabilities[:, 0]
        )

    def predict(self, rows: Array) -> Ints:
        return np.asarray(self.predict_proba(rows).argmax(axis=1))
