"""The GLS neuron, represented as a step function from input to firing time.

A neuron fires at the first point of its orbit within epsilon of the input. Each point therefore
assigns its time to the uncovered part of one window of inputs, and tracing stops once [0, 1) is
covered. Window boundaries are exact in float64, so a lookup equals iterating the map.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from luroth._kernels.cache import compile_helper, compile_kernel
from luroth.neuron import maps
from luroth.neuron.maps import ChaoticMap, MapLike, resolve_map
from luroth.neuron.parameters import MAX_STEPS as MAX_STEPS
from luroth.utils.arrays import Array, Bools, Floats, Ints

UNREACHED = -1

# Maps that the kernel iterates, identified by index. Other orbits are precomputed in Python.
_COMPILED_MAPS = (maps.apply_skew_tent_map, maps.apply_skew_binary_map, maps.apply_logistic_map)
_PRECOMPUTED_ORBIT = -1
# The orbits of a Python map that share one kernel call. It bounds their memory.
_ORBITS_PER_CHUNK = 64


def compute_orbit(b: Any, q: Any, step_count: int, map: MapLike = "skew-tent") -> list[Any]:
    """Return the first `step_count` points from `q`, in the number type of `b` and `q`.

    `q` is the initial value, and `b` the map's branch point.
    """
    return resolve_map(map).compute_orbit(b, q, step_count)


@dataclass(frozen=True)
class NeuronBatch:
    """The concatenated step functions of many (b, q) neurons.

    Neuron i occupies `offsets[i]:offsets[i + 1]` of `starts` and `times`. An input's firing time is
    that of the last start less than or equal to it.
    """

    offsets: Ints
    starts: Floats
    times: Ints  # UNREACHED for inputs that the orbit never comes within epsilon of

    @classmethod
    def from_params(
        cls,
        b: Array | list[float],
        q: Array | list[float],
        epsilon: float,
        max_steps: int = MAX_STEPS,
        map: MapLike = "skew-tent",
    ) -> Self:
        """Return one neuron for each branch point `b[i]` and initial orbit value `q[i]`."""
        b, q = np.array(b, dtype=np.float64), np.array(q, dtype=np.float64)
        map, epsilon, max_steps = resolve_map(map), float(epsilon), int(max_steps)
        if map.step in _COMPILED_MAPS:
            no_orbits = np.empty((len(b), 0))
            return cls(
                *_trace_step_functions(
                    b, q, _COMPILED_MAPS.index(map.step), no_orbits, epsilon, max_steps
                )
            )
        pairs, length = np.column_stack([b, q]), math.ceil(8 / epsilon)
        step_functions = [
            step_function
            for chunk in np.split(pairs, range(_ORBITS_PER_CHUNK, len(pairs), _ORBITS_PER_CHUNK))
            for step_function in cls._trace_python_map(map, chunk, epsilon, length, max_steps)
        ]
        starts, times = zip(*step_functions, strict=True)
        return cls(
            np.cumsum([0, *(len(array) for array in starts)]),
            np.concatenate(starts),
            np.concatenate(times),
        )

    @classmethod
    def _trace_python_map(
        cls, map: ChaoticMap, pairs: Floats, epsilon: float, length: int, max_steps: int
    ) -> Iterator[tuple[Floats, Ints]]:
        """Yield the step function of each (b, q) row of `pairs`, from orbits of `length` points.

        Python iteration is slow, so only a silent neuron's orbit is extended, up to `max_steps`.
        """
        orbits = [map.compute_orbit(b, q, min(length, max_steps)) for b, q in pairs.tolist()]
        neurons = cls.from_orbits(np.array(orbits), epsilon)
        for index, is_silent in enumerate(neurons.is_silent):
            if is_silent and length < max_steps:
                yield from cls._trace_python_map(
                    map, pairs[[index]], epsilon, 4 * length, max_steps
                )
            else:
                yield neurons.get_step_function(index)

    @classmethod
    def from_orbits(cls, orbits: Array, epsilon: float) -> Self:
        """Return one neuron for each row of precomputed orbit points."""
        orbits = np.array(orbits, dtype=np.float64, order="C")
        unused = np.zeros(len(orbits))
        return cls(
            *_trace_step_functions(
                unused, unused, _PRECOMPUTED_ORBIT, orbits, float(epsilon), orbits.shape[1]
            )
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def is_silent(self) -> Bools:
        """Whether some part of [0, 1) never makes the neuron fire."""
        return np.asarray(np.minimum.reduceat(self.times, self.offsets[:-1]) == UNREACHED)

    @property
    def max_firing_times(self) -> Ints:
        """Each neuron's greatest firing time."""
        return np.maximum.reduceat(self.times, self.offsets[:-1])

    def get_step_function(self, neuron_index: int) -> tuple[Floats, Ints]:
        """Return the lowest input of each step, ascending, and each step's firing time."""
        span = slice(self.offsets[neuron_index], self.offsets[neuron_index + 1])
        return self.starts[span], self.times[span]

    def compute_firing_times(self, neuron_index: int, inputs: Floats) -> Ints:
        starts, times = self.get_step_function(neuron_index)
        return times[np.searchsorted(starts, inputs, side="right") - 1]


