"""A forest of extremely randomised trees."""

from typing import Any

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._forest import FOREST_RANDOM_STREAM, Forest
from luroth.methods._scaled import SklearnMethod, compute_min_leaf_fraction, derive_random_state


class ExtraTrees(SklearnMethod):
    title = "extra trees"
    description = "100 extremely randomised trees, with scikit-learn's defaults."

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        return Forest(
            derive_random_state(training_data, FOREST_RANDOM_STREAM),
            compute_min_leaf_fraction(training_data),
        )


METHOD = ExtraTrees()
