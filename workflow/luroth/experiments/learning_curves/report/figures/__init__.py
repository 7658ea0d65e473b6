"""The report's charts and tables. Each module in FIGURE_MODULES defines `build_figures(study)`."""

from itertools import chain
from pathlib import Path

from luroth.experiments.learning_curves.report.figures import (
    claims,
    confusion,
    curves,
    neuron,
    overview,
    samples_needed,
    search,
    softmax,
    tuning,
)
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.sections import load_report_sections
from luroth.reporting.charts.files import write_figures

FIGURE_MODULES = (
    overview,
    neuron,
    curves,
    samples_needed,
    confusion,
    tuning,
    search,
    claims,
    softmax,
)


def run(*, tables: Path, figures: Path, processes: int = 1) -> None:
    result_tables = ResultTables(tables)
    module_figures = [module.build_figures(result_tables) for module in FIGURE_MODULES]
    section_figures = [section.build_figures() for section in load_report_sections(result_tables)]
    write_figures(chain(*module_figures, *section_figures), figures, processes)
