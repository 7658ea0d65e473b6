"""The cosine classifier, against the reference implementation and recorded MNIST results."""

import csv
import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from luroth import GLSClassifier
from luroth.methods._distances import predict_cosine_batch
from luroth.neuron.cosine import compute_class_sums, compute_cosines, find_argmax
from luroth.neuron.scaling import PIXEL_LEVELS
from luroth.neuron.search import score_neurons
from luroth.neuron.steps import NeuronBatch
from tests.helpers import reference
from tests.helpers.paths import BUNDLED, REFERENCE_DATA

MNIST_CASES = list(csv.DictReader((REFERENCE_DATA / "mnist_cells.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def mnist():
    """The first 21 training images of each digit, as (digit, 21, pixels), and the test set."""

    def read_idx_bytes(name, header_size, size):
        with gzip.open(BUNDLED / f"{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(header_size + size), np.uint8, offset=header_size)

    images = read_idx_bytes("train-images-idx3", 16, 1000 * 784).reshape(-1, 784)
    labels = read_idx_bytes("train-labels-idx1", 8, 1000)
    train = np.stack([images[labels == digit][:21] for digit in range(10)])
    test = read_idx_bytes("t10k-images-idx3", 16, 10_000 * 784).reshape(-1, 784)
    return train, test, read_idx_bytes("t10k-labels-idx1", 8, 10_000)


@pytest.mark.parametrize("case", MNIST_CASES, ids=lambda case: "-".join(case.values()))
def test_mnist_correct_counts_match_reference(mnist, case):
    train, test, labels = mnist
    b, q, epsilon = (float(case[name]) for name in ("b", "q", "epsilon"))
    samples_per_class, expected = int(case["samples_per_class"]), int(case["test_correct"])

    classifier = GLSClassifier(b=b, q=q, epsilon=epsilon, scaling=(0, 255))
    classifier.fit(
        train[:, :samples_per_class].reshape(-1, 784), np.repeat(range(10), samples_per_class)
    )
    assert (classifier.predict(test) == labels).sum() == expected

    neurons, codes = NeuronBatch.from_params([b], [q], epsilon), np.vstack([*train, test])
    train_indices, test_indices = np.arange(210).reshape(1, 10, 21), np.arange(210, len(codes))
    scores = score_neurons(
        neurons, codes, PIXEL_LEVELS, train_indices, [samples_per_class], test_indices, labels
    )
    assert scores.correct_counts.item() == expected


@settings(derandomize=True, database=None, deadline=None)
@given(arrays(np.int64, (12, 3), elements=st.sampled_from([0, 1, 2, 3, 7, 956])))
def test_predictions_match_reference(times):
    labels = np.array([2, 0, 1, 2, 0, 2])
    train, test = times[:6], times[6:]
    sums = compute_class_sums(train, labels, 3)
    expected = [
        reference.compute_class_cosines(row, [train[labels == label] for label in range(3)])
        for row in test
    ]
    assert_allclose(compute_cosines(test, sums), expected, atol=1e-14)
    assert next(predict_cosine_batch([sums], test)).tolist() == [
        reference.find_argmax(row) for row in expected
    ]


def test_argmax_breaks_ties_by_first_index():
    scores = 0.5 + np.array([[0, 0.9, 0], [0, 1.1, 0], [0, 0.8, 1.6]]) * 1e-12
    assert find_argmax(scores).tolist() == [0, 1, 1]


@pytest.mark.parametrize("shape", [(1,), (300,), (50, 256), (7, 9, 4)])
def test_argmax_matches_numpy(shape):
    scores = np.random.default_rng(0).integers(shape[-1], size=shape) * 1.0
    assert_array_equal(find_argmax(scores), scores.argmax(axis=-1))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e9])
def test_margins_below_float32_precision_are_resolved(scale):
    rng = np.random.default_rng(0)
    sums = rng.random(50) + 1e-7 * rng.random((2, 3, 50))
    rows = scale * rng.random((300, 50))
    expected = [find_argmax(compute_cosines(rows, class_sums)) for class_sums in sums]
    assert len(np.unique(expected)) == 3
    assert_array_equal(list(predict_cosine_batch(sums, rows)), expected)
