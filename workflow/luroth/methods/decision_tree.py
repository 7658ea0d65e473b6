"""A single decision tree."""

from typing import Any

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import SklearnMethod, compute_min_leaf_fraction, derive_random_state


class DecisionTree(SklearnMethod):
    title = "decision tree"
    inline_title = "a decision tree"
    description = "Gini impurity, grown in full."

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(
            min_weight_fraction_leaf=compute_min_leaf_fraction(training_data),
            random_state=derive_random_state(training_data, "decision-tree"),
        )


METHOD = DecisionTree()
