"""The specification of one method's run in a job, which rules pass on the command line."""

from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, Self

from pydantic import TypeAdapter

from luroth.evaluation.method import Method, Params
from luroth.evaluation.search_results import SelectedCandidates, SelectionRole
from luroth.evaluation.training_data import TrainingData
from luroth.utils.user_code import import_object


@dataclass(frozen=True)
class MethodRunSpec:
    name: str
    method_class: str
    method_fields: dict[str, Any]
    schedule: dict[int, list[int]]  # seed -> training sizes
    # Training size -> the size whose selected parameters it reuses.
    tuning_sizes: dict[int, int] = field(default_factory=dict)
    # If either is set, the parameters come from the search (`role`) or config (`fixed_params`).
    role: SelectionRole | None = None
    fixed_params: dict[str, Any] | None = None

    @classmethod
    def from_method(
        cls, name: str, method: Method, schedule: dict[int, list[int]], **fields: Any
    ) -> Self:
        """`schedule` maps each seed to its training sizes. `fields` sets the optional fields."""
        method_type = type(method)
        return cls(
            name,
            f"{method_type.__module__}:{method_type.__name__}",
            asdict(method),
            schedule,
            **fields,
        )

    @property
    def method(self) -> Method:
        """The Method instance, rebuilt from its import path and field values."""
        method: Method = _build_method_adapter(self.method_class).validate_python(
            self.method_fields
        )
        return method

    def resolve_params(
        self, selection: SelectedCandidates | None, training_data: TrainingData
    ) -> Params:
        """Return the searched candidate that `role` names, such as the best, or `fixed_params`."""
        if self.role and selection:
            return selection.get_params(
                self.role, training_data.seed, training_data.samples_per_class
            )
        return self.fixed_params or {}


@cache
def _build_method_adapter(method_class: str) -> TypeAdapter[Any]:
    return TypeAdapter(import_object(method_class))
