"""The model `gls` of the learning curves.

It predicts as GLSClassifier does, without importing scikit-learn or calibrating probabilities:
those would take most of a small job's time.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from luroth.evaluation.method import Method, Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._distances import predict_cosine_batch
from luroth.neuron.cosine import compute_class_sums
from luroth.neuron.maps import find_map_modules, load_map
from luroth.neuron.scaling import Range
from luroth.utils.arrays import Array, Floats, Ints

if TYPE_CHECKING:
    from luroth.neuron.firing import Neuron


class GLSModel(NamedTuple):
    neuron_params: tuple[float, float, float]  # b, q and epsilon
    neuron: "Neuron"
    scale: Range | None
    class_sums: Floats

    def extract_features(self, rows: Array) -> Array:
        return self.neuron.extract_compact_features(rows, self.scale)


@dataclass(frozen=True)
class FixedParamsGLS(Method):
    """Fits with the `b`, `q`, `epsilon` and `scaling` that the caller selected."""

    title = "GLS"
    description = "Firing times of one (b, q) setting, and the cosine to the class means."
    is_tuned = True
    has_neuron = True

    map: str = "skew-tent"
    max_steps: int = 10_000
    features: Sequence[str] = ("time",)

    def fit(self, training_data: TrainingData, params: Params) -> GLSModel:
        from luroth.neuron.firing import Neuron, fit_range

        values, labels = training_data.train
        neuron_params = params["b"], params["q"], params["epsilon"]
        neuron = Neuron.from_params(
            *neuron_params, self.max_steps, load_map(self.map), self.features
        )
        scale = fit_range(values, training_data.feature_bounds.get_range(params["scaling"]))
        features = neuron.extract_compact_features(values, scale)
        class_sums = compute_class_sums(features, labels, labels.max() + 1)
        return GLSModel(neuron_params, neuron, scale, class_sums)

    def predict(self, models: Iterable[GLSModel], rows: Array) -> Iterator[Ints]:
        """Extract features once for consecutive models with equal parameters and scaling range."""
        for _, group in groupby(models, lambda model: (model.neuron_params, model.scale)):
            batch = list(group)
            features = batch[0].extract_features(rows)
            yield from predict_cosine_batch((model.class_sums for model in batch), features)

    @property
    def modules(self) -> list[str]:
        return super().modules + self.map_modules

    @property
    def map_modules(self) -> list[str]:
        return find_map_modules(self.map)
