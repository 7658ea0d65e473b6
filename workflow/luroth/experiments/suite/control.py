"""The positive control: synthetic datasets whose best classifier uses a real chaotic neuron."""

from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.experiments.suite.job_spec import CONTROL_PART
from luroth.experiments.suite.storage import SuiteDataset, save_datasets
from luroth.neuron.firing import firing_times
from luroth.utils import seeds

FEATURE_COUNT, CLASS_SIZE = 100, 120
# Half the log-likelihood ratio of the two classes, per standard deviation of a firing time.
SIGNAL_STRENGTH = 0.25
# Dataset i has the i-th pair of these cycles. Every pair is on the search's grid, and fires.
_B_VALUES, _Q_VALUES = (
    (0.15, 0.35, 0.55, 0.65, 0.85),
    (0.13, 0.23, 0.33, 0.43, 0.63, 0.73, 0.83, 0.93),
)
_INPUT_LEVELS = (np.arange(1000) + 0.5) / 1000


def run(output: Path, inputs: list[Path], settings: int) -> None:
    """`settings` is the number of datasets."""
    save_datasets(output, map(generate_planted_dataset, range(settings)))


def generate_planted_dataset(index: int) -> SuiteDataset:
    """Return two classes whose log-likelihood ratio is linear in one neuron's firing times.

    In each feature, one class favours the inputs that fire late, and the other those that fire
    early. The classes swap roles from one feature to the next.
    """
    b, q = _B_VALUES[index % len(_B_VALUES)], _Q_VALUES[index % len(_Q_VALUES)]
    times = firing_times(_INPUT_LEVELS, b=b, q=q)
    log_weights = SIGNAL_STRENGTH * (times - times.mean()) / times.std()
    labels = np.repeat([0, 1], CLASS_SIZE)
    quantiles = seeds.generate_uniform(len(labels) * FEATURE_COUNT, "control", index)
    late_values, early_values = (
        np.quantile(_INPUT_LEVELS, quantiles, method="inverted_cdf", weights=weights).reshape(
            len(labels), FEATURE_COUNT
        )
        for weights in (np.exp(log_weights), np.exp(-log_weights))
    )
    is_late = (labels[:, None] + np.arange(FEATURE_COUNT)) % 2 == 0
    data = Dataset(
        values=np.where(is_late, late_values, early_values),
        labels=labels,
        classes=np.array(["0", "1"]),
        columns=np.arange(FEATURE_COUNT).astype(str),
        test_start=len(labels),
        image_shape=np.array([], dtype=np.int64),
    )
    return SuiteDataset(CONTROL_PART, f"planted_{index}", data)
