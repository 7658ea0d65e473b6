"""One neuron's firing times and the features derived from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from luroth._kernels.cache import compile_kernel
from luroth.neuron.maps import ChaoticMap, MapLike, resolve_map
from luroth.neuron.parameters import (
    MAX_STEPS,
    Scaling,
    check_features,
    check_max_steps,
    check_number,
    check_scaling,
)
from luroth.neuron.scaling import BELOW_ONE, Range
from luroth.neuron.steps import UNREACHED, NeuronBatch
from luroth.utils.arrays import Array, Floats, Ints
from luroth.utils.errors import LurothError

_UNSCALED = np.empty(0)
_BYTE_VALUES = np.arange(256.0)
_CHUNK_SIZE = 512
_MAX_FLOAT = float(np.finfo(np.float64).max)
_BITS_OF_ONE = np.float64(1).view(np.uint64)


def firing_times(
    X: ArrayLike,
    *,
    b: float = 0.55,
    q: float = 0.5,
    epsilon: float = 0.1,
    max_steps: int = MAX_STEPS,
    map: MapLike = "skew-tent",
) -> Ints:
    """Compute the first step at which the orbit from `q` is within `epsilon` of each value.

    Parameters
    ----------
    X : array-like
        Values in [0, 1], of any shape. 1.0 is treated as the largest double below it.
    b : float, default=0.55
        The map's branch point; above 0 and below 1.
    q : float, default=0.5
        The orbit's initial value; from 0 to 1.
    epsilon : float, default=0.1
        The neuron fires once its orbit is closer than this to the input; from 1e-5 to 1.
    max_steps : int, default=10_000
        The maximum orbit length.
    map : {"skew-tent", "skew-binary", "logistic", "random"} or callable, default="skew-tent"
        A callable takes `(z, b)` and returns the next z, from 0 to 1.

    Returns
    -------
    ndarray of int64
        Firing times, counted from 0, in the shape of `X`.

    Raises
    ------
    LurothError
        If `X` or a parameter is out of range, or if some input in [0, 1) would not fire the
        neuron within `max_steps`.

    Examples
    --------
    >>> firing_times([0.5, 0.95, 0.15, 0.0])
    array([ 0,  1,  2, 39])
    """
    neuron = Neuron.from_params(b, q, epsilon, max_steps, map)
    values = _convert_to_float_array(X)
    return neuron.lookup_features(values, (1, values.size), neuron.times[None]).reshape(
        values.shape
    )


@dataclass(frozen=True)
class Neuron:
    """The lookup tables of a non-silent neuron."""

    features: tuple[str, ...]
    step_ends: Floats  # exclusive upper bound of each step of the step function
    # Index of the first step in each of 2**k equal bins of [0, 1); ~index if the bin has several.
    buckets: Array
    times: Ints  # (steps,)
    feature_table: Floats  # (features, steps)

    @staticmethod
    def from_params(
        b: float,
        q: float,
        epsilon: float,
        max_steps: int = MAX_STEPS,
        map: MapLike = "skew-tent",
        features: Sequence[str] = ("time",),
    ) -> "Neuron":
        """Validate the parameters and return the neuron, cached unless `map` is a callable.

        `b` is the map's branch point, `q` the orbit's initial value, and `epsilon` the distance
        from the input within which the orbit fires the neuron.
        """
        b, q = check_number("b", b), check_number("q", q)
        epsilon, max_steps = check_number("epsilon", epsilon), check_max_steps(max_steps)
        # Bypass the cache for a callable, which may depend on mutable state.
        build_neuron = _build_neuron.__wrapped__ if callable(map) else _build_neuron
        return build_neuron(b, q, epsilon, max_steps, resolve_map(map), check_features(features))

    def extract_features(self, X: ArrayLike, scale: Range | None = None) -> Floats:
        """Return one block of columns per feature, for the matrix `X` or for `scale.apply(X)`."""
        values = _convert_to_float_array(X)
        if values.ndim != 2:
            raise LurothError(f"X must have rows and columns, but its shape is {values.shape}.")
        return self.lookup_features(values, values.shape, self.feature_table, scale)

    def extract_compact_features(self, rows: Array, scale: Range | None) -> Array:
        """Return `extract_uint8_features` where that applies, and otherwise `extract_features`."""
        if rows.dtype == np.uint8 and scale is not None and not scale.low.ndim:
            return self.extract_uint8_features(rows, scale)
        return self.extract_features(rows, scale)

    def extract_uint8_features(self, rows: Array, scale: Range) -> Array:
        """Return `extract_features` of uint8 rows, for a `scale` with scalar bounds.

        If firing time is the only feature, the result has the smallest sufficient integer dtype.
        """
        table = self.lookup_features(_BYTE_VALUES, (1, 256), self.feature_table, scale).reshape(
            -1, 256
        )
        if self.features == ("time",):
            table = table.astype(np.min_scalar_type(int(table.max())))
        result = np.empty((len(rows), len(table), rows.shape[1]), dtype=table.dtype)
        _map_bytes(_make_read_only(rows, np.uint8), table, result)
        return result.reshape(len(rows), -1)

    def lookup_features(
        self, values: Floats, shape: tuple[int, ...], table: Array, scale: Range | None = None
    ) -> Array:
        """Return one block of columns per row of `table`, for `values` reshaped to `shape`."""
        row_count, column_count = shape
        low = width = _UNSCALED
        if scale is not None:
            scale.check_column_count(column_count)
            low = np.full(column_count, scale.low)
            width = np.full(column_count, scale.high - scale.low)
            width[~(width > 0)] = np.inf
        # The kernel only copies bits, so integer and float tables share one compiled signature.
        result = np.empty((row_count, len(table) * column_count), dtype=np.int64)
        invalid_index = _lookup_steps(
            _make_read_only(values.reshape(shape), np.float64),
            _make_read_only(low, np.float64),
            _make_read_only(width, np.float64),
            BELOW_ONE,
            _make_read_only(self.buckets, np.int32),
            _make_read_only(self.step_ends, np.float64),
            _make_read_only(table.view(np.int64), np.int64),
            result,
        )
        if invalid_index >= 0:
            raise _build_invalid_value_error(values, invalid_index)
        return result.view(table.dtype)


def fit_range(values: Array, scaling: Scaling) -> Range | None:
    """Validate `values` for `scaling`, and return the range to scale by (None for no scaling)."""
    scaling = check_scaling(scaling)
    data_range = Range.fit(values, "per-feature" if scaling == "per-feature" else "global")
    if not (np.isfinite(data_range.low).all() and np.isfinite(data_range.high).all()):
        raise _build_invalid_value_error(values, int(np.isfinite(values).argmin()))
    if scaling is None:
        if data_range.low < 0 or data_range.high > 1:
            raise _build_invalid_value_error(values, int(((values < 0) | (values > 1)).argmax()))
        return None
    if isinstance(scaling, Range):
        scale = scaling
        scale.check_column_count(values.shape[1])
    else:
        scale = data_range if isinstance(scaling, str) else Range.from_bounds(*scaling)
    with np.errstate(over="ignore"):
        if np.isinf(scale.high - scale.low).any():
            raise LurothError("The scaling range is too wide for float64. Divide X by a constant.")
    return scale


def _build_invalid_value_error(values: Array, flat_index: int) -> LurothError:
    """Return the error for the value at `flat_index`, which is non-finite or outside [0, 1]."""
    value = float(values.flat[flat_index])
    index = ", ".join(str(axis_index) for axis_index in np.unravel_index(flat_index, values.shape))
    location = f"X[{index}]" if index else "X"
    if np.isnan(value):
        return LurothError(f"{location} is NaN. Fill in or drop the missing values.")
    if np.isinf(value):
        return LurothError(f"{location} is {value}. Replace or drop the infinite values.")
    return LurothError(
        f"{location} is {value}, outside [0, 1]. Scale X into that range, or use an estimator with "
        'scaling="global" or "per-feature".'
    )


def reject_masked_arrays(**arrays: object) -> None:
    """Raise if an array, or a row of a list, has masked values: NumPy's conversions drop masks."""
    for name, array in arrays.items():
        elements = array if isinstance(array, list | tuple) else [array]
        if any(
            isinstance(element, np.ma.MaskedArray) and np.ma.is_masked(element)
            for element in elements
        ):
            raise LurothError(f"{name} has masked values. Fill in or drop them.")


