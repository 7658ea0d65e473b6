"""Step functions and their lookup tables, against the reference implementation."""

import json
import math

import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from luroth import LurothError, firing_times
from luroth.neuron import firing
from luroth.neuron.maps import MAPS
from luroth.neuron.parameters import FEATURES
from luroth.neuron.scaling import Range
from luroth.neuron.steps import NeuronBatch, is_provably_silent
from tests.helpers import reference
from tests.helpers.neurons import extract_features
from tests.helpers.paths import REFERENCE_DATA

CHAOSFEX_CASES = json.loads((REFERENCE_DATA / "neuron.json").read_text())
deterministic_settings = settings(derandomize=True, database=None, deadline=None, max_examples=150)
hundredths = st.integers(1, 99).map(lambda k: k / 100)
b_values = hundredths | st.floats(0, 1, exclude_min=True, exclude_max=True)
q_values = hundredths | st.floats(0, 1)
epsilons = st.sampled_from([0.1, 0.25, 0.125, 0.01, 0.5, 1.0]) | st.floats(0.005, 1)


def add_adjacent_floats(points):
    """Return `points` and the two floats on each side of each, clipped to [0, 1)."""
    previous, following = np.nextafter(points, -1), np.nextafter(points, 2)
    neighbours = np.concatenate(
        [np.nextafter(previous, -1), previous, points, following, np.nextafter(following, 2)]
    )
    return np.unique(np.clip(neighbours, 0, reference.BELOW_ONE))


@pytest.mark.parametrize("case", CHAOSFEX_CASES, ids=lambda case: f"{case['b']}-{case['q']}")
def test_features_match_chaosfex(case):
    """`case` has recorded outputs of ChaosFEX, the published implementation."""
    params = {name: case[name] for name in ("b", "q", "epsilon")}
    assert firing_times(case["x"], **params).tolist() == case["time"]
    assert reference.compute_firing_times(case["x"], **params).tolist() == case["time"]
    names = ("rate", "energy", "time", "entropy")
    expected = [value for name in names for value in case[name]]
    assert_allclose(
        extract_features([case["x"]], **params, features=names)[0], expected, rtol=1e-12
    )


def test_blog_grid_has_64_silent_neurons():
    """A neuron (map threshold b, initial state q) is silent if it never fires for some input."""
    b, q = np.array([(i / 20, j / 100) for i in range(1, 20) for j in range(99)]).T
    neurons = NeuronBatch.from_params(b, q, 0.1)
    is_silent = neurons.is_silent
    is_degenerate = (q == 0) | (q == b)
    assert is_silent[is_degenerate].sum() == 19 + 19
    assert is_silent[~is_degenerate & (b == 0.5)].sum() == 17
    assert is_silent[(b == 0.4) & (q == 0.1)].all()
    assert is_silent.sum() == 64
    step_counts = np.diff(neurons.offsets)[~is_silent]
    assert (step_counts.min(), step_counts.max(), neurons.max_firing_times[~is_silent].max()) == (
        6,
        327,
        956,
    )


@deterministic_settings
@given(
    b_values, q_values, epsilons, st.sampled_from([1, 2, 7, 60, 300]), st.sampled_from(list(MAPS))
)
@example(0.55, 0.1, 0.1, 60, "skew-tent")  # a window that ends at 0, where doubles are dense
@example(0.5, 0.25, 0.125, 60, "skew-tent")  # windows that touch, and leave single points
@example(0.3, 0.3, 0.1, 7, "skew-binary")
@example(0.3, 1.0, 1.0, 7, "skew-binary")
@example(0.55, 0.5, 1e-5, 300, "skew-tent")
def test_step_function_matches_reference_at_boundaries(b, q, epsilon, max_steps, map):
    """Firing time is a step function of the input; `starts` has each step's lower bound."""
    neurons = NeuronBatch.from_params([b], [q], epsilon, max_steps, map)
    points = np.array(list(reference.iterate_orbit(b, q, max_steps, map)))
    inputs = add_adjacent_floats(
        np.concatenate([points - epsilon, points + epsilon, neurons.starts])
    )
    expected = reference.compute_firing_times(inputs, b, q, epsilon, max_steps, map)
    assert_array_equal(neurons.compute_firing_times(0, inputs), expected)
    assert neurons.is_silent[0] == (expected < 0).any()
    assert_array_equal(
        NeuronBatch.from_orbits([points], epsilon).compute_firing_times(0, inputs), expected
    )


