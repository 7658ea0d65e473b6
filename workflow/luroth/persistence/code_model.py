"""A fitted model that model.json cannot store, because it runs a user's code."""

from typing import NamedTuple, Protocol

from luroth.persistence.inputs import InputSchema
from luroth.persistence.probabilities import compute_probabilities
from luroth.utils.arrays import Array, Floats, Ints


class SupportsScores(Protocol):
    """A classifier of preprocessed rows."""

    def predict(self, rows: Array) -> Ints: ...

    def compute_scores(self, rows: Array) -> Floats: ...


class CodeModel(NamedTuple):
    """A fitted user-defined method, which has ModelFile's interface but cannot be saved."""

    model: str
    class_sizes: list[int]
    temperature: float
    inputs: InputSchema
    predictor: SupportsScores

    def predict(self, rows: Array) -> Ints:
        return self.predictor.predict(self.inputs.transform(rows))

    def compute_scores(self, rows: Array) -> Floats:
        return self.predictor.compute_scores(self.inputs.transform(rows))

    def convert_to_probabilities(self, scores: Floats, class_prior: str) -> Floats:
        return compute_probabilities(scores, self.temperature, self.class_sizes, class_prior)
