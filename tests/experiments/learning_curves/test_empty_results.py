"""A table without rows has its header, and an interval omits a bound that the data do not give."""

import numpy as np
import pandas as pd
import pytest

from luroth.experiments.learning_curves.jobs import gather
from luroth.experiments.metadata import StudyMetadata
from luroth.experiments.suite.statistics import estimate_label_ratio
from luroth.reporting.formatting import format_estimate
from luroth.reporting.tables import write_frames, write_rows
from tests.helpers.synthetic_results import add_suite_tables, write_page, write_tables

SAMPLE_SIZES = [2, 5, 20]


@pytest.mark.slow
def test_empty_tables_have_full_header(quick_run, tmp_path):
    gather.run([tmp_path / "curves.csv"], [], [], [], "", {}, StudyMetadata())
    expected_paths = sorted((quick_run / "results/tables").glob("*.csv"))
    assert len(expected_paths) == 12
    for path in expected_paths:
        assert list(pd.read_csv(tmp_path / path.name)) == list(pd.read_csv(path)), path.name


@pytest.mark.parametrize("write_table", [write_rows, write_frames])
def test_headerless_table_rejected(tmp_path, write_table):
    with pytest.raises(ValueError, match=r"unknown\.csv has no rows and no header"):
        write_table(tmp_path / "unknown.csv", [])
    assert not (tmp_path / "unknown.csv").exists()


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        ([1, 1, 2, 2], (1, 2)),
        ([1, 1, 9, 9], (1, np.nan)),
        ([0.1, 0.1, 3, 3], (np.nan, 3)),
        ([0.1, 0.1, 9, 9], (np.nan, np.nan)),
    ],
)
def test_ratio_bounds_stay_within_counts(ratios, expected):
    """A bound on the label ratio is NaN if it implies a sample size outside SAMPLE_SIZES."""
    baseline = np.tile(0.5 + 0.05 * np.log(SAMPLE_SIZES), (4, 1))
    ratio = estimate_label_ratio(
        0.5 + 0.05 * np.log(5 * np.array(ratios)), baseline, SAMPLE_SIZES, 5
    )
    assert ratio.value == pytest.approx(np.exp(np.log(ratios).mean()))
    assert (ratio.low, ratio.high) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.5, 3, "2 (0.5 to 3)"),
        (0.5, np.nan, "2 (at least 0.5, no upper bound)"),
        (np.nan, 3, "2 (at most 3, no lower bound)"),
        (np.nan, np.nan, "2"),
    ],
)
def test_estimate_format(low, high, expected):
    assert format_estimate(2, low, high, "{:g}".format) == expected


def test_report_omits_missing_bound(tmp_path):
    add_suite_tables(write_tables(tmp_path, {}), {"explore": (0.03, 0, 0)})
    path = tmp_path / "tables/suite_labels.csv"
    pd.read_csv(path).assign(ratio=1.5, ci_low=0.57, ci_high=np.nan).to_csv(path, index=False)
    assert "1.50 (at least 0.57, no upper bound) times as many labels" in write_page(tmp_path)[0]
