"""Measure the CPU and wall time of a call, and format comparisons as Markdown rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

T = TypeVar("T")

COMPARISON_HEADER = (
    "| workload | reference | reference CPU s | Luroth CPU s | ratio, CPU | ratio, wall | notes |\n"
    "|---|---|--:|--:|--:|--:|---|"
)


@dataclass(frozen=True)
class Timing:
    cpu: float
    wall: float

    def __mul__(self, factor: float) -> "Timing":
        return Timing(self.cpu * factor, self.wall * factor)


def time_call(function: Callable[[], T], min_seconds: float = 1.0) -> tuple[T, Timing]:
    """Return the result and the median time of at least 3 calls, over at least `min_seconds`."""
    wall_times: list[float] = []
    cpu_start, deadline = time.process_time(), time.perf_counter() + min_seconds
    while len(wall_times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        result = function()
        wall_times.append(time.perf_counter() - start)
    # The CPU clock is too coarse for one short call, so it measures only the utilisation.
    cpu_utilisation = (time.process_time() - cpu_start) / sum(wall_times)
    return result, Timing(median(wall_times) * cpu_utilisation, median(wall_times))


def require_match(is_match: object, workload: str) -> None:
    if not is_match:
        raise SystemExit(f"{workload}: Luroth's result differs from the reference's.")


def format_comparison(
    workload: str, reference: str, reference_time: Timing, luroth_time: Timing, notes: str = ""
) -> str:
    """Return a Markdown row for COMPARISON_HEADER. A ratio above 1 means that Luroth is faster."""
    ratios = (
        f"{ratio:,.{0 if ratio >= 10 else 2}f}x"
        for ratio in (reference_time.cpu / luroth_time.cpu, reference_time.wall / luroth_time.wall)
    )
    seconds = (
        f"{cpu:,.0f}" if cpu >= 100 else f"{cpu:.3g}"
        for cpu in (reference_time.cpu, luroth_time.cpu)
    )
    return f"| {' | '.join([workload, reference, *seconds, *ratios, notes])} |"
