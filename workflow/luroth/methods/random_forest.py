"""A random forest. Only the suite uses it, so this module defines no METHOD."""

from typing import Any

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._forest import FOREST_RANDOM_STREAM, Forest
from luroth.methods._scaled import SklearnMethod, derive_random_state


class RandomForest(SklearnMethod):
    title = "random forest"
    inline_title = "a random forest"
    description = "100 bootstrapped trees, with scikit-learn's defaults."

    def build_classifier(self, training_data: TrainingData, params: Params) -> Any:
        return Forest(derive_random_state(training_data, FOREST_RANDOM_STREAM), bootstrap=True)
