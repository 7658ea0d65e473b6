"""Format names and numbers for the figures, the report and the terminal."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from luroth.evaluation.intervals import Estimate

MINUS = "\N{MINUS SIGN}"


def classify_interval(low: float, high: float) -> str:
    """Return "ahead" above zero, "behind" below it, "unclear" across it, or "untested" if NaN."""
    if math.isnan(low):
        return "untested"
    return "ahead" if low > 0 else "behind" if high < 0 else "unclear"


def select_outcome_phrase(low: float, high: float, **phrases: str) -> str:
    """Return the phrase for `classify_interval(low, high)`: `ahead`, `behind` or `unclear`."""
    return phrases.get(classify_interval(low, high), "cannot be judged from one seed")


def format_comparison_verdict(baseline: str, low: float, high: float) -> str:
    """Return a phrase such as "beats BASELINE", from the interval of the score difference."""
    unclear = f"is not clearly different from {baseline}"
    return select_outcome_phrase(
        low, high, ahead=f"beats {baseline}", behind=f"loses to {baseline}", unclear=unclear
    )


def format_grouped_verdicts(verdicts: Iterable[tuple[str, str]]) -> str:
    """Join pairs of a verdict and the condition in which it holds, grouped by verdict."""
    conditions: dict[str, list[str]] = {}
    for verdict, condition in verdicts:
        conditions.setdefault(verdict, []).append(condition)
    return "; it ".join(f"{verdict} {format_list(group)}" for verdict, group in conditions.items())


def format_percent(fraction: float) -> str:
    return f"{fraction:.1%}"


def format_percentage_points(difference: float) -> str:
    """Return signed percentage points. A value near zero keeps one significant digit."""
    if abs(difference) < 5e-7:
        return "0.0"
    text = f"{100 * difference:+.1f}" if abs(difference) >= 5e-4 else f"{100 * difference:+.1g}"
    return text.replace("-", MINUS)


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2f}"


def format_number(value: float) -> str:
    """Round to two decimals. NaN is "none", and adding 0 turns -0.0 into 0.0."""
    return "none" if math.isnan(value) else f"{round(value, 2) + 0:g}".replace("-", MINUS)


def format_absolute_difference(difference: float) -> str:
    return f"{format_percentage_points(abs(difference)).lstrip('+')} points"


def format_interval(
    low: float, high: float, formatter: Callable[[float], str] = format_percentage_points
) -> str:
    """Return "LOW to HIGH". A NaN bound is one that could not be estimated."""
    if math.isnan(low):
        return "no interval" if math.isnan(high) else f"at most {formatter(high)}, no lower bound"
    if math.isnan(high):
        return f"at least {formatter(low)}, no upper bound"
    return f"{formatter(low)} to {formatter(high)}"


def format_score_interval(score: "Estimate") -> str:
    """Return the interval of `score` with one percent sign, such as "80.1 to 90.2%"."""
    return f"{format_interval(score.low, score.high, _format_percentage)}%"


def format_difference(difference: "Estimate") -> str:
    """Return `difference` in ASCII, such as "1.0 points (95% interval -0.5 to 2.5)"."""
    bounds = format_interval(difference.low, difference.high, _format_percentage)
    return f"{_format_percentage(difference.value)} points (95% interval {bounds})"


def _format_percentage(fraction: float) -> str:
    return f"{100 * fraction:z.1f}"


def format_difference_with_interval(difference: float, low: float, high: float) -> str:
    return f"{format_percentage_points(difference)} points, {format_interval(low, high)}"


def format_estimate(
    value: float,
    low: float,
    high: float,
    formatter: Callable[[float], str] = format_percentage_points,
) -> str:
    """Return "VALUE (LOW to HIGH)", or only the value if both bounds are NaN."""
    if math.isnan(low) and math.isnan(high):
        return formatter(value)
    return f"{formatter(value)} ({format_interval(low, high, formatter)})"


def format_measurement(value: float, unit: str) -> str:
    """Format a claim's value. `unit` is "fraction", "difference" or a noun."""
    if unit == "fraction":
        return format_percent(value)
    return (
        f"{format_percentage_points(value)} points"
        if unit == "difference"
        else f"{value:,g} {unit}"
    )


def format_count(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_list(items: Iterable[object], conjunction: str = "and") -> str:
    *leading_items, last_item = [str(item) for item in items] or [""]
    return f"{', '.join(leading_items)} {conjunction} {last_item}" if leading_items else last_item


def format_range(values: Iterable[float]) -> str:
    """Return "MIN to MAX", or a single number if they are equal."""
    distinct = sorted(set(values))
    bounds = dict.fromkeys([distinct[0], distinct[-1]])
    return " to ".join(f"{bound:,g}" for bound in bounds)


def format_consecutive_ranges(selected_values: Iterable[int], all_values: Sequence[int]) -> str:
    """Return text such as "5 to 8 and 21", merging values that are adjacent in `all_values`."""
    selected = set(selected_values)
    return format_list(
        format_range(run)
        for is_selected, run in groupby(all_values, selected.__contains__)
        if is_selected
    )


def to_sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]
