"""The rows of the suite's result tables that belong to one part."""

from dataclasses import dataclass
from typing import Any

from luroth.experiments.result_tables import ResultTables
from luroth.experiments.suite.analysis import PRIMARY_SAMPLES_PER_CLASS, AnalysisPlan
from luroth.experiments.suite.analysis_plans import PLAN_BY_PART
from luroth.reporting.formatting import format_count

_PART_DESCRIPTIONS = {
    "explore": "that the ensemble was designed on",
    "confirm": "that the ensemble was not designed on",
    "replication": "that no GLS method had run on before the plan was fixed",
}


@dataclass(frozen=True)
class PartResults:
    result_tables: ResultTables
    name: str

    @property
    def plan(self) -> AnalysisPlan:
        return PLAN_BY_PART[self.name]

    @property
    def dataset_count(self) -> int:
        return len(self.result_tables.select_rows("suite_tables", part=self.name))

    @property
    def verdict_rows(self) -> list[Any]:
        """The rows of suite_answers.csv, in the order of the plan's questions."""
        return self.select_records("suite_answers")

    def describe_datasets(self) -> str:
        return f"{format_count(self.dataset_count, 'dataset')} {_PART_DESCRIPTIONS[self.name]}"

    def select_records(self, table: str, **filters: str) -> list[Any]:
        """Return this part's matching rows of `table`, at the primary sample size."""
        return self.result_tables.select_records(
            table, part=self.name, samples_per_class=PRIMARY_SAMPLES_PER_CLASS, **filters
        )
