"""The sample-size plan: a study's learning curve, extrapolated to more rows. It fits no model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.findings import StudyCurvePoint, StudyFindings
from luroth.reporting.charts.specs import TableSpec
from luroth.reporting.formatting import format_percent

ROW_MULTIPLES = (1, 2, 4)
# The error is modelled as a + b * rows ** -0.5. A few noisy points cannot also fit the exponent.
_EXPONENT = -0.5
_FITTED_POINT_COUNT = 3


class SampleSizeRow(NamedTuple):
    row_count: int
    balanced_accuracy: float  # NaN if the curve cannot be extrapolated
    interval_width: float  # of the 95% interval that a study of `row_count` rows would report


@dataclass(frozen=True)
class SampleSizePlan:
    rows: list[SampleSizeRow]  # one for each of ROW_MULTIPLES
    reason: str  # why the score cannot be extrapolated; "" if it can
    is_grouped: bool

    def tabulate_rows(self) -> list[dict[str, object]]:
        return [
            {**row._asdict(), "note": self.reason if math.isnan(row.balanced_accuracy) else ""}
            for row in self.rows
        ]

    def build_table_spec(self, dataset_name: str) -> TableSpec:
        method = (
            f"The score is not extrapolated: {self.reason}."
            if self.reason
            else "The others extrapolate the learning curve, so they are rough estimates."
        )
        return TableSpec(
            name=f"sample-size-{dataset_name}",
            title="Sample-size plan",
            caption=f"The first row is this study. {method}",
            columns=["Rows", "Expected balanced accuracy", "Width of the 95% interval"],
            rows=[
                [
                    f"{row_count:,}",
                    "unknown" if math.isnan(score) else format_percent(score),
                    "unknown" if math.isnan(width) else f"{100 * width:.1f} points",
                ]
                for row_count, score, width in self.rows
            ],
        )

    def describe_projection(self) -> str:
        """Return sentences on the score and the interval at twice and four times the rows."""
        current, doubled, quadrupled = self.rows
        unit = "groups" if self.is_grouped else "rows"
        text = (
            f"The learning curve cannot be extrapolated: {self.reason}."
            if self.reason
            else f"Extrapolation gives roughly {format_percent(doubled.balanced_accuracy)} "
            f"with twice the {unit}, and {format_percent(quadrupled.balanced_accuracy)} with four "
            "times as many."
        )
        if math.isnan(doubled.interval_width):
            return text
        return (
            f"{text} The interval, now {100 * current.interval_width:.1f} points wide, would be "
            f"about {100 * doubled.interval_width:.1f} with twice the {unit}, and "
            f"{100 * quadrupled.interval_width:.1f} with four times as many."
        )


def build_sample_size_plan(findings: StudyFindings, score: Estimate) -> SampleSizePlan:
    """Project `score`, the recommended model's estimate, to each of ROW_MULTIPLES."""
    curve = [point for point in findings.curve if point.model == findings.recommended.model]
    reason = _find_extrapolation_obstacle(findings, score, len(curve))
    rows = [SampleSizeRow(findings.rows, score.value, score.high - score.low)]
    for multiple in ROW_MULTIPLES[1:]:
        value = math.nan
        if not reason and findings.halving_costs:
            value = _extrapolate_score(curve, findings.halving_costs, score.value, multiple)
        width = _project_interval_width(score, score.value if reason else value, multiple)
        rows.append(
            SampleSizeRow(multiple * findings.rows, value, math.nan if findings.leakage else width)
        )
    return SampleSizePlan(rows, reason, bool(findings.group))


def _find_extrapolation_obstacle(findings: StudyFindings, score: Estimate, point_count: int) -> str:
    """Return why the curve cannot be extrapolated, or "" if it can."""
    if findings.leakage:
        return "a column may leak the label"
    if findings.halving_costs is None or point_count < _FITTED_POINT_COUNT:
        return f"there are too few labels to measure {_FITTED_POINT_COUNT} points of the curve"
    if score.low <= findings.chance_accuracy:
        return "the model is not clearly better than chance"
    if findings.recommended.capped:
        return "the model was trained on a sample of the rows (see all_rows in the config)"
    if findings.halving_costs.high < 0:
        return "the model scored higher with half of the labels"
    return ""


def _extrapolate_score(
    curve: Sequence[StudyCurvePoint], halving_difference: Estimate, score: float, multiple: int
) -> float:
    """Return `score` plus the gain of a power law, fitted to the last points of `curve`."""
    points = curve[-_FITTED_POINT_COUNT:]
    decay = (np.array([point.rows for point in points]) / points[-1].rows) ** _EXPONENT
    reducible_error = -np.polyfit(decay, [point.score.value for point in points], 1)[0]
    # The summary's verdict on more labels rests on `halving_difference`, so stay in its interval.
    bounds = np.array([halving_difference.low, halving_difference.high]) / (decay[-2] - 1)
    reducible_error = np.clip(np.clip(reducible_error, *bounds), 0, 1 - score)
    return float(score + reducible_error * (1 - multiple**_EXPONENT))


def _project_interval_width(score: Estimate, value: float, multiple: int) -> float:
    """Return the width of Wilson's interval at `value`, for `multiple` times the sample size."""
    # Either bound of Wilson's interval gives z ** 2 / n. The one nearer to 0.5 is never 0 or 1.
    bound = score.low if score.value > 0.5 else score.high
    shrinkage = (score.value - bound) ** 2 / (bound * (1 - bound)) / multiple
    return 2 * math.sqrt(shrinkage * value * (1 - value) + shrinkage**2 / 4) / (1 + shrinkage)