def is_provably_silent(
    b: Floats, q: Floats, epsilon: float, max_steps: int, map: ChaoticMap
) -> bool:
    """Return True if a cheap test proves all the neurons silent. False is inconclusive.

    Tracing is slowest for these neurons, whose orbits leave thousands of uncovered intervals.
    Neuron i has branch point `b[i]` and initial value `q[i]`; silent means some input never fires
    it.
    """
    # A bin is wider than 2 * epsilon, so its midpoint fires only if the orbit enters the bin.
    bin_count = int(1 / (2.001 * epsilon))
    if max_steps < bin_count:
        return True
    # With many steps per bin the test is inconclusive, and would only add compile time.
    if map.step not in _COMPILED_MAPS or max_steps > 30 * bin_count:
        return False
    return _has_unvisited_bin_in_all_orbits(
        b, q, _COMPILED_MAPS.index(map.step), max_steps, np.full(bin_count, -1)
    )


_skew_tent, _skew_binary, _logistic = map(compile_helper, _COMPILED_MAPS)


@compile_helper
def _apply_map(map_index: int, z: float, b: float) -> Any:
    """Return the orbit point after `z` under `_COMPILED_MAPS[map_index]`, with branch point `b`."""
    if map_index == 0:
        return _skew_tent(z, b)
    return _skew_binary(z, b) if map_index == 1 else _logistic(z, b)


@compile_kernel
def _has_unvisited_bin_in_all_orbits(
    b: Floats, q: Floats, map_index: int, max_steps: int, last_visitor: Ints
) -> bool:
    """Return whether every orbit misses at least one of the equal-width bins of [0, 1].

    `last_visitor` holds, for each bin, the index of the last neuron whose orbit entered it.
    """
    bin_count = len(last_visitor)
    for neuron_index in range(len(b)):
        z, visited_count = q[neuron_index], 0
        for _ in range(max_steps):
            bin_index = min(int(z * bin_count), bin_count - 1)
            visited_count += last_visitor[bin_index] != neuron_index
            last_visitor[bin_index] = neuron_index
            z = _apply_map(map_index, z, b[neuron_index])
        if visited_count == bin_count:
            return False
    return True


@compile_helper
def _find_window_boundary(z: float, offset: float, inclusive: bool) -> float:
    """Bisect for the smallest float64 x with `x - z > offset`, or `>=` if `inclusive`."""
    low, high = z + offset - 1e-15, z + offset + 1e-15
    while True:
        middle = (low + high) / 2
        if middle <= low or middle >= high:
            return high
        if middle - z > offset or (inclusive and middle - z == offset):
            high = middle
        else:
            low = middle


@compile_helper
def _assign_firing_time(
    uncovered: Floats,
    uncovered_count: int,
    steps: Floats,
    step_count: int,
    z: float,
    epsilon: float,
    time: int,
) -> tuple[int, int]:
    """Assign `time` to every uncovered input within `epsilon` of `z`.

    `uncovered` holds sorted intervals [start, end). Each newly covered interval is appended to
    `steps` as (start, time). Return the new `uncovered_count` and `step_count`.
    """
    interval, last = 0, uncovered_count
    while interval < last:
        middle = (interval + last) // 2
        if uncovered[middle, 1] < z - epsilon - 1e-15:
            interval = middle + 1
        else:
            last = middle
    # Most points are near no uncovered interval, so skip the bisection for the window's boundaries.
    if interval == uncovered_count or uncovered[interval, 0] > z + epsilon + 1e-15:
        return uncovered_count, step_count
    low, high = _find_window_boundary(z, -epsilon, False), _find_window_boundary(z, epsilon, True)
    while interval < uncovered_count and uncovered[interval, 0] < high:
        start, end = uncovered[interval, 0], uncovered[interval, 1]
        if end <= low:
            interval += 1
            continue
        steps[step_count, 0], steps[step_count, 1] = max(start, low), time
        step_count += 1
        if start < low and high < end:
            for index in range(uncovered_count, interval, -1):
                uncovered[index, 0], uncovered[index, 1] = (
                    uncovered[index - 1, 0],
                    uncovered[index - 1, 1],
                )
            uncovered[interval, 1], uncovered[interval + 1, 0] = low, high
            uncovered_count += 1
        elif start < low:
            uncovered[interval, 1] = low
        elif high < end:
            uncovered[interval, 0] = high
        else:
            uncovered_count -= 1
            for index in range(interval, uncovered_count):
                uncovered[index, 0], uncovered[index, 1] = (
                    uncovered[index + 1, 0],
                    uncovered[index + 1, 1],
                )
            continue
        interval += 1
    return uncovered_count, step_count


