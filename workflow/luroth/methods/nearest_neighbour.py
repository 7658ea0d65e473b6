"""The k-nearest neighbours classifier."""

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._distances import NearestNeighbours
from luroth.methods._scaled import ScaledMethod

_MAX_K_FACTOR = 10


class NearestNeighbourMethod(ScaledMethod):
    title = "nearest neighbour"
    description = (
        "Euclidean distance. Selects 1, 3 or 5 neighbours, and standardised, global or "
        "per-feature scaling (on images, global)."
    )
    is_tuned = True
    is_scale_invariant = True

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        scalings = (
            ("global",) if training_data.is_image else ("standardised", "global", "per-feature")
        )
        # Weighted votes can favour a rare class only if k is large enough to reach its rows.
        weights = training_data.sample_weights
        k_factor = 1 if weights is None else min(round(weights.max()), _MAX_K_FACTOR)
        k_values = sorted({1, 3, 5, 3 * k_factor, 5 * k_factor})
        return [{"scaling": scaling, "k": k} for scaling in scalings for k in k_values]

    def build_classifier(self, training_data: TrainingData, params: Params) -> NearestNeighbours:
        return NearestNeighbours(params["k"])


METHOD = NearestNeighbourMethod()
