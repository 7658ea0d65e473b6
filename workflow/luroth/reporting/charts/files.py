"""Write figures to a directory: a chart as PDF, PNG and CSV, and a table as LaTeX."""

import os
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import parent_process
from pathlib import Path
from threading import Thread

import pandas as pd

from luroth.pipeline.manifest import replace_directory_files
from luroth.reporting.charts import static
from luroth.reporting.charts.latex import format_latex_table
from luroth.reporting.charts.specs import (
    FIGURE_LIST_ADAPTER,
    INDEX_FILENAME,
    AnyFigureSpec,
    Chart,
    TableSpec,
    TextSpec,
)
from luroth.utils.files import write_text
from luroth.utils.spreadsheet import escape_csv_formula


def write_figures(
    specs: Iterable[AnyFigureSpec], output_directory: Path, processes: int = 1
) -> None:
    """Write the files of `specs`, and the index from which the report is rendered."""
    with replace_directory_files(output_directory / INDEX_FILENAME) as temporary_directory:
        specs = list(specs)
        write_figure = partial(_write_figure, temporary_directory)
        if processes == 1:
            list(map(write_figure, specs))
        else:
            with ProcessPoolExecutor(processes, initializer=_start_parent_watchdog) as pool:
                list(pool.map(write_figure, specs))
        write_text(
            temporary_directory / INDEX_FILENAME, FIGURE_LIST_ADAPTER.dump_json(specs).decode()
        )


def _start_parent_watchdog() -> None:
    """Exit this worker when its parent is killed. It would otherwise block indefinitely."""

    def wait_for_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=wait_for_parent, daemon=True).start()


def _write_figure(output_directory: Path, spec: AnyFigureSpec) -> None:
    if isinstance(spec, TableSpec):
        write_text(output_directory / f"{spec.name}.tex", format_latex_table(spec))
    elif isinstance(spec, TextSpec):
        write_text(output_directory / f"{spec.name}{spec.suffix}", spec.text + "\n")
    elif isinstance(spec, Chart):
        with static.use_style():
            static.save_chart(spec, output_directory)
        write_text(output_directory / f"{spec.name}.csv", _format_csv(spec.to_frame()))


def _format_csv(frame: pd.DataFrame) -> str:
    escaped = frame.map(lambda cell: escape_csv_formula(cell) if isinstance(cell, str) else cell)
    return escaped.rename(columns=escape_csv_formula).to_csv(
        index=False, float_format="%.12g", lineterminator="\n"
    )