def _convert_to_float_array(X: ArrayLike) -> Floats:
    reject_masked_arrays(X=X)
    try:
        values = np.asarray(X)
        if values.dtype.kind not in "buifO":
            raise TypeError(f"its type is {values.dtype}")
        return np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise LurothError(f"X must be a dense array of real numbers: {error}.") from error


def _make_read_only(array: Array, dtype: DTypeLike) -> Array:
    """Return a contiguous, aligned, read-only array, so that Numba compiles one signature."""
    array = np.ascontiguousarray(array, dtype=dtype)
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view


@lru_cache(maxsize=128)
def _build_neuron(
    b: float, q: float, epsilon: float, max_steps: int, map: ChaoticMap, features: tuple[str, ...]
) -> Neuron:
    """Build the lookup tables for branch point `b` and initial value `q`.

    Raise LurothError if the neuron is silent: some input in [0, 1) never makes it fire.
    """
    starts, times = NeuronBatch.from_params([b], [q], epsilon, max_steps, map).get_step_function(0)
    ends = np.append(starts[1:], 1.0)
    unreached_steps = np.flatnonzero(times == UNREACHED)
    if len(unreached_steps):
        widest = unreached_steps[(ends - starts)[unreached_steps].argmax()]
        count_suffix = (
            f", the widest of {len(unreached_steps):,} such ranges"
            if len(unreached_steps) > 1
            else ""
        )
        raise LurothError(
            f"The {map.name} neuron with b={b}, q={q} and epsilon={epsilon} is silent: in "
            f"{max_steps:,} steps it never fires for inputs in [{starts[widest]}, {ends[widest]})"
            f"{count_suffix}. Change b or q (q=0, q=b and b=0.5 often fail), or raise epsilon or "
            "max_steps."
        )
    # A power of two makes the bucket index exact; a large one keeps step boundaries rare.
    bucket_count = 2 ** min(max(len(starts).bit_length() + 7, 12), 20)
    buckets = np.repeat(
        np.arange(len(starts)), np.diff(np.ceil(ends * bucket_count), prepend=0).astype(int)
    )
    boundary_buckets = (ends[:-1] * bucket_count).astype(int)
    buckets[boundary_buckets] = ~buckets[boundary_buckets]
    table = times[None] * 1.0
    if features != ("time",):
        features_by_time = _compute_features_by_time(
            np.array(map.compute_orbit(b, q, int(times.max()))), b
        )
        table = np.stack([features_by_time[name][times] for name in features])
    # Read-only, because every caller with these parameters shares them.
    arrays = (ends, buckets.astype(np.int32), times, table)
    return Neuron(features, *(_make_read_only(array, array.dtype) for array in arrays))


