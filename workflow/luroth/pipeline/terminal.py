"""Print summaries and errors to the terminal when a run ends."""

import atexit
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from luroth.utils.errors import LurothError

# Printed in place of summary.txt where a workflow writes it. It may hold absolute paths.
UNREDACTED_SUMMARY = "work/summary.txt"
_START_TIME = time.time()


@contextmanager
def handle_user_errors() -> Iterator[None]:
    """Print a user error and exit. Snakemake would add a traceback to any exception."""
    try:
        yield
    except (LurothError, OSError) as error:
        sys.stdout.flush()
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)


def print_summaries_at_exit(outputs: Iterable[str]) -> None:
    """Print the summary of each report in `outputs`, and warn that any other may be outdated."""
    paths = set(map(Path, outputs))
    requested_directories = {path.parent for path in paths if path.name == "report.html"}
    report_paths = (
        *Path("results").glob("report.html"),
        *sorted(Path("results").glob("*/report.html")),
    )
    lines = [
        f"{report_path} was not requested, and may be out of date. The target "
        f"{'report' if len(report_path.parts) == 2 else report_path.parent.name} updates it."
        for report_path in report_paths
        if report_path.parent not in requested_directories
    ]
    for directory in sorted(requested_directories):
        unredacted_path = directory / UNREDACTED_SUMMARY
        summary_path = (
            unredacted_path
            if unredacted_path in paths and unredacted_path.exists()
            else directory / "summary.txt"
        )
        summary = summary_path.read_text(encoding="utf-8")
        lines.append(f"\n{summary}\nReport: {(directory / 'report.html').resolve()}")
    _print_at_exit(lines)


def print_job_errors_at_exit(logs: Iterable[str]) -> None:
    """Print the distinct errors that this run's jobs logged, locally or on a cluster."""
    recent_logs = (
        log for log in map(Path, logs) if log.exists() and log.stat().st_mtime >= _START_TIME
    )
    texts = ("\n" + log.read_text(encoding="utf-8", errors="replace") for log in recent_logs)
    errors = (text[text.index("\nError: ") :].rstrip() for text in texts if "\nError: " in text)
    _print_at_exit(list(dict.fromkeys(errors)))


def _print_at_exit(lines: list[str]) -> None:
    """Defer `lines` until exit, because Snakemake prints more output after its hooks."""
    if lines:
        atexit.register(print, "\n".join(lines), file=sys.stderr)
