"""Every baseline in the default config beats chance, and improves with more training rows."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.dispatch import read_dataset
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.methods import discover_methods
from tests.helpers.paths import BUNDLED
from tests.helpers.splits import DEFAULT_CONFIG

pytestmark = pytest.mark.slow

MIRROR = os.environ.get("LUROTH_TEST_MIRROR")
CIFAR_SAMPLE = Path(MIRROR or "", "cifar-10-sample-binary.tar.gz")
BASELINES = sorted(
    {*DEFAULT_CONFIG["rivals"], *DEFAULT_CONFIG["suite"]["rivals"]}.union(
        *(
            source["blog"].get("extra_baselines", [])
            for source in DEFAULT_CONFIG["datasets"].values()
        )
    )
)
TRAINING_SIZES = (2, 21)
# Each dataset's seed count, and its test rows per class.
SEED_COUNTS_AND_TEST_SIZES = {
    "mnist": (2, 50),
    "iris": (10, 25),
    "pima": (10, 148),
    "cifar10": (2, 100),
    "synthetic": (1, 50),
}
MIN_MARGIN_OVER_CHANCE, MIN_IMPROVEMENT = 0.05, 0.02


def make_correlated_images():
    """Return 10 classes of smooth 3 x 32 x 32 images whose pixels have a mean far from 0."""
    rng = np.random.default_rng(0)
    labels = np.arange(800) % 10
    class_means = 0.5 * rng.normal(size=(10, 3, 32, 32))
    fields = rng.normal(class_means[labels])
    fields = gaussian_filter(fields, (0, 1, 4, 4), mode="wrap").reshape(len(labels), -1)
    values = np.clip(180 + 25 * fields / fields.std(), 0, 255).astype(np.uint8)
    classes = np.arange(10).astype(str)
    return Dataset(values, labels, classes, np.array([]), len(labels), np.array([32, 32, 3]))


@cache
def generate_splits(dataset_name):
    if dataset_name == "synthetic":
        dataset = make_correlated_images()
    else:
        source = DEFAULT_CONFIG["datasets"][dataset_name]
        files = {
            role: CIFAR_SAMPLE if dataset_name == "cifar10" else BUNDLED / file["name"]
            for role, file in source["files"].items()
        }
        dataset = read_dataset(source.get("format", "table"), files, source["read"])
    seed_count, test_size = SEED_COUNTS_AND_TEST_SIZES[dataset_name]
    splitter = HoldoutSplitter(
        dataset_name, "holdout", is_shared=False, validation_size=0, test_size=test_size
    )
    return list(splitter.generate_splits(dataset, dict.fromkeys(range(seed_count), TRAINING_SIZES)))


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("dataset_name", SEED_COUNTS_AND_TEST_SIZES)
def test_baseline_learning_curve(dataset_name, baseline):
    if dataset_name == "cifar10" and not (MIRROR and CIFAR_SAMPLE.exists()):
        pytest.skip(f"set LUROTH_TEST_MIRROR to a directory with {CIFAR_SAMPLE.name}")
    splits = generate_splits(dataset_name)
    results = evaluate_method(baseline, discover_methods()[baseline], FEW_SHOT, splits)
    accuracies = [np.mean(result.predictions == result.labels) for result in results]
    small_accuracy, large_accuracy = np.reshape(accuracies, (len(splits), -1)).mean(axis=0)
    chance = 1 / len(splits[0].held_out.data.classes)
    assert small_accuracy > chance
    assert large_accuracy > chance + MIN_MARGIN_OVER_CHANCE
    assert large_accuracy > small_accuracy + MIN_IMPROVEMENT
