"""Compare the compiled kernels with reference implementations on random inputs."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from luroth._kernels.integer_products import PackedIntegerVectors
from luroth.ensemble.kernel import compute_similarities
from luroth.neuron.search import quantize_inputs, score_neurons
from luroth.neuron.steps import NeuronBatch
from tests.helpers import reference


def sample_inputs(rng, input_kind, shape, neurons):
    """Return random neuron inputs of `input_kind`: "real", "edges", "sparse" or "ties".

    "edges" are within one float of the inputs at which the firing time of `neurons` changes.
    """
    if input_kind == "real":
        return rng.random(shape)
    if input_kind == "edges":
        return np.nextafter(
            rng.choice(neurons.starts, shape),
            rng.choice([0, 0.5, 0.99], shape),
        )
    if input_kind == "sparse":
        densities = rng.choice([0, 0.05, 0.3], (shape[0], 1))
        return np.where(rng.random(shape) < densities, rng.random(shape), rng.choice([0, 0.5]))
    # Few distinct rows, some of them constant: ties, and zero vectors where q is near.
    rows = np.vstack(
        [
            rng.choice([0.2, 0.5, 0.8], (2, shape[1])),
            np.full((2, shape[1]), [[0.5], [0.8]]),
        ]
    )
    return rows[rng.integers(4, size=shape[0])]


def sample_class_members(rng, class_sizes, row_count):
    """Return distinct random row indices as (classes, largest class size), padded with -1."""
    members = np.full((len(class_sizes), max(class_sizes)), -1)
    members[np.arange(max(class_sizes)) < np.c_[class_sizes]] = rng.permutation(row_count)[
        : sum(class_sizes)
    ]
    return members


def assert_scores_match_reference(
    scores,
    neurons,
    compute_reference_times,
    train_indices,
    samples_per_class,
    test_indices,
    labels,
    weights,
    leave_one_out,
):
    """Assert that `scores`, from `score_neurons`, has the reference's correct counts and margins.

    `compute_reference_times(neuron_index)` returns all rows' firing times. `train_indices` is
    (splits, classes, rows), padded with -1. `labels` is per test row, and `weights` per class.
    """
    assert scores.correct_counts.shape == (len(neurons), len(train_indices), len(samples_per_class))
    expected = np.full((*scores.correct_counts.shape, 2), np.nan)
    for neuron_index in np.flatnonzero(~neurons.is_silent):
        times = compute_reference_times(neuron_index)
        for split_index, size_index in np.ndindex(len(train_indices), len(samples_per_class)):
            members = [
                indices[indices >= 0]
                for indices in train_indices[split_index, :, : samples_per_class[size_index]]
            ]
            expected[neuron_index, split_index, size_index] = reference.compute_weighted_scores(
                times, members, test_indices, labels, weights, leave_one_out
            )
    assert_allclose(scores.correct_counts, expected[..., 0], rtol=0, atol=1e-11)
    assert_allclose(scores.margin_sums, expected[..., 1], rtol=0, atol=1e-11)


def check_random_search(
    seed,
    input_kind,
    class_sizes,
    feature_count,
    neuron_count,
    leave_one_out,
    split_count=1,
    test_size=9,
    epsilon=0.1,
    map="skew-tent",
):
    """Assert that a random search scores as the reference does, and return its NeuronBatch.

    `input_kind` is that of `sample_inputs`. An odd `seed` also uses random class weights.
    """
    rng = np.random.default_rng(seed)
    b, q = (
        rng.integers(1, 20, neuron_count) / 20,
        rng.choice([0, 0.5, 0.51, 0.23, 0.79, 0.83], neuron_count),
    )
    neurons = NeuronBatch.from_params(b, q, epsilon, 50_000, map)
    row_count = sum(class_sizes) + (0 if leave_one_out else test_size)
    inputs = sample_inputs(rng, input_kind, (row_count, feature_count), neurons)
    train_indices = np.stack(
        [
            sample_class_members(rng, class_sizes, row_count)
            for _ in range(1 if leave_one_out else split_count)
        ]
    )
    if leave_one_out:
        samples_per_class, test_indices, labels = (
            [max(class_sizes)],
            train_indices[train_indices >= 0],
            np.nonzero(train_indices[0] >= 0)[0],
        )
    else:
        samples_per_class = sorted(set(rng.integers(1, max(class_sizes) + 2, 3).tolist()))
        test_indices, labels = (
            rng.integers(row_count, size=test_size),
            rng.integers(len(class_sizes), size=test_size),
        )
    weights = rng.random(len(class_sizes)) if seed % 2 else None
    split_arrays = (train_indices, samples_per_class, test_indices, labels)
    scores = score_neurons(
        neurons, *quantize_inputs(inputs, neurons), *split_arrays, weights, leave_one_out
    )

    def compute_reference_times(neuron_index):
        return reference.compute_firing_times(
            inputs, float(b[neuron_index]), float(q[neuron_index]), epsilon, 50_000, map
        )

    weights = np.ones(len(class_sizes)) if weights is None else weights
    assert_scores_match_reference(
        scores, neurons, compute_reference_times, *split_arrays, weights, leave_one_out
    )
    return neurons


def assert_products_match(
    row_count, column_count, vector_count, max_row_value=255, max_vector_value=5000, background=0
):
    """Assert that packed dot products are exact, on rows that are about 70% `background`."""
    rng = np.random.default_rng(row_count)
    left = rng.integers(max_row_value + 1, size=(row_count, column_count))
    left[rng.random(left.shape) < 0.7] = left[0, 0] = background
    right = rng.integers(max_vector_value + 1, size=(vector_count, column_count))
    # The worst case for overflow.
    left[-1, 1:], right[-1] = max_row_value, max_vector_value
    narrow_rows = left.astype(np.min_scalar_type(max_row_value))
    assert_array_equal(
        PackedIntegerVectors(right.astype(float)).compute_dot_products(narrow_rows), left @ right.T
    )


def assert_similarities_match(column_count, landmark_count):
    """Assert that 40 random rows' similarity to each stored row is exp(-weighted distance)."""
    rng = np.random.default_rng(0)
    levels, landmarks = (
        rng.integers(256, size=(column_count, n), dtype=np.uint8) for n in (40, landmark_count)
    )
    distances, weights = rng.random((256, 256)), rng.random(column_count)
    total_distances = np.tensordot(weights, distances[levels[:, :, None], landmarks[:, None]], 1)
    actual = compute_similarities(levels, landmarks, distances, weights)
    np.testing.assert_allclose(actual, np.exp(-total_distances), rtol=1e-5)
