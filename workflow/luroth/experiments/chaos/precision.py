"""Compare each candidate's firing times in float64 with those in float32 and exact arithmetic."""

from collections.abc import Callable
from fractions import Fraction
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from luroth.evaluation.grid_search import GridSearch
from luroth.neuron.maps import SKEW_BINARY, SKEW_TENT, MapLike, load_map
from luroth.neuron.scaling import PIXEL_LEVELS
from luroth.neuron.steps import NeuronBatch, compute_orbit
from luroth.utils import archive

# Grid values are decimal literals, so the exact value is parsed from their repr.
NUMBER_CONVERTERS: dict[str, Callable[[float], Any]] = {
    "float32": np.float32,
    "exact": lambda value: Fraction(repr(value)),
}


def run(output: Path, inputs: list[Path], settings: GridSearch) -> None:
    """Save one row of firing-time differences from float64 per candidate and number type."""
    rows, orbit_map = [], load_map(settings.map)
    for epsilon in settings.grid.epsilon:
        neuron_args = epsilon, settings.max_steps, orbit_map
        for b, q in product(settings.grid.b, settings.grid.q):
            reference = NeuronBatch.from_params([b], [q], *neuron_args)
            for arithmetic, convert in NUMBER_CONVERTERS.items():
                # With other maps, a fraction's digit count can double at every step.
                if arithmetic != "exact" or orbit_map in (SKEW_TENT, SKEW_BINARY):
                    key = {"arithmetic": arithmetic, "epsilon": epsilon, "b": b, "q": q}
                    rows.append(
                        key
                        | compare_firing_times(
                            reference, build_neuron_with_number_type(convert, b, q, *neuron_args)
                        )
                    )
    archive.save_columns(output, rows)


def build_neuron_with_number_type(
    convert: Callable[[float], Any],
    b: float,
    q: float,
    epsilon: float,
    max_steps: int,
    map: MapLike,
) -> NeuronBatch:
    """Iterate the orbit in the number type of `convert`, then round its points to float64."""
    points = compute_orbit(convert(b), convert(q), min(32, max_steps), map)
    while True:
        neuron = NeuronBatch.from_orbits(np.array([points]), epsilon)
        # Fractions grow at every step, so stop once the orbit covers [0, 1) or is periodic.
        if not neuron.is_silent[0] or len(points) == max_steps or points[-1] in points[:-1]:
            return neuron
        points += compute_orbit(
            convert(b), points[-1], min(len(points), max_steps - len(points)) + 1, map
        )[1:]


def compare_firing_times(reference: NeuronBatch, neuron: NeuronBatch) -> dict[str, Any]:
    """Measure the inputs whose firing times differ. Never firing counts as a distinct time."""
    breakpoints = np.union1d(reference.starts, neuron.starts)
    is_different = reference.compute_firing_times(0, breakpoints) != neuron.compute_firing_times(
        0, breakpoints
    )
    return {
        "share_changed": np.diff(breakpoints, append=1.0)[is_different].sum(),
        "grey_levels_changed": (
            reference.compute_firing_times(0, PIXEL_LEVELS)
            != neuron.compute_firing_times(0, PIXEL_LEVELS)
        ).sum(),
        "silent_in_float64": reference.is_silent[0],
        "silent": neuron.is_silent[0],
    }
