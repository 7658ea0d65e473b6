"""The ablation that the sources did not run: GLS's cosine classifier without the neuron."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._distances import CosineCentroidClassifier, predict_cosine_batch
from luroth.methods._scaled import ScaledClassifier, ScaledMethod
from luroth.utils.arrays import Array, Ints

MATCHED_ABLATION_NAME = "no-neuron-matched"


@dataclass(frozen=True)
class NoNeuron(ScaledMethod):
    title = "no neuron"
    inline_title = "the plain no-neuron ablation"
    description = "The plain ablation: GLS's own classifier, on the scaled inputs."
    is_scale_invariant = True

    scalings: tuple[str, ...] = ("global",)

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        return [{"scaling": scaling} for scaling in self.scalings]

    def build_classifier(
        self, training_data: TrainingData, params: Params
    ) -> CosineCentroidClassifier:
        return CosineCentroidClassifier()

    def predict(self, models: Iterable[ScaledClassifier], rows: Array) -> Iterator[Ints]:
        """Yield each model's predictions. Consecutive models with one scaler share a pass."""
        for scale, model_group in groupby(models, lambda model: model.scale):
            yield from predict_cosine_batch(
                (model.classifier.class_sums_ for model in model_group), scale(rows)
            )


class MatchedNoNeuron(NoNeuron):
    """The ablation for an experiment that sets GLS's scaling, named MATCHED_ABLATION_NAME."""

    title = "no neuron, matched scaling"
    inline_title = "the matched no-neuron ablation"
    description = (
        "GLS's own classifier with no neuron, and with the scaling, or the choice of scalings, "
        "that GLS has in that experiment."
    )
