"""The sample-size plan, on learning curves whose continuation is known."""

import math
from types import SimpleNamespace

import pytest
from scipy.stats import binomtest

from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.findings import StudyCurvePoint
from luroth.leaderboard.sample_size import build_sample_size_plan


def compute_wilson_interval(correct_count, row_count):
    bounds = binomtest(correct_count, row_count).proportion_ci(method="wilson")
    return Estimate(correct_count / row_count, *bounds)


def build_plan(scores, correct_count=320, half_width=0.03, capped=False, leakage=()):
    """Return the plan for 400 rows. `scores` are at 100, 200 and 400 rows, or the last of those."""
    findings = SimpleNamespace(
        rows=400,
        group="",
        leakage=leakage,
        chance_accuracy=0.5,
        recommended=SimpleNamespace(model="lda", capped=capped),
        curve=[
            StudyCurvePoint(model="lda", rows=row_count, score=Estimate(score))
            for row_count, score in zip((100, 200, 400)[-len(scores) :], scores, strict=True)
        ],
        halving_costs=Estimate.from_half_width(scores[-1] - scores[-2], half_width),
    )
    return build_sample_size_plan(findings, compute_wilson_interval(correct_count, 400))


def test_power_law_is_continued():
    plan = build_plan([0.9 - 2 / math.sqrt(row_count) for row_count in (100, 200, 400)])
    assert [row.row_count for row in plan.rows] == [400, 800, 1_600]
    expected_scores = [0.9 - 2 / math.sqrt(row.row_count) for row in plan.rows]
    assert [row.balanced_accuracy for row in plan.rows] == pytest.approx(expected_scores)
    expected = compute_wilson_interval(1_360, 1_600)
    assert plan.rows[2].interval_width == pytest.approx(expected.high - expected.low)
    assert plan.build_table_spec("data").rows[2] == ["1,600", "85.0%", "3.5 points"]
    assert "82.9% with twice the rows, and 85.0% with four" in plan.describe_projection()


def test_flat_halving_bounds_gain():
    """The summary calls a curve flat from its last two points, whatever the earlier ones show."""
    assert 0.8 <= build_plan([0.55, 0.8, 0.8], half_width=0.01).rows[1].balanced_accuracy < 0.81


def test_rising_halving_gives_gain():
    assert build_plan([0.9, 0.75, 0.8]).rows[1].balanced_accuracy > 0.81


@pytest.mark.parametrize("correct_count", [396, 400])
def test_score_stays_within_one(correct_count):
    plan = build_plan([0.6, 0.8, 0.99], correct_count)
    assert all(row.balanced_accuracy <= 1 and row.interval_width > 0 for row in plan.rows)


@pytest.mark.parametrize(
    ("scores", "options", "reason"),
    [
        ([0.7, 0.8], {}, "too few labels"),
        ([0.5, 0.5, 0.52], {"correct_count": 208}, "better than chance"),
        ([0.7, 0.75, 0.8], {"capped": True}, "a sample of the rows"),
        ([0.9, 0.9, 0.8], {}, "higher with half"),
        ([0.7, 0.75, 0.8], {"leakage": {"x": ""}}, "may leak"),
    ],
)
def test_reason_replaces_score(scores, options, reason):
    plan = build_plan(scores, **options)
    record = plan.tabulate_rows()[1]
    assert math.isnan(record["balanced_accuracy"])
    assert math.isnan(record["interval_width"]) == ("leakage" in options)
    assert reason in record["note"] and reason in plan.describe_projection()
    assert "nan" not in plan.describe_projection() + str(plan.build_table_spec("data").rows)
