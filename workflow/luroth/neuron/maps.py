"""The maps that generate a neuron's orbit. Imports no Numba, so that a config loads quickly.

Orbits are chaotic: an algebraically equivalent formula diverges within about 55 steps.
"""

import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from luroth.utils import seeds
from luroth.utils.errors import LurothError
from luroth.utils.user_code import find_object_modules

# (z, b) -> z, in the arithmetic of its arguments.
MapFunction = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class ChaoticMap:
    """An orbit generator. For noise, `step` is None and the points are sampled using `seed`."""

    name: str
    # Excluded from the hash, because a callable object need not be hashable.
    step: MapFunction | None = field(hash=False, repr=False)
    seed: tuple[seeds.SeedPart, ...] = field(default=(), repr=False)

    def compute_orbit(self, b: Any, q: Any, step_count: int) -> list[Any]:
        """Return `step_count` points from the initial value `q`, with branch point `b`.

        For noise, `b` and `q` are only seeds.
        """
        if self.step is None:
            return list(
                seeds.generate_uniform(step_count, "orbit", float(b), float(q), *self.seed).tolist()
            )
        points = [z := q]
        for _ in range(step_count - 1):
            try:
                z = self.step(z, b)
                is_in_range = bool(0 <= z <= 1)
            except Exception as error:
                raise self._build_step_error(points[-1], b, f"fails with {error!r}") from error
            if not is_in_range:
                raise self._build_step_error(points[-1], b, f"gives {z}")
            points.append(z)
        return points[:step_count]

    def _build_step_error(self, z: Any, b: Any, outcome: str) -> LurothError:
        return LurothError(
            f"The map {self.name} {outcome} at z={z}, b={b}. Make it a function of (z, b) that "
            "returns a number from 0 to 1."
        )


MapLike = str | MapFunction | ChaoticMap


def apply_skew_tent_map(z: Any, b: Any) -> Any:
    """Return the orbit point after `z`: a tent on [0, 1] that peaks at the branch point `b`."""
    return z / b if z < b else (1 - z) / (1 - b)


def apply_skew_binary_map(z: Any, b: Any) -> Any:
    """Return the orbit point after `z`: both sides of the branch point `b` rise from 0 to 1."""
    return z / b if z < b else (z - b) / (1 - b)


def apply_logistic_map(z: Any, b: Any) -> Any:
    """Return 4z(1 - z); a factor below 4 would not cover [0, 1). `b` is only the rate threshold."""
    return (4 * z) * (1 - z)


SKEW_TENT = ChaoticMap("skew-tent", apply_skew_tent_map)
SKEW_BINARY = ChaoticMap("skew-binary", apply_skew_binary_map)
LOGISTIC = ChaoticMap("logistic", apply_logistic_map)
MAPS = {map.name: map for map in (SKEW_TENT, SKEW_BINARY, LOGISTIC)}


def noise(*seed_parts: seeds.SeedPart) -> ChaoticMap:
    """Return a map whose orbit is uniform noise: the ablation that isolates the effect of chaos."""
    return ChaoticMap("-".join(["random", *map(str, seed_parts)]), None, seed_parts)


def resolve_map(map: object) -> ChaoticMap:
    """Return the ChaoticMap for a built-in name, a function or a map. Never imports a module."""
    if isinstance(map, ChaoticMap):
        return map
    if isinstance(map, str):
        if map in MAPS:
            return MAPS[map]
        if match := re.fullmatch(r"random(?:-([0-9]{1,20}))?", map):
            return noise(int(match[1])) if match[1] else noise()
    elif callable(map):
        named_object = map if hasattr(map, "__qualname__") else type(map)
        return ChaoticMap(f"{named_object.__module__}:{named_object.__qualname__}", map)
    raise LurothError(
        f"map must be one of {(*MAPS, 'random')} or a function (z, b) -> z, not {map!r}."
    )


def load_map(map_name: str) -> ChaoticMap:
    """Return the map for a built-in name or "module:function".

    This executes the module, so never pass a name read from a model file.
    """
    if ":" not in map_name:
        return resolve_map(map_name)
    try:
        step = pkgutil.resolve_name(map_name)
    except Exception as error:
        raise LurothError(
            f"The map {map_name} cannot be imported: {error!r}. Write it as module:function, and "
            "install the module or put it in the working directory."
        ) from error
    if isinstance(step, ChaoticMap):
        return ChaoticMap(map_name, step.step, step.seed)
    if not callable(step):
        raise LurothError(f"The map {map_name} is not a function. Name a function (z, b) -> z.")
    return ChaoticMap(map_name, step)


def find_map_modules(map_name: str) -> list[str]:
    """Return the modules that `load_map(map_name)` depends on; none for a built-in map."""
    return find_object_modules(map_name) if ":" in map_name else []