@compile_kernel
def _append_step_functions(
    b: Floats,
    q: Floats,
    map_index: int,
    orbits: Floats,
    epsilon: float,
    max_steps: int,
    steps: Floats,
    offsets: Ints,
    neuron_index: int,
) -> int:
    """Append step functions from `neuron_index` on until `steps` is full; return the next index.

    Neuron i iterates a map with branch point `b[i]` from `q[i]`, or follows `orbits[i]`. Each row
    of `steps` is (lowest input, firing time), and `offsets[i]` is the neuron's first row.
    """
    uncovered = np.empty((max_steps + 2, 2))
    # Each orbit point adds at most two step boundaries.
    while neuron_index < len(b) and offsets[neuron_index] + 2 * max_steps + 1 <= len(steps):
        uncovered[0, 0], uncovered[0, 1] = 0.0, 1.0
        # A literal 1 has a distinct Numba type, which would compile `_assign_firing_time` twice.
        uncovered_count, step_count = int(np.int64(1)), offsets[neuron_index]
        z = q[neuron_index]
        for time in range(max_steps):
            if map_index == _PRECOMPUTED_ORBIT:
                z = orbits[neuron_index, time]
            elif time:
                z = _apply_map(map_index, z, b[neuron_index])
            uncovered_count, step_count = _assign_firing_time(
                uncovered, uncovered_count, steps, step_count, z, epsilon, time
            )
            # 0 is a fixed point of every compiled map.
            if uncovered_count == 0 or (z == 0 and map_index != _PRECOMPUTED_ORBIT):
                break
        for interval in range(uncovered_count):
            steps[step_count, 0], steps[step_count, 1] = uncovered[interval, 0], UNREACHED
            step_count += 1
        _sort_steps(steps, offsets[neuron_index], step_count)
        neuron_index += 1
        offsets[neuron_index] = step_count
    return neuron_index


@compile_helper
def _sort_steps(steps: Floats, offset: int, end: int) -> None:
    """Shell-sort `steps[offset:end]` by start, in place. Compiles much faster than NumPy's sort."""
    stride = end - offset
    while stride > 1:
        stride = max(1, stride * 3 // 10)
        for unsorted_index in range(offset + stride, end):
            start, time, index = steps[unsorted_index, 0], steps[unsorted_index, 1], unsorted_index
            while index - stride >= offset and steps[index - stride, 0] > start:
                steps[index, 0], steps[index, 1] = (
                    steps[index - stride, 0],
                    steps[index - stride, 1],
                )
                index -= stride
            steps[index, 0], steps[index, 1] = start, time


def _trace_step_functions(
    b: Floats, q: Floats, map_index: int, orbits: Floats, epsilon: float, max_steps: int
) -> tuple[Ints, Floats, Ints]:
    """Compute each neuron's firing time as a step function of the input.

    Neuron i iterates `_COMPILED_MAPS[map_index]` with branch point `b[i]` from `q[i]`, or follows
    `orbits[i]` if `map_index` is _PRECOMPUTED_ORBIT. Return NeuronBatch's fields: each neuron's
    first step index, each step's lowest input, and each step's firing time.
    """
    offsets = np.zeros(len(b) + 1, dtype=np.int64)
    steps = np.empty((16 * len(b) + 2 * max_steps + 1, 2))
    neuron_index = 0
    while (
        neuron_index := _append_step_functions(
            b, q, map_index, orbits, epsilon, max_steps, steps, offsets, neuron_index
        )
    ) < len(b):
        steps = np.concatenate([steps, np.empty_like(steps)])
    return offsets, steps[: offsets[-1], 0].copy(), steps[: offsets[-1], 1].astype(np.int64)
