"""Train the port of the PHP network on all of MNIST, and test it after every step."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from luroth._kernels.softmax import (
    SoftmaxEvaluator,
    SparseBatches,
    initialize_weights,
    train_softmax,
)
from luroth.datasets.dataset import Dataset
from luroth.evaluation.results import TrainingHistory


@dataclass(frozen=True)
class SoftmaxTrainingOptions:
    steps: int
    batch_size: int
    rate: float


def run(output: Path, dataset: Path, seeds: list[int], options: SoftmaxTrainingOptions) -> None:
    steps, batch_size, rate = astuple(options)
    data = Dataset.load(dataset)
    training, test = slice(data.test_start), slice(data.test_start, None)
    batches = SparseBatches(data.values[training], data.labels[training], batch_size, divisor=255)
    evaluator = SoftmaxEvaluator(data.values[test], data.labels[test])
    losses, correct_counts = [], []
    for seed in seeds:
        initial_weights = initialize_weights(
            data.values.shape[1], len(data.classes), "softmax", seed
        )
        loss, history = train_softmax(batches, initial_weights, steps, rate, keep_all=True)
        losses.append(loss)
        correct_counts.append(evaluator.count_correct(history))
    accuracy = np.array(correct_counts) / len(evaluator.pixels)
    TrainingHistory(np.array(seeds), np.array(losses), accuracy).save(output)
