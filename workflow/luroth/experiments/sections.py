"""An experiment's report section: `section.py` and `section.html` in its package.

`section.py` has a dict SECTIONS, which maps keys of study.json's `extras` to ReportSection
subclasses. The template receives an instance as `section`, and defines a macro for each chapter
that it adds to, such as `why` or `further`. A macro `introduction` replaces the text about GLS
at the top of the page, when the experiment is the only one that ran.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Generic, TypeVar

from luroth.experiments.metadata import ExperimentMetadata
from luroth.experiments.result_tables import ResultTables
from luroth.reporting.charts.specs import AnyFigureSpec

EXPERIMENTS_DIRECTORY = Path(__file__).parent
MetadataT = TypeVar("MetadataT", bound=ExperimentMetadata)


class ReportSection(ABC, Generic[MetadataT]):
    heading: str
    metadata_type: type[MetadataT]
    template: Path  # named in section.py, so that the code digest includes it
    is_primary = False  # whether its macros supply the report's header and main conclusion

    def __init__(self, result_tables: ResultTables, name: str) -> None:
        self.result_tables, self.name = result_tables, name
        self.metadata = self.metadata_type.model_validate(
            result_tables.metadata.extras[name].model_dump()
        )

    @abstractmethod
    def format_conclusions(self) -> Iterator[str]:
        """Yield the experiment's conclusions, as sentences derived from its tables."""

    @abstractmethod
    def build_figures(self) -> Iterator[AnyFigureSpec]:
        """Yield the charts and tables, which the template refers to by name."""


def load_report_sections(result_tables: ResultTables) -> list[ReportSection[ExperimentMetadata]]:
    packages = [path.parent.name for path in EXPERIMENTS_DIRECTORY.glob("*/section.py")]
    sections = {
        name: section_class(result_tables, name)
        for package in packages
        for name, section_class in import_module(
            f"luroth.experiments.{package}.section"
        ).SECTIONS.items()
        if name in result_tables.metadata.extras
    }
    return [sections[name] for name in result_tables.metadata.extras]
