"""GLSEnsembleClassifier as a method: the model `gls-ensemble`."""

from dataclasses import dataclass
from typing import Any

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods.gls_base import NeuronMethod
from luroth.utils.errors import LurothError

# Above this, no neuron of the grid separates two typical standardised values.
MAX_EPSILON = 0.5


@dataclass(frozen=True)
class GLSEnsembleMethod(NeuronMethod):
    title = "GLS ensemble"
    inline_title = "the GLS ensemble"
    description = (
        "Kernel ridge regression, in which two values are similar if many of the grid's neurons "
        "fire at the same time for both. Nothing is tuned."
    )

    def validate_limits(self, search_key: str, hint: str) -> None:
        """Raise LurothError if the ensemble cannot use the values from the section `search_key`."""
        if (self.epsilon, self.max_steps) == (
            GLSEnsembleMethod.epsilon,
            GLSEnsembleMethod.max_steps,
        ):
            return  # The import below loads Numba, which would slow every start of the workflow.
        from luroth.ensemble.cells import MAX_ENSEMBLE_STEPS, MIN_EPSILON

        for key, value, low, high in (
            ("epsilon", self.epsilon, MIN_EPSILON, MAX_EPSILON),
            ("max_steps", self.max_steps, 1, MAX_ENSEMBLE_STEPS),
        ):
            if not low <= value <= high:
                raise LurothError(
                    f"{search_key}.{key}={value} is outside the range of gls-ensemble, {low} to "
                    f"{high:,}. Change it, or {hint}."
                )

    def build_estimator(self, training_data: TrainingData) -> Any:
        from luroth.estimators.ensemble import GLSEnsembleClassifier

        return GLSEnsembleClassifier(**self.neuron_params)

    def fit(self, training_data: TrainingData, params: Params) -> Any:
        return self.build_estimator(training_data).fit(*training_data.train)


METHOD = GLSEnsembleMethod()
