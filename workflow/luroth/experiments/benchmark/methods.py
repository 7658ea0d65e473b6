"""The benchmark's subjects: a user's classifier, or a single neuron over a user's map."""

from dataclasses import dataclass

from luroth.methods._forest import FOREST_RANDOM_STREAM
from luroth.methods.configured import ConfiguredMethod
from luroth.methods.gls_cv import CrossValidatedGLS


@dataclass(frozen=True)
class SubjectClassifier(ConfiguredMethod):
    @property
    def description(self) -> str:  # type: ignore[override]
        inputs = "standardised" if self.scaling == "standard" else "unscaled"
        return f"{self.estimator}, with {self.params or 'its defaults'}, on {inputs} inputs."

    @property
    def random_stream(self) -> str:
        """The built-in forests' stream: a copy of one gets its seeds, whatever it is named."""
        return FOREST_RANDOM_STREAM


class SubjectMap(CrossValidatedGLS):
    @property
    def description(self) -> str:  # type: ignore[override]
        return f"One neuron over the map {self.map}. {CrossValidatedGLS.description}"
