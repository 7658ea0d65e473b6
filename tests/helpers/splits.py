"""Small data, splits and configs, for tests that run jobs in this process."""

from functools import cache

import numpy as np
import yaml

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.dispatch import read_dataset
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.experiments.validation import validate_config
from luroth.neuron.grid import ParameterGrid
from tests.helpers.paths import BUNDLED, ROOT
from tests.helpers.projects import merge_configs

DEFAULT_CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text())
GRID = ParameterGrid(["global"], b=[0.15, 0.55, 0.85], q=[step / 20 for step in range(20)])
TABULAR_SPLITTER = HoldoutSplitter(
    "iris", "holdout", is_shared=False, validation_size=15, test_size=25
)
IMAGE_SPLITTER = HoldoutSplitter(
    "images", "holdout", is_shared=True, validation_size=10, test_size=None
)


def load_config(changes):
    """Return the validated default config, updated with `changes`."""
    return validate_config(merge_configs(DEFAULT_CONFIG, changes))


@cache
def load_iris_dataset():
    return read_dataset("table", {"table": BUNDLED / "iris.data"}, {"repeats": "keep"})


@cache
def make_image_dataset():
    """Return three classes of 3 x 3 images, of which the last 60 are the official test set."""
    rng = np.random.default_rng(1)
    labels = np.arange(180) % 3
    values = rng.integers(0, 100, (3, 9))[labels] + rng.integers(0, 156, (180, 9))
    names = np.array(list("abc"))
    return Dataset(values.astype(np.uint8), labels, names, np.array([]), 120, np.array([3, 3]))


def make_split(dataset, splitter, samples_per_class, seed=3):
    return next(splitter.generate_splits(dataset, {seed: [samples_per_class]}))
