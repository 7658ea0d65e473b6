"""The rows of the benchmark's result tables that belong to one part, and their summary."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from luroth.evaluation.intervals import compute_t_interval
from luroth.experiments.benchmark.metadata import USER_PART, BenchmarkMetadata
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.suite.analysis import PRIMARY_BASELINE, PRIMARY_SAMPLES_PER_CLASS
from luroth.reporting.formatting import format_count, format_estimate
from luroth.utils.sizes import find_nearest_size

PART_ORDER = ("replication", "confirm", "explore", USER_PART)
BASELINES_BY_KIND = {
    "classifier": (PRIMARY_BASELINE,),
    "map": ("gls", "gls-noise", "no-neuron-tuned"),
}


@dataclass(frozen=True)
class BenchmarkPart:
    result_tables: ResultTables
    metadata: BenchmarkMetadata
    name: str

    @property
    def samples_per_class(self) -> int:
        """The sample size of the summary, the ranks and the fit times."""
        return find_nearest_size(self.metadata.sample_sizes, PRIMARY_SAMPLES_PER_CLASS)

    @cached_property
    def dataset_names(self) -> list[str]:
        return list(self.result_tables.select_rows("benchmark_datasets", part=self.name)["table"])

    @property
    def title(self) -> str:
        return "Your data" if self.name == USER_PART else self.name.capitalize()

    @cached_property
    def mean_scores(self) -> dict[int, pd.DataFrame]:
        """By sample size, the means over seeds: datasets by models, with NaN for a failure."""
        scores = self.result_tables.select_rows("suite", part=self.name)
        return {
            samples_per_class: scores[scores["samples_per_class"] == samples_per_class]
            .pivot_table("balanced_accuracy", "table", "model", observed=True)
            .reindex(index=self.dataset_names, columns=self.metadata.models)
            for samples_per_class in self.metadata.sample_sizes
        }

    @cached_property
    def ranking(self) -> list[Any]:
        """The rows of suite_summary.csv at `samples_per_class`, in ascending mean rank."""
        rows = self.select_records("suite_summary", samples_per_class=self.samples_per_class)
        return sorted((row for row in rows if row.tables), key=lambda row: row.mean_rank)

    @property
    def best_builtin_row(self) -> Any:
        """The first row of `ranking` that is not a subject's, or None."""
        return next((row for row in self.ranking if row.model not in self.metadata.subjects), None)

    def compute_learning_curves(self) -> pd.DataFrame:
        """Return suite_summary.csv's accuracies, over the datasets that all its sizes share.

        A method can fail at one size alone, and a curve over changing datasets would mislead.
        """
        keys = [(row.model, row.samples_per_class) for row in self.select_records("suite_summary")]
        scores = pd.DataFrame(
            {(model, size): self.mean_scores[size][model] for model, size in keys}
        ).dropna()
        return pd.DataFrame(
            {"model": model, "samples_per_class": size, "tables": len(scores)}
            | compute_t_interval(scores[model, size].to_numpy()).to_columns("balanced_accuracy")
            for model, size in keys
            if len(scores)
        )

    def select_records(self, table: str, **filters: object) -> list[Any]:
        return self.result_tables.select_records(table, part=self.name, **filters)

    def select_comparisons(self, subject: str, **filters: object) -> list[Any]:
        """Return the comparisons of `subject` that have at least one dataset."""
        rows = self.select_records("suite_comparisons", model=subject, **filters)
        return [row for row in rows if pd.notna(row.difference)]

    def select_primary_comparisons(self, subject: str, **filters: object) -> list[Any]:
        """Return the comparisons of `subject` with the baselines of its kind."""
        return [
            row
            for baseline in BASELINES_BY_KIND[self.metadata.subjects[subject].kind]
            for row in self.select_comparisons(subject, rival=baseline, **filters)
        ]

    def count_paired_datasets(self, comparison: Any) -> int:
        """Return the number of datasets on which both methods of `comparison` finished."""
        scores = self.mean_scores[comparison.samples_per_class]
        return len(scores[[comparison.model, comparison.rival]].dropna())

    def describe_datasets(self, dataset_count: int) -> str:
        """Return a phrase such as "on 9 of 10 “explore” datasets"."""
        total_count = len(self.dataset_names)
        if self.name == USER_PART and total_count == 1:
            return "on your dataset"
        noun = "dataset" if self.name == USER_PART else f"“{self.name}” dataset"
        subset = f"{dataset_count} of " if dataset_count < total_count else ""
        owner = "your " if self.name == USER_PART else ""
        return f"on {subset}{owner}{format_count(total_count, noun)}"

    def format_heading(self) -> str:
        heading = f"{self.title}, {format_count(len(self.dataset_names), 'dataset')}."
        if not self.ranking:
            return f"{heading} No dataset has a score from every method, so there are no ranks."
        if best := self.best_builtin_row:
            title = self.result_tables.methods[best.model].title
            subset = self._format_subset(best.tables)
            heading += f" Best built-in method by mean rank: {title}{subset}."
        return heading

    def format_subject_results(self) -> Iterator[tuple[str, str]]:
        """Yield each subject's title, with its differences and rank. A map has one per line."""
        methods = self.result_tables.methods
        for subject in self.metadata.subjects:
            clauses = [
                f"{format_estimate(row.difference, row.ci_low, row.ci_high)} against "
                f"{methods[row.rival].phrase}, won {row.wins}, lost {row.losses}"
                f"{self._format_subset(self.count_paired_datasets(row))}"
                for row in self.select_primary_comparisons(
                    subject, samples_per_class=self.samples_per_class
                )
            ]
            for row in self.ranking:
                if row.model == subject:
                    better_count = sum(other.mean_rank < row.mean_rank for other in self.ranking)
                    clauses.append(
                        f"rank {better_count + 1} of {len(self.ranking)}"
                        f"{self._format_subset(row.tables)}"
                    )
            if clauses and all(row.model != subject for row in self.ranking):
                clauses.append("not ranked")
            # The rank shares a line with the last difference.
            for line in (*clauses[:-2], "; ".join(clauses[-2:]) or "no result"):
                yield methods[subject].title, f"{line}."

    def _format_subset(self, dataset_count: int) -> str:
        total_count = len(self.dataset_names)
        return f" (on {dataset_count} of {total_count} datasets)" * (dataset_count < total_count)
