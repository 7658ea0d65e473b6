"""The nearest centroid classifier."""

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._distances import NearestCentroid
from luroth.methods._scaled import ScaledMethod


class NearestCentroidMethod(ScaledMethod):
    title = "nearest centroid"
    description = (
        "Euclidean distance to the class means. Selects standardised, global or per-feature "
        "scaling (on images, standardised or global)."
    )
    is_tuned = True

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        tabular_scalings = () if training_data.is_image else ("per-feature",)
        return [{"scaling": scaling} for scaling in ("standardised", "global", *tabular_scalings)]

    def build_classifier(self, training_data: TrainingData, params: Params) -> NearestCentroid:
        return NearestCentroid()


METHOD = NearestCentroidMethod()
