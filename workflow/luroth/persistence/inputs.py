"""The `inputs` of model.json: the columns that a model takes, and their preprocessing."""

from typing import Literal, Self

import numpy as np
from pydantic import FiniteFloat, PositiveInt, model_validator

from luroth.persistence.predictors import ModelComponent
from luroth.persistence.preprocessing import Preprocessor
from luroth.utils.arrays import Array, Floats


class OutlierHandling(ModelComponent, frozen=True):
    policy: Literal["clip", "replace"]
    bounds: list[tuple[FiniteFloat, FiniteFloat] | None]  # None for a column that is left as it is

    @classmethod
    def from_bounds(cls, policy: str, bounds: Floats | None) -> Self | None:
        """Convert `bounds` of shape (2, columns). Return None if no bound is finite."""
        if bounds is None or not np.isfinite(bounds).any():
            return None
        pairs = [pair.tolist() if np.isfinite(pair).all() else None for pair in bounds.T]
        return cls.model_validate({"policy": policy, "bounds": pairs})

    def to_array(self) -> Floats:
        """Return the lower and upper bounds, with shape (2, columns); infinite where unset."""
        return np.array([pair or (-np.inf, np.inf) for pair in self.bounds]).T


class InputSchema(ModelComponent, frozen=True):
    """A model's input columns. Each list has one entry per column, or per pixel."""

    columns: list[str]  # empty for images
    image_shape: list[PositiveInt] = []  # noqa: RUF012
    categories: dict[str, list[str]] = {}  # noqa: RUF012
    na_values: list[str] = []  # noqa: RUF012
    decimal: str = "."  # of the training file. After ",", a new 1.250 is ambiguous
    low: list[FiniteFloat]  # the range of the training rows
    high: list[FiniteFloat]
    fill: list[FiniteFloat] | None = None  # for a missing number; None if none may be missing
    outliers: OutlierHandling | None = None

    @model_validator(mode="after")
    def _validate_columns(self) -> Self:
        bounds = self.outliers.bounds if self.outliers else self.low
        lists = self.low, self.high, self.columns or self.low, bounds
        lengths = {*map(len, lists), len(self.low if self.fill is None else self.fill)}
        if len(lengths) > 1 or not self.categories.keys() <= set(self.columns):
            raise ValueError("its columns, categories, ranges and fill values do not match")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("columns has a duplicate name")
        if any(low > high for low, high in zip(self.low, self.high, strict=True)):
            raise ValueError("a column's low is above its high")
        if self.outliers and any(pair and pair[0] >= pair[1] for pair in self.outliers.bounds):
            raise ValueError("a column's outlier bounds are not in ascending order")
        return self

    def transform(self, rows: Array) -> Array:
        """Preprocess `rows`, whose categories are indices into `categories`; NaN is missing."""
        levels = {
            index: np.arange(len(self.categories[name]))
            for index, name in enumerate(self.columns)
            if name in self.categories
        }
        fill = None if self.fill is None else np.array(self.fill)
        outliers = (self.outliers.policy, self.outliers.to_array()) if self.outliers else ()
        return Preprocessor(fill, levels, *outliers).transform(rows)
