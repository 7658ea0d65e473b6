"""A neuron's parameter types, and the validators derived from their bounds."""

import math
from collections.abc import Iterable
from typing import Annotated, Literal, TypeGuard, get_args

import numpy as np
from annotated_types import Interval

from luroth.neuron.scaling import SCALINGS, Range
from luroth.neuron.scaling import ScalingName as ScalingName
from luroth.utils.errors import LurothError

B = Annotated[float, Interval(gt=0, lt=1)]
Q = Annotated[float, Interval(ge=0, le=1)]
# Tracing a neuron takes O(1 / epsilon ** 2) time and O(max_steps) memory.
Epsilon = Annotated[float, Interval(ge=1e-5, le=1)]
MaxSteps = Annotated[int, Interval(ge=1, le=10_000_000)]
Feature = Literal["time", "rate", "energy", "entropy", "ttss"]

Scaling = str | tuple[float, float] | Range | None

FEATURES: tuple[Feature, ...] = get_args(Feature)
MAX_STEPS = 10_000

_PARAMETER_TYPES = {"b": B, "q": Q, "epsilon": Epsilon, "max_steps": MaxSteps}
_PARAMETER_LIMITS = {name: get_args(annotated) for name, annotated in _PARAMETER_TYPES.items()}


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float | int | np.floating | np.integer) and not isinstance(value, bool)


def check_number(name: str, value: object) -> float:
    """Validate `value` as the parameter `name` (b, q, epsilon or max_steps), and return a float."""
    number_type, limits = _PARAMETER_LIMITS[name]
    is_closed = limits.gt is None
    if is_number(value):
        # A direct cast would turn float32 0.55 into 0.550000012, which gives a different orbit.
        number = float(str(value)) if isinstance(value, np.float32 | np.float16) else value
        is_in_range = (
            limits.ge <= number <= limits.le if is_closed else limits.gt < number < limits.lt
        )
        if is_in_range and (number_type is float or number % 1 == 0):
            return float(number)
    type_description = "a number" if number_type is float else "an integer"
    range_description = (
        f"from {limits.ge:,} to {limits.le:,}"
        if is_closed
        else f"above {limits.gt} and below {limits.lt}"
    )
    raise LurothError(f"{name} must be {type_description} {range_description}, not {value!r}.")


def check_max_steps(max_steps: object) -> int:
    return int(check_number("max_steps", max_steps))


def check_features(features: object) -> tuple[str, ...]:
    """Validate `features` and return a tuple of names. A single name is accepted."""
    is_sequence = isinstance(features, Iterable) and not isinstance(features, str | set | frozenset)
    names = tuple(features) if is_sequence else (features,)  # type: ignore[arg-type]
    are_valid = all(isinstance(name, str) and name in FEATURES for name in names)
    if not names or not are_valid or len(set(names)) < len(names):
        raise LurothError(
            f"features must list one or more of {FEATURES}, each once, not {features!r}."
        )
    return tuple(str(name) for name in names)


def check_scaling(scaling: object) -> Scaling:
    if scaling is None or (isinstance(scaling, str) and scaling in SCALINGS):
        return scaling
    if isinstance(scaling, Range) and scaling.is_valid:
        return scaling
    match scaling.tolist() if isinstance(scaling, np.ndarray) else scaling:
        case [low, high] if (
            is_number(low) and is_number(high) and -math.inf < low < high < math.inf
        ):
            return float(low), float(high)
    raise LurothError(
        f"scaling must be one of {SCALINGS}, a pair (low, high) with low below high, a Range "
        f"fitted on finite values, or None, not {scaling!r}."
    )