def test_batch_matches_individual_neurons():
    b, q = np.random.default_rng(0).random((2, 40))
    batch = NeuronBatch.from_params(b, q, 0.01, 400)
    assert 0 < batch.is_silent.sum() < 40
    for index in range(40):
        single = NeuronBatch.from_params(b[index : index + 1], q[index : index + 1], 0.01, 400)
        assert_array_equal(batch.get_step_function(index), single.get_step_function(0))


@settings(deterministic_settings, max_examples=50)
@given(hundredths, hundredths, epsilons, st.sampled_from(list(MAPS)), st.permutations(FEATURES))
@example(0.5, 0.25, 0.3, "skew-tent", FEATURES)  # the orbit hits b, so rate and ttss differ
@example(0.55, 0.5, 0.25, "skew-tent", FEATURES)  # a step ends where a bucket does
def test_lookup_matches_reference_at_boundaries(b, q, epsilon, map, names):
    params = {"b": b, "q": q, "epsilon": epsilon, "max_steps": 1000, "map": map}
    neurons = NeuronBatch.from_params([b], [q], epsilon, 1000, map)
    assume(not neurons.is_silent[0])
    inputs = add_adjacent_floats(np.append(neurons.starts, np.linspace(0, 1, 9)))
    expected = [reference.compute_features(x, **params) for x in inputs.tolist()]
    assert firing_times(inputs, **params).tolist() == [row["time"] for row in expected]
    expected_features = [[row[name] for name in names] for row in expected]
    assert_allclose(
        extract_features(inputs[:, None], **params, features=names), expected_features, rtol=1e-12
    )


def test_lookup_distinguishes_steps_within_bucket():
    """At this epsilon, several firing-time steps share one bucket of the lookup table."""
    neurons = NeuronBatch.from_params([0.55], [0.5], 1e-4, 10**6)
    inputs = add_adjacent_floats(neurons.starts)
    assert_array_equal(
        firing_times(inputs, epsilon=1e-4, max_steps=10**6), neurons.compute_firing_times(0, inputs)
    )


@pytest.mark.parametrize("scaling", ["global", "per-feature"])
@pytest.mark.parametrize("features", [("time",), ("energy", "time")])
def test_fused_scaling_matches_prescaling(scaling, features):
    scale = Range.fit(np.array([[-3.3, 7, 0.1], [9.1, 7, 0.7]]), scaling)
    edges = np.append(NeuronBatch.from_params([0.55], [0.5], 0.1).starts, [-2, 1, 3])[:, None]
    unscaled_edges = np.ones(3) * scale.low + edges * (scale.high - scale.low)
    rows = np.vstack(
        [*(unscaled_edges + k * np.spacing(unscaled_edges) for k in range(-4, 5)), [[8, 8, 8]]]
    )
    assert_array_equal(scale.apply(rows), reference.normalise_values(rows, scale.low, scale.high))
    expected = extract_features(scale.apply(rows), features=features)
    assert_array_equal(extract_features(rows, features=features, scale=scale), expected)


def test_one_and_negative_zero_are_clamped():
    params = {"b": 0.55, "q": 0.75, "epsilon": 0.25}  # 1.0 itself is not within epsilon of q
    expected = [0, reference.compute_firing_time(0.0, **params)]
    assert firing_times([1.0, -0.0], **params).tolist() == expected
    assert (
        extract_features([[1.0, -0.0]], **params, features=["time", "rate"])[0, :2].tolist()
        == expected
    )


