"""A neuron's tunable parameters, and grids of them. Imports no Numba."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from luroth.neuron.parameters import (
    B,
    Epsilon,
    Q,
    Scaling,
    check_number,
    check_scaling,
    is_number,
)
from luroth.utils.arrays import Floats
from luroth.utils.errors import LurothError

BLOG_B = tuple(step / 20 for step in range(1, 20))
BLOG_Q = tuple(step / 100 for step in range(99))
DEFAULT_EPSILON = 0.1
MAX_GRID_SIZE = 250_000

# The config and the jobs name their scalings. An estimator also accepts bounds, or None.
ScalingT = TypeVar("ScalingT", bound=Scaling, covariant=True)


@dataclass(frozen=True, kw_only=True)
class NeuronParams(Generic[ScalingT]):
    """One parameter setting. `vars(params)` gives keyword arguments for GLSClassifier."""

    b: B
    q: Q
    epsilon: Epsilon = DEFAULT_EPSILON
    scaling: ScalingT = "global"  # type: ignore[assignment]


class ParameterGrid(NamedTuple, Generic[ScalingT]):
    """The Cartesian product of four axes. In grid order, `q` varies fastest."""

    scaling: Sequence[ScalingT]
    epsilon: Sequence[float] = (DEFAULT_EPSILON,)
    b: Sequence[float] = BLOG_B
    q: Sequence[float] = BLOG_Q

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self))

    @property
    def size(self) -> int:
        return prod(self.shape)

    def get_params(self, index: int) -> NeuronParams[ScalingT]:
        """Return the parameter setting at `index`, in grid order."""
        scaling, epsilon, b, q = map(int, np.unravel_index(index, self.shape))
        return NeuronParams(
            scaling=self.scaling[scaling], epsilon=self.epsilon[epsilon], b=self.b[b], q=self.q[q]
        )


def expand_pairs(b: Sequence[float], q: Sequence[float]) -> tuple[Floats, Floats]:
    """Return the b and the q of every (b, q) pair, in grid order.

    `b` lists the map's branch points, and `q` the orbit's initial values; `q` varies fastest.
    """
    return np.repeat(b, len(q)), np.tile(q, len(b))


def parse_grid(*, scaling: object, epsilon: object, b: object, q: object) -> ParameterGrid[Scaling]:
    """Validate each axis, which is a sequence or a single value, and drop duplicates."""
    scalings = _parse_axis("scaling", scaling)
    if all(map(is_number, scalings)):  # one (low, high) pair
        scalings = [scaling]
    numeric_axes = (
        _parse_numeric_axis(name, values)
        for name, values in (("epsilon", epsilon), ("b", b), ("q", q))
    )
    return ParameterGrid(tuple(dict.fromkeys(map(check_scaling, scalings))), *numeric_axes)


def _parse_numeric_axis(name: str, values: object) -> tuple[float, ...]:
    numbers = (check_number(name, value) for value in _parse_axis(name, values))
    return tuple(dict.fromkeys(map(_round_to_decimal, numbers)))


def _parse_axis(name: str, values: Any) -> list[Any]:
    """Return the candidate `values` of the grid parameter `name` as a list; wrap a scalar."""
    if hasattr(values, "tolist"):
        # Not `tolist`, which would widen float32 before it is read as a decimal.
        values = list(np.atleast_1d(values))
    if isinstance(values, str) or not isinstance(values, Sequence):
        return [values]
    if not 1 <= len(values) <= MAX_GRID_SIZE:
        raise LurothError(
            f"{name} must list from 1 to {MAX_GRID_SIZE:,} values, not {len(values):,}."
        )
    return list(values)


def _round_to_decimal(value: float) -> float:
    """Remove rounding error from `value`: 3 * 0.05 is not 0.15, and gives a different orbit."""
    rounded = round(value, 9)
    return rounded if 0 < rounded < 1 and abs(rounded - value) < 1e-14 else value
