"""The base class of the GLS methods that need no `search` job: gls-cv and gls-ensemble."""

from dataclasses import dataclass, replace
from typing import Any, Self

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.method import Method
from luroth.neuron.grid import DEFAULT_EPSILON
from luroth.neuron.maps import MAPS, SKEW_TENT, find_map_modules, load_map
from luroth.neuron.parameters import MAX_STEPS


@dataclass(frozen=True)
class NeuronMethod(Method):
    is_training_only = True
    has_neuron = True

    epsilon: float = DEFAULT_EPSILON
    map: str = SKEW_TENT.name
    max_steps: int = MAX_STEPS

    def apply_search(self, search: GridSearch) -> Self:
        """Return a copy with the neuron of `search`, at its epsilon nearest to DEFAULT_EPSILON."""
        epsilon = min(
            search.grid.epsilon, key=lambda value: round(abs(value - DEFAULT_EPSILON), 12)
        )
        return replace(self, epsilon=epsilon, map=search.map, max_steps=search.max_steps)

    @property
    def neuron_params(self) -> dict[str, Any]:
        """Keyword arguments for an estimator. A built-in map stays a name, which can be saved."""
        map = self.map if self.map in MAPS else load_map(self.map)
        return {"epsilon": self.epsilon, "map": map, "max_steps": self.max_steps}

    @property
    def modules(self) -> list[str]:
        return super().modules + find_map_modules(self.map)
