"""Min-max scaling into [0, 1), the range of a neuron's input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np

from luroth.utils.arrays import Array, Floats
from luroth.utils.errors import LurothError

ScalingName = Literal["global", "per-feature"]
SCALINGS: tuple[ScalingName, ...] = get_args(ScalingName)
BELOW_ONE = float(np.nextafter(1.0, 0.0))


@dataclass(frozen=True, eq=False)
class Range:
    """The values that map to 0 and to 1: one pair for all features, or one pair for each."""

    low: Floats
    high: Floats

    @classmethod
    def fit(cls, values: Array, scaling: str) -> Self:
        axis = {"global": None, "per-feature": 0}[scaling]
        return cls.from_bounds(values.min(axis=axis), values.max(axis=axis))

    @classmethod
    def from_bounds(cls, low: Array | float, high: Array | float) -> Self:
        return cls(np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64))

    @cached_property
    def is_valid(self) -> bool:
        """Whether `low` and `high` have the same shape, are finite, and are ordered."""
        if np.shape(self.low) != np.shape(self.high) or np.ndim(self.low) > 1:
            return False
        return bool(np.all((-np.inf < self.low) & (self.low <= self.high) & (self.high < np.inf)))

    def check_column_count(self, column_count: int) -> None:
        if self.low.ndim and self.low.shape != (column_count,):
            raise LurothError(f"X has {column_count} columns, but its range has {self.low.size}.")

    def apply(self, values: Array) -> Floats:
        """Scale `values` into [0, 1), clipping those out of range. A zero-width range maps to 0."""
        width = self.high - self.low
        scaled: Floats = values - self.low
        scaled /= np.where(width > 0, width, np.inf)
        return np.clip(scaled, 0.0, BELOW_ONE, out=scaled)


PIXEL_LEVELS = Range.from_bounds(0, 255).apply(np.arange(256))
