"""The no-neuron ablation with a tuned scaling, to match the tuning that GLS gets."""

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods.no_neuron import NoNeuron


class TunedNoNeuron(NoNeuron):
    title = "no neuron, tuned scaling"
    inline_title = "the tuned no-neuron ablation"
    description = (
        "Cosine to the class means. Selects global, per-feature or standardised scaling (on "
        "images, global or standardised)."
    )
    is_tuned = True

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        tabular_scalings = () if training_data.is_image else ("per-feature",)
        return [{"scaling": scaling} for scaling in ("global", *tabular_scalings, "standardised")]


METHOD = TunedNoNeuron()