def test_all_layouts_compile_one_signature():
    """No memory layout or dtype of the input makes Numba compile the kernel again."""
    cube = np.random.default_rng(0).random((3, 4, 5))
    read_only = np.frombuffer(cube.tobytes())
    unaligned = np.frombuffer(b"." + cube.tobytes(), offset=1)
    layouts = [cube, cube.T, cube[::-1, ::2], read_only, unaligned, cube[0, 0, 0], cube.tolist()]
    for X in [*layouts, *(cube.astype(dtype) for dtype in ("f4", ">f8", "u1", bool, object))]:
        times = firing_times(X)
        assert (times.dtype, times.shape) == (np.int64, np.shape(X))
        assert_array_equal(
            times, reference.compute_firing_times(np.array(X, float).clip(max=0.99), 0.55, 0.5, 0.1)
        )
    assert firing_times(np.empty((0, 3))).shape == (0, 3)
    assert_array_equal(
        extract_features(cube[0].T, scale=Range.from_bounds(0, 1)), firing_times(cube[0].T)
    )
    assert len(firing._lookup_steps.signatures) == 1


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (math.nan, "is NaN. Fill in"),
        (math.inf, "is inf. Replace"),
        (-5e-324, r"is -5e-324, outside \[0, 1\]. Scale"),
        (math.nextafter(1, 2), "is 1.0000000000000002, outside"),
    ],
)
def test_invalid_value_error_reports_index(value, message):
    X = np.zeros((3, 4), order="F")
    X[2, 1] = value
    with pytest.raises(LurothError, match=rf"X\[2, 1\] {message}"):
        firing_times(X)
    with pytest.raises(LurothError, match=rf"X\[2, 1\] {message}"):
        extract_features(X, features=FEATURES)


@pytest.mark.parametrize("X", [["0.5"], [0.5j], [[0.1], [0.1, 0.2]], np.ma.array([0.5], mask=True)])
def test_non_numeric_input_is_rejected(X):
    with pytest.raises(LurothError, match=r"X (must be|has masked)"):
        firing_times(X)


def test_wrong_shape_is_rejected():
    with pytest.raises(LurothError, match="rows and columns"):
        extract_features([0.5])
    with pytest.raises(LurothError, match="3 columns, but its range has 2"):
        extract_features(np.zeros((1, 3)), scale=Range.fit(np.eye(2), "per-feature"))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("b", [0, 1, math.nan, "0.5", None, [0.5]]),
        ("q", [-0.1, 1.1, True]),
        ("epsilon", [0, 1e-6, math.inf]),
        ("max_steps", [0, 10.5, 10**7 + 1, math.nan]),
        ("map", ["tent", None]),
        ("features", [(), ["time", "time"], ["speed"], {"time", "rate"}, None]),
    ],
)
def test_invalid_parameter_error_reports_name(name, values):
    for value in values:
        with pytest.raises(LurothError, match=f"^{name} must"):
            extract_features([[0.5]], **{name: value})


def test_silent_neuron_rejected_for_reachable_input():
    """A neuron that never fires for some inputs is rejected, even if it fires for the given one."""
    with pytest.raises(LurothError, match=r"silent.*in \[0.1, 1.0\)\. Change b or q"):
        firing_times([0.05], q=0)


def test_max_steps_counts_orbit_points():
    """Firing at step 39 needs 40 orbit points, since the initial state is step 0."""
    assert firing_times(0.0, max_steps=40) == 39
    with pytest.raises(LurothError, match="in 39 steps"):
        firing_times(0.0, max_steps=39)


@pytest.mark.parametrize("map", MAPS.values(), ids=MAPS)
def test_provably_silent_implies_silent(map):
    """`is_provably_silent` has no false positives: such a neuron never fires for some input."""
    b, q = np.random.default_rng(0).random((2, 300, 1))
    for epsilon, max_steps in [(0.01, 500), (0.05, 50), (0.1, 12), (0.3, 2), (0.6, 1)]:
        is_proven = np.array(
            [is_provably_silent(*pair, epsilon, max_steps, map) for pair in zip(b, q, strict=True)]
        )
        is_silent = NeuronBatch.from_params(b[:, 0], q[:, 0], epsilon, max_steps, map).is_silent
        assert is_silent[is_proven].all()
        assert not is_silent.all()
        assert is_proven.any() or epsilon >= 0.3
