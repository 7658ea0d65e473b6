"""The benchmark's report section, whose subjects are the user's classifiers and maps."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from luroth.experiments.benchmark.figures import BenchmarkFigureBuilder
from luroth.experiments.benchmark.metadata import BenchmarkMetadata
from luroth.experiments.benchmark.methods_text import build_texts
from luroth.experiments.benchmark.part_results import PART_ORDER, BenchmarkPart
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.sections import ReportSection
from luroth.reporting.charts.specs import AnyFigureSpec
from luroth.reporting.formatting import format_count, format_list

MAX_SUMMARY_FAILURE_COUNT = 3  # per method, in the terminal


class BenchmarkSection(ReportSection[BenchmarkMetadata]):
    metadata_type = BenchmarkMetadata
    template = Path(__file__).with_name("section.html")

    def __init__(self, result_tables: ResultTables, name: str) -> None:
        super().__init__(result_tables, name)
        titles = format_list(result_tables.methods[name].title for name in self.metadata.subjects)
        self.heading = f"Few-shot benchmark of {titles or 'the built-in methods'}"

    @cached_property
    def parts(self) -> list[BenchmarkPart]:
        parts = (BenchmarkPart(self.result_tables, self.metadata, name) for name in PART_ORDER)
        return [part for part in parts if part.dataset_names]

    @cached_property
    def failures(self) -> dict[str, list[Any]]:
        """The rows of benchmark_failures.csv, by model."""
        failures: dict[str, list[Any]] = {}
        for row in self.result_tables.select_records("benchmark_failures"):
            failures.setdefault(row.model, []).append(row)
        return failures

    def describe_failures(self, model: str) -> str:
        dataset_count = sum(len(part.dataset_names) for part in self.parts)
        return (
            f"{self.result_tables.methods[model].title} failed on {len(self.failures[model])} of "
            f"{format_count(dataset_count, 'dataset')}"
        )

    def describe_units(self) -> str:
        text = f"Results at {self.parts[0].samples_per_class} training rows per class."
        if self.metadata.subjects:
            has_intervals = any(len(part.dataset_names) > 1 for part in self.parts)
            text += (
                " Differences are in points of balanced accuracy"
                f"{', with 95% intervals' * has_intervals}; won and lost count datasets."
            )
        if any(subject.kind == "map" for subject in self.metadata.subjects.values()):
            text += " A map takes the place of the skew-tent map in GLS."
        return text

    def format_advice(self) -> str:
        """Advise on overfitting, if a subject ran on a part that is meant for testing."""
        is_tested = any(part.name in ("replication", "confirm") for part in self.parts)
        return (
            "Develop on the explore part alone: a method that was tuned on the other parts gets "
            "an optimistic score there."
        ) * (is_tested and bool(self.metadata.subjects))

    def format_conclusions(self) -> Iterator[str]:
        for model, rows in self.failures.items():
            yield f"{self.describe_failures(model)}:"
            for row in rows[:MAX_SUMMARY_FAILURE_COUNT]:
                yield f"- {row.table}: {row.message} (traceback: results/{row.log})"
            if (remaining_count := len(rows) - MAX_SUMMARY_FAILURE_COUNT) > 0:
                yield f"- and {remaining_count} more, in results/tables/benchmark_failures.csv"
        yield self.describe_units()
        for part in self.parts:
            yield part.format_heading()
            yield from (f"- {title}: {text}" for title, text in part.format_subject_results())
        yield from filter(None, [self.format_advice()])

    def build_figures(self) -> Iterator[AnyFigureSpec]:
        yield from BenchmarkFigureBuilder(self.parts).build_figures()
        yield from build_texts(self.parts)


SECTIONS = {"benchmark": BenchmarkSection}
