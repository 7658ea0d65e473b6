"""The compiled grid search, against the reference implementation."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from luroth._kernels.scoring import score_neuron_batches
from luroth.neuron.maps import MAPS
from luroth.neuron.search import quantize_inputs, score_neurons
from luroth.neuron.selection import select_best_candidate
from luroth.neuron.steps import NeuronBatch
from tests.helpers.kernels import assert_scores_match_reference, check_random_search
from tests.helpers.paths import ROOT

deterministic_settings = settings(derandomize=True, database=None, deadline=None)
seeds = st.integers(0, 2**32)


@settings(deterministic_settings, max_examples=120)
@given(
    seed=seeds,
    input_kind=st.sampled_from(["real", "edges", "ties", "sparse"]),
    class_sizes=st.lists(st.integers(0, 6), min_size=2, max_size=7).filter(any),
    feature_count=st.integers(1, 9),
    neuron_count=st.sampled_from([1, 2, 7, 19]),
    leave_one_out=st.booleans(),
    split_count=st.integers(1, 3),
    test_size=st.integers(1, 9),
    epsilon=st.sampled_from([0.1, 0.03, 0.35, 1.0]),
    map=st.sampled_from(list(MAPS)),
)
def test_small_searches_match_reference(**case):
    check_random_search(**case)


@pytest.mark.parametrize("leave_one_out", [False, True])
@pytest.mark.parametrize("input_kind", ["sparse", "ties", "edges"])
@pytest.mark.parametrize("feature_count", [64, 2047, 2048, 2049, 8200])
def test_wide_rows_match_reference(feature_count, input_kind, leave_one_out):
    neurons = check_random_search(
        feature_count,
        input_kind,
        [5, 2, 1],
        feature_count,
        3,
        leave_one_out,
        split_count=2,
        test_size=5,
    )
    assert not neurons.is_silent.all()


@pytest.mark.parametrize(
    "case",
    [
        # more classes than a batch holds
        {"class_sizes": [2] * 33, "leave_one_out": False, "split_count": 2},
        # batch boundaries within a split
        {"class_sizes": [3] * 4, "leave_one_out": False, "split_count": 13},
        # several blocks of rows
        {"class_sizes": [3, 3], "leave_one_out": False, "test_size": 150},
        {"class_sizes": [70, 9], "leave_one_out": True},
        # several groups of lanes
        {"class_sizes": [2, 3], "leave_one_out": True, "neuron_count": 70},
    ],
)
def test_multi_block_searches_match_reference(case):
    neurons = check_random_search(
        **{"seed": 1, "input_kind": "real", "feature_count": 3, "neuron_count": 3} | case
    )
    assert not neurons.is_silent.all()


@pytest.mark.parametrize("leave_one_out", [False, True])
def test_firing_times_beyond_int16_match_reference(leave_one_out):
    neurons = check_random_search(3, "real", [4, 3, 2], 5, 6, leave_one_out, epsilon=0.001)
    assert neurons.max_firing_times[~neurons.is_silent].max() * 4 > 2**15


@settings(deterministic_settings, max_examples=60)
@given(
    seed=seeds,
    max_time=st.sampled_from([255, 1023, 4097, 8191, 8192, 16383, 16384, 32767, 32768, 10**6]),
    class_size=st.integers(1, 4),
    feature_count=st.sampled_from([2, 5, 70, 1100]),
    leave_one_out=st.booleans(),
)
def test_sums_are_exact_near_overflow_bounds(
    seed, max_time, class_size, feature_count, leave_one_out
):
    """A stub neuron maps five input levels, indexed by `codes`, to times up to `max_time`."""
    rng = np.random.default_rng(seed)
    levels, times = np.arange(5) / 5, np.array([0, 1, max_time - 2, max_time - 1, max_time])
    neurons = NeuronBatch(np.array([0, 5]), levels, times)
    codes = rng.choice(5, (3 * class_size, feature_count), p=[0.35, 0.05, 0.2, 0.2, 0.2])
    row_indices = np.arange(3 * class_size)
    arguments = (
        row_indices.reshape(1, 3, class_size),
        [class_size],
        row_indices,
        row_indices // class_size,
        np.ones(3),
        leave_one_out,
    )
    assert_scores_match_reference(
        score_neurons(neurons, codes, levels, *arguments),
        neurons,
        lambda _: times[codes],
        *arguments,
    )


@pytest.mark.parametrize("max_time", [10**3, 10**5, 10**6])
@pytest.mark.parametrize("other_row_scale", [0, 1])
def test_leave_one_out_with_dominant_row(max_time, other_row_scale):
    """Leaving out a row that is nearly all of its class's sum loses no precision."""
    levels, times = np.arange(3) / 3, np.array([0, 1, max_time])
    neurons = NeuronBatch(np.array([0, 3]), levels, times)
    codes = np.random.default_rng(0).integers(3, size=(4, 1000))
    codes[1] = codes[1] % 2 * other_row_scale
    row_indices = np.arange(4)
    arguments = (row_indices.reshape(1, 2, 2), [2], row_indices, row_indices // 2, np.ones(2), True)
    assert_scores_match_reference(
        score_neurons(neurons, codes, levels, *arguments),
        neurons,
        lambda _: times[codes],
        *arguments,
    )


def test_all_layouts_compile_one_signature():
    """Read-only, Fortran-order uint8 arrays do not make Numba compile the kernel again."""
    neurons = NeuronBatch.from_params([0.55], [0.5], 0.1)
    codes, levels = quantize_inputs(np.random.default_rng(0).random((6, 4)), neurons)
    train_indices = np.array([[[0, 1], [2, 3]]])
    test_indices = np.array([4, 5])
    labels = np.array([0, 1])
    expected = score_neurons(neurons, codes, levels, train_indices, [2], test_indices, labels)
    fortran_arrays = [
        np.asfortranarray(array, np.uint8) for array in (codes, train_indices, test_indices, labels)
    ]
    for array in (*fortran_arrays, levels):
        array.setflags(write=False)
    assert_array_equal(
        score_neurons(
            neurons, fortran_arrays[0], levels, fortran_arrays[1], [2], *fortran_arrays[2:]
        ).margin_sums,
        expected.margin_sums,
    )
    assert len(score_neuron_batches.signatures) == 1


@pytest.mark.slow
def test_results_match_without_avx512():
    program = """
from llvmlite import binding
features = binding.get_host_cpu_features()
features["avx512f"] = False
binding.get_host_cpu_features = lambda: features

from luroth._kernels.simd import LANE_COUNT
from tests.helpers.kernels import assert_products_match, assert_similarities_match
from tests.helpers.kernels import check_random_search
assert LANE_COUNT == 8
check_random_search(1, "sparse", [5, 2, 1, 3], 70, 19, False, split_count=3)
check_random_search(2, "ties", [5, 2, 1], 2051, 9, True)
check_random_search(3, "real", [4, 3, 2], 5, 3, True, epsilon=0.001)

assert_products_match(13, 785, 161, background=39)
assert_similarities_match(21, 300)
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=environment, check=True)


def test_selection_orders_by_accuracy_margin_index():
    """The result is (best index, tied count). Differences of rounding error count as ties."""
    accuracy = np.array([np.nan, 0.2, 0.1 + 0.2, 0.3, 0.3])
    assert select_best_candidate(accuracy, np.array([np.nan, 9, 0.1, 0.2, 0.2 + 1e-15])) == (3, 3)