def _compute_features_by_time(orbit: Floats, b: float) -> dict[str, Floats]:
    """Return an array per feature, whose element N is the feature of `orbit[:N]`.

    `b`, the map's branch point, is the threshold of "rate", "entropy" and "ttss".
    """

    def compute_prefix_sums(terms: Array) -> Floats:
        return np.append(0.0, np.cumsum(terms))

    def compute_entropy_term(probability: Floats) -> Floats:
        return 0.0 - probability * np.log2(np.where(probability > 0, probability, 1.0))

    time = np.arange(len(orbit) + 1.0)
    rate = compute_prefix_sums(orbit > b) / np.maximum(time, 1)
    return {
        "time": time,
        "rate": rate,
        "energy": compute_prefix_sums(orbit * orbit),
        "entropy": compute_entropy_term(rate) + compute_entropy_term(1 - rate),
        "ttss": compute_prefix_sums(orbit >= b) / np.maximum(time, 1),
    }


@compile_kernel
def _map_bytes(rows: Array, table: Array, result: Array) -> None:
    """Fill `result` by table lookup. `np.take` would first widen each uint8 index to int64."""
    for row in range(len(rows)):
        for block in range(len(table)):
            source, entries, target = rows[row], table[block], result[row, block]
            for column in range(len(source)):
                target[column] = entries[source[column]]


@compile_kernel
def _lookup_steps(
    values: Floats,
    low: Floats,
    width: Floats,
    below_one: float,
    buckets: Array,
    step_ends: Floats,
    table: Ints,
    result: Ints,
) -> int:
    """Fill `result`. Return the flat index of the first invalid value, or -1.

    Each value is scaled by `low` and `width` (unless empty), and its step of the neuron's step
    function selects a column of `table`. `Neuron` describes `buckets` and `step_ends`.
    """
    row_count, column_count = values.shape
    block_count, bucket_count = len(table), float(len(buckets))
    min_value, max_value = (-_MAX_FLOAT, _MAX_FLOAT) if len(low) else (0.0, 1.0)
    inputs, entries, outputs = values.ravel(), table.ravel(), result.ravel()

    def find_step(x: float) -> np.uint64:
        step = np.int64(buckets[np.uint64(np.int64(x * bucket_count))])
        if step < 0:
            step = ~step
            while x >= step_ends[step]:
                step += 1
        return np.uint64(step)

    if block_count == 1 and not len(low):
        # A float64 is in [0, 1) if its bit pattern is below that of 1: one comparison, not two.
        bits = inputs.view(np.uint64)
        for index in range(len(inputs)):
            x = inputs[index]
            if bits[index] >= _BITS_OF_ONE:
                if x != 0.0 and x != 1.0:
                    return index
                x *= below_one
            outputs[index] = entries[find_step(x)]
        return -1
    # One pass per operation over each chunk of a row, so that the loops vectorise.
    scaled, steps = np.empty(_CHUNK_SIZE), np.empty(_CHUNK_SIZE, dtype=np.uint64)
    for row in range(row_count):
        for chunk_start in range(0, column_count, _CHUNK_SIZE):
            chunk_size = np.uint64(min(_CHUNK_SIZE, column_count - chunk_start))
            input_offset = np.uint64(row * column_count + chunk_start)
            column = np.uint64(chunk_start)
            has_invalid_value = False
            for index in range(chunk_size):
                x = inputs[input_offset + index]
                has_invalid_value |= not min_value <= x <= max_value
                if len(low):
                    x = (x - low[column + index]) / width[column + index]
                x = x if x > 0.0 else 0.0
                scaled[index] = x if x < below_one else below_one
            if has_invalid_value:
                while min_value <= inputs[input_offset] <= max_value:
                    input_offset += np.uint64(1)
                return int(np.int64(input_offset))
            for index in range(chunk_size):
                steps[index] = find_step(scaled[index])
            for block in range(block_count):
                output_offset = np.uint64((row * block_count + block) * column_count + chunk_start)
                table_offset = np.uint64(block * len(step_ends))
                for index in range(chunk_size):
                    outputs[output_offset + index] = entries[table_offset + steps[index]]
    return -1
