"""The config section `suite`, and the datasets that it selects."""

from typing import Annotated

from pydantic import Field

from luroth.config.base import ConfigSection
from luroth.config.schema import PositiveCount, SeedCount, WorkflowConfig
from luroth.config.values import GridAxis, Nullable, SortedList, UniqueList
from luroth.experiments.suite.analysis_plans import PLAN_BY_PART
from luroth.experiments.suite.catalogue import CatalogueEntry, load_catalogue
from luroth.experiments.suite.metadata import SuitePart

# Every class has at least 30 rows, so this leaves at least 10 to test on.
MAX_SAMPLES_PER_CLASS = 20


class SuiteConfig(ConfigSection):
    parts: Annotated[UniqueList[SuitePart], Field(min_length=1)]
    tables: Nullable[UniqueList[str]]
    counts: Nullable[GridAxis[Annotated[int, Field(ge=2, le=MAX_SAMPLES_PER_CLASS)]]]
    seeds: SeedCount
    test_per_class: PositiveCount
    rivals: UniqueList[str]
    variant_parts: UniqueList[SuitePart]
    epsilon: SortedList[Annotated[float, Field(ge=0.001, le=0.4)]]
    epsilon_seeds: SeedCount

    def select_datasets(self) -> list[CatalogueEntry]:
        """Return the datasets in `parts`, restricted to `tables` if it is set."""
        return [
            entry
            for entry in load_catalogue().values()
            if entry.part in self.parts and (not self.tables or entry.name in self.tables)
        ]

    def list_selected_parts(self) -> list[SuitePart]:
        """Return the parts that have a selected dataset, in ascending order of precedence."""
        parts = {entry.part for entry in self.select_datasets()}
        return sorted(parts, key=list(PLAN_BY_PART).index)


def get_suite_config(config: WorkflowConfig) -> SuiteConfig:
    return config.get_section("suite", SuiteConfig)
