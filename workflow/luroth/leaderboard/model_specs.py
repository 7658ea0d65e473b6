"""The models on a leaderboard, with their complexity levels and limits on training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

from luroth.datasets.dataset import Dataset
from luroth.evaluation.method import Method
from luroth.methods import discover_methods
from luroth.methods.sparse_logistic_regression import SparseLogisticRegressionMethod
from luroth.utils.errors import LurothError

# Row limits apply up to the reference column count. Beyond it they shrink, down to the minimum.
_REFERENCE_COLUMN_COUNT, _MIN_ROW_LIMIT = 100, 1_000
# A dataset is wide if it has this many named columns, and at most this many rows for each.
_MIN_WIDE_COLUMN_COUNT, _MAX_WIDE_ROWS_PER_COLUMN = 100, 10
_PUBLIC_NAMES = {"gls-cv": "gls"}
# Outside the reproduction, these duplicate logistic regression or the SVM.
_EXCLUDED_METHODS = ("php-network", "logistic-same-labels", "svm-2019")
# The reproduction titles this method as an ablation, but in a study it is an ordinary model.
_TITLE_OVERRIDES = {"no-neuron-tuned": "cosine to the class means"}


class ComplexityLevel(IntEnum):
    """Model complexity, in ascending order. Among tied models the lowest level is recommended."""

    LINEAR = 0  # one number for each column and class
    SMALL = 1
    LARGE = 2
    INSTANCE_BASED = 3
    CODE = 4  # user-defined, so model.json cannot store it


# Each method's complexity level, and the maximum row count that it handles in a few seconds.
_COMPLEXITY_AND_ROW_LIMITS = {
    "logistic-regression": (ComplexityLevel.LINEAR, 200_000),
    "lda": (ComplexityLevel.LINEAR, 200_000),
    "nearest-centroid": (ComplexityLevel.LINEAR, 50_000),
    "no-neuron-tuned": (ComplexityLevel.LINEAR, 50_000),
    "decision-tree": (ComplexityLevel.SMALL, 10_000),
    "gls": (ComplexityLevel.SMALL, 10_000),
    "neural-network": (ComplexityLevel.LARGE, 20_000),
    "extra-trees": (ComplexityLevel.LARGE, 5_000),
    "gls-ensemble": (ComplexityLevel.INSTANCE_BASED, 20_000),
    "svm": (ComplexityLevel.INSTANCE_BASED, 5_000),
    "nearest-neighbour": (ComplexityLevel.INSTANCE_BASED, 2_000),
}


@dataclass(frozen=True)
class ModelSpec:
    name: str
    method: Method
    complexity: ComplexityLevel = ComplexityLevel.CODE
    base_row_limit: int | None = None
    requires_wide_data: bool = False

    @property
    def title(self) -> str:
        return _TITLE_OVERRIDES.get(self.name) or getattr(self.method, "title", self.name)

    @property
    def inline_title(self) -> str:
        return _TITLE_OVERRIDES.get(self.name) or self.method.inline_title or self.title

    def compute_row_limit(self, column_count: int) -> int | None:
        """Return the maximum number of training rows, or None if there is no limit."""
        if self.base_row_limit is None:
            return None
        return max(
            _MIN_ROW_LIMIT,
            self.base_row_limit
            * _REFERENCE_COLUMN_COUNT
            // max(column_count, _REFERENCE_COLUMN_COUNT),
        )


def build_builtin_specs() -> dict[str, ModelSpec]:
    """Return the spec of each built-in model that a study compares, by leaderboard name."""
    methods_by_name = {
        _PUBLIC_NAMES.get(name, name): method for name, method in discover_methods().items()
    }
    ordered_names = [
        *_COMPLEXITY_AND_ROW_LIMITS,
        *(name for name in methods_by_name if name not in _COMPLEXITY_AND_ROW_LIMITS),
    ]
    return {
        name: ModelSpec(name, methods_by_name[name], *_COMPLEXITY_AND_ROW_LIMITS.get(name, ()))
        for name in ordered_names
        if name not in _EXCLUDED_METHODS
    }


def build_wide_data_specs() -> dict[str, ModelSpec]:
    """Return the built-in models that only wide datasets get.

    Their names are not reserved: a user-defined method of the same name replaces the model.
    """
    name, method = "sparse-logistic-regression", SparseLogisticRegressionMethod()
    return {name: ModelSpec(name, method, ComplexityLevel.LINEAR, 20_000, requires_wide_data=True)}


def select_applicable_specs(
    model_specs: Mapping[str, ModelSpec], dataset: Dataset, requested_model: str | None = None
) -> dict[str, ModelSpec]:
    """Return the specs that apply to `dataset`. Raise LurothError if `requested_model` does not."""
    row_count, column_count = len(dataset.labels), len(dataset.columns)
    is_wide = column_count >= max(_MIN_WIDE_COLUMN_COUNT, row_count / _MAX_WIDE_ROWS_PER_COLUMN)
    applicable_specs = {
        name: spec for name, spec in model_specs.items() if is_wide or not spec.requires_wide_data
    }
    if requested_model and requested_model not in applicable_specs:
        raise LurothError(
            f"model: {requested_model} needs at least {_MIN_WIDE_COLUMN_COUNT} named columns, and "
            f"at most {_MAX_WIDE_ROWS_PER_COLUMN} rows for each. The data have {column_count:,} "
            f"named columns and {row_count:,} rows. Name another model."
        )
    return applicable_specs
