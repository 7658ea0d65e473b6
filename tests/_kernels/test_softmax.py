"""The port of the PHP network, against the PHP program's trace and a NumPy reference."""

import numpy as np
import pandas as pd
import pytest

from luroth._kernels.softmax import (
    SoftmaxEvaluator,
    SparseBatches,
    initialize_weights,
    train_softmax,
)
from luroth.datasets.readers.idx import read_idx_array
from luroth.evaluation.results import TrainingStep
from tests.helpers.paths import BUNDLED, REFERENCE_DATA


def load_mnist(part):
    """Return the flattened images and the labels of `part`, which is "train" or "t10k"."""
    images = read_idx_array(BUNDLED / f"{part}-images-idx3-ubyte.gz")
    labels = read_idx_array(BUNDLED / f"{part}-labels-idx1-ubyte.gz")
    return images.reshape(len(images), -1), labels.astype(np.int64)


def test_training_matches_php_trace():
    reference = pd.read_csv(REFERENCE_DATA / "softmax_trace.csv")
    # The fixed initial weights of the recorded trace, for 784 pixels and 10 classes.
    k = np.arange(7840).reshape(10, 784).T
    weights = ((31 * k * k + 7919 * k) % 1000003 % 1000 + 1) / 1000
    bias = (97 * np.arange(10) % 1000 + 1) / 1000
    batches = SparseBatches(*load_mnist("train"), 100, divisor=255)
    loss, history = train_softmax(batches, np.vstack([weights, bias]), 1000, 0.5, keep_all=True)
    correct_counts = SoftmaxEvaluator(*load_mnist("t10k")).count_correct(history)
    np.testing.assert_allclose(loss[reference.step - 1], reference.average_loss, rtol=0, atol=1e-9)
    assert correct_counts[reference.step - 1].tolist() == reference.test_correct.tolist()


@pytest.mark.parametrize("class_count", [2, 7, 19])
def test_training_matches_reference_with_partial_batch(class_count):
    rng = np.random.default_rng(class_count)
    rows = rng.normal(size=(23, 5)) * (rng.random((23, 5)) < 0.7)
    labels = rng.integers(0, class_count, 23)
    initial_weights = initialize_weights(5, class_count, "test")
    losses, history = train_softmax(SparseBatches(rows, labels, 10), initial_weights, 7, 0.5)
    weights = initial_weights.copy()
    for step in range(7):
        batch = slice(step % 3 * 10, step % 3 * 10 + 10)
        inputs = np.column_stack([rows[batch], np.ones(len(rows[batch]))])
        probabilities = np.exp(inputs @ weights)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        one_hot = np.eye(class_count)[labels[batch]]
        assert losses[step] == pytest.approx(-np.log(probabilities[one_hot == 1]).mean(), abs=1e-12)
        weights -= 0.5 * inputs.T @ (probabilities - one_hot) / len(inputs)
    np.testing.assert_allclose(history[0], weights, atol=1e-12)


@pytest.mark.parametrize(
    ("class_count", "feature_count", "noise_scale"),
    [(3, 9, 1), (11, 1100, 1), (4, 70, 1e-9), (4, 70, 0)],
)
def test_correct_counts_match_float64_near_ties(class_count, feature_count, noise_scale):
    """The classes' weights differ by about `noise_scale`, so a small value gives near ties."""
    rng = np.random.default_rng(0)
    pixels = (
        rng.integers(0, 256, (50, feature_count)) * (rng.random((50, feature_count)) < 0.3)
    ).astype(np.uint8)
    labels = rng.integers(0, class_count, 50)
    history = rng.normal(size=(21, feature_count + 1, 1)) + noise_scale * rng.normal(
        size=(21, feature_count + 1, class_count)
    )
    inputs = np.column_stack([pixels / 255, np.ones(50)])
    predictions = (inputs[None, :, :, None] * history[:, None]).sum(axis=2).argmax(axis=2)
    assert (
        SoftmaxEvaluator(pixels, labels).count_correct(history).tolist()
        == (predictions == labels).sum(axis=1).tolist()
    )


@pytest.mark.parametrize("feature_count", [1, 30])
@pytest.mark.parametrize("step_size", [0, 0.01, 0.1])
def test_correct_counts_match_reference_on_random_walk(feature_count, step_size):
    """Small steps let the margin bounds decide rows."""
    rng = np.random.default_rng(1)
    pixels = rng.integers(0, 256, (400, feature_count), dtype=np.uint8)
    labels = rng.integers(0, 5, 400)
    steps = step_size * rng.normal(size=(150, feature_count + 1, 5))
    history = rng.normal(size=steps.shape[1:]) + steps.cumsum(axis=0)
    predictions = (np.column_stack([pixels / 255, np.ones(400)]) @ history).argmax(axis=2)
    np.testing.assert_array_equal(
        SoftmaxEvaluator(pixels, labels).count_correct(history), (predictions == labels).sum(axis=1)
    )


@pytest.mark.parametrize("label", [0, 1])
def test_correct_counts_at_tight_margin_bound(label):
    """The weights move parallel to the input, and the prediction changes only at the last step."""
    history = np.zeros((32, 2, 2))
    history[:, :, 1] = np.arange(32)[:, None] - 30.9
    evaluator = SoftmaxEvaluator(np.full((1, 1), 255, dtype=np.uint8), np.array([label]))
    assert evaluator.count_correct(history).tolist() == [1 - label] * 31 + [label]


def test_initial_weights_are_thousandths():
    thousandths = initialize_weights(784, 10, "softmax", 0) * 1000
    assert np.allclose(thousandths, thousandths.round())
    assert (thousandths.min(), thousandths.max()) == (1, 1000)


def test_log_line_matches_php_format():
    assert (
        str(TrainingStep(0, 1, 4.1249, 0.1912)) == "Step 0001\tAverage Loss 4.12\tAccuracy: 0.19\n"
    )
