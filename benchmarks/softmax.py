"""The PHP network: one seed, with the test accuracy after each of 1,000 steps."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.references import load_mnist
from benchmarks.timing import Timing, format_comparison, require_match, time_call
from luroth._kernels.softmax import (
    SoftmaxEvaluator,
    SparseBatches,
    initialize_weights,
    train_softmax,
)
from luroth.datasets.dataset import Dataset
from luroth.utils.arrays import Array, Floats

STEP_COUNT, REFERENCE_STEP_COUNT = 1000, 5
Trace = list[tuple[float, int]]


def run_benchmarks(checkout: Path | None) -> Iterator[str]:
    """Yield a row that times training against the PHP code in `checkout`, or else NumPy."""
    data = load_mnist()
    training, test = slice(data.test_start), slice(data.test_start, None)
    initial_weights = initialize_weights(784, 10, "benchmark")
    # The timings of both implementations exclude loading and converting the data.
    batches = SparseBatches(data.values[training], data.labels[training], 100, divisor=255)
    evaluator = SoftmaxEvaluator(data.values[test], data.labels[test])

    def train_network(step_count: int) -> Array:
        loss, history = train_softmax(batches, initial_weights, step_count, 0.5, keep_all=True)
        return np.column_stack([loss, evaluator.count_correct(history)])

    train_network(2)
    trace, luroth_time = time_call(lambda: train_network(STEP_COUNT), 3)
    expected, reference_time = (
        _time_php(checkout, data, initial_weights)
        if checkout
        else _time_numpy(data, initial_weights)
    )
    workload = "the PHP network, one seed"
    require_match(np.allclose(trace[:REFERENCE_STEP_COUNT], expected, rtol=0, atol=1e-9), workload)
    reference_name = "PHP" if checkout else "the reference implementation"
    yield format_comparison(
        workload,
        reference_name,
        reference_time * (STEP_COUNT / REFERENCE_STEP_COUNT),
        luroth_time,
        f"reference extrapolated from {REFERENCE_STEP_COUNT} steps",
    )


def _time_php(checkout: Path, data: Dataset, initial_weights: Floats) -> tuple[Trace, Timing]:
    """Train with PHP, and return each step's (loss, correct test count) and the timing."""
    parts = {"train": slice(100 * REFERENCE_STEP_COUNT), "test": slice(data.test_start, None)}
    payload = {
        name: [data.values[part].tolist(), data.labels[part].tolist()]
        for name, part in parts.items()
    }
    driver = Path(__file__).with_name("time_network.php")
    process = subprocess.run(
        ["php", "-d", "memory_limit=-1", driver, checkout],
        input=json.dumps(
            payload | {"W": initial_weights[:-1].T.tolist(), "b": initial_weights[-1].tolist()}
        ),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    result = json.loads(process.stdout)
    return result["trace"], Timing(result["cpu"], result["wall"])


def _time_numpy(data: Dataset, initial_weights: Floats) -> tuple[Trace, Timing]:
    """Train with NumPy, and return each step's (loss, correct test count) and the timing.

    The batch size is 100, and the learning rate 0.5.
    """
    inputs = np.column_stack([data.values / 255, np.ones(len(data.values))])

    def train_network() -> Trace:
        weights, trace = initial_weights.copy(), []
        for start in range(0, 100 * REFERENCE_STEP_COUNT, 100):
            batch, one_hot = (
                inputs[start : start + 100],
                np.eye(10)[data.labels[start : start + 100]],
            )
            probabilities = np.exp(batch @ weights)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            weights -= 0.5 * batch.T @ (probabilities - one_hot) / 100
            predictions = (inputs[data.test_start :] @ weights).argmax(axis=1)
            correct_count = int((predictions == data.labels[data.test_start :]).sum())
            trace.append((float(-np.log(probabilities[one_hot == 1]).mean()), correct_count))
        return trace

    return time_call(train_network)
