"""Show a progress line instead of Snakemake's job log, which is still written to its file.

Snakemake finds a logger plugin by this package's name. `make` and the `luroth` command enable it
with `--quiet host --logger luroth`. It must not import `luroth`: see pipeline/snakemake_compat.py.
"""

import logging
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

BAR_WIDTH = 24
# The number of progress lines per run if stderr is not a terminal.
NON_TTY_LINE_COUNT = 5
_CLEAR_LINE = "\r\x1b[K"
# What SLURM writes in a job's log when it kills the job.
_SLURM_KILL_PATTERN = re.compile(
    r"\*\*\* JOB .* \*\*\*|Detected \d+ oom.kill.*|Exceeded .* limit.*"
)


def _format_failure(subject: str, executor_message: str | None, logs: list[str]) -> str:
    """Return a message that `subject` failed, with its log paths and the known causes.

    Snakemake drops `executor_message` for a group, so the cause is also read from `logs`.
    """
    causes = [(executor_message or "").partition("For further error details")[0].strip()]
    paths = list(map(str, logs))
    for path in paths:
        with suppress(OSError):
            text = Path(path).read_text(encoding="utf-8", errors="replace")
            causes += [f"SLURM: {line.strip('* ')}" for line in _SLURM_KILL_PATTERN.findall(text)]
    heading = f"{subject} failed." + (f" See {', '.join(paths)}" if paths else "")
    return "\n  ".join([heading, *filter(None, dict.fromkeys(causes))])


class LogHandler(LogHandlerBase):  # type: ignore[misc]
    writes_to_file = has_formatter = needs_rulegraph = False
    has_filter = True

    def __post_init__(self) -> None:
        self._start_time: float | None = None
        self._running_jobs: dict[int, str] = {}
        self._finished_job_count = self._total_job_count = self._progress_line_count = 0
        # Buffered until jobs start: if none does, as for --list-rules, `close` prints them.
        self._buffered_messages: list[str] = []

    @property
    def writes_to_stream(self) -> bool:
        """False if any option changes the verbosity, which restores Snakemake's own log."""
        settings = self.common_settings
        quiet = {str(quietness).lower().rpartition(".")[2] for quietness in settings.quiet or ()}
        return quiet == {"host"} and not (
            settings.verbose or settings.printshellcmds or settings.dryrun
        )

    def emit(self, record: Any) -> None:
        """Update the progress line from a Snakemake log record, and print warnings and errors."""
        if not self.writes_to_stream:
            return
        match getattr(record, "event", None):
            case LogEvent.RUN_INFO:
                self._start_time, self._buffered_messages = self._start_time or time.monotonic(), []
                self._total_job_count = getattr(record, "stats", {}).get(
                    "total", self._total_job_count
                )
            case LogEvent.JOB_INFO:
                wildcard_values = [*map(str, record.wildcards.values())][:3]
                self._running_jobs[record.jobid] = " ".join([record.rule_name, *wildcard_values])
                self._show_progress()
            case LogEvent.JOB_FINISHED:
                self._running_jobs.pop(record.job_id, None)
            case LogEvent.PROGRESS:
                self._finished_job_count, self._total_job_count = record.done, record.total
                self._show_progress()
            case LogEvent.JOB_ERROR:
                self._running_jobs.pop(record.jobid, None)
                # Each job of a failed group is reported too, indented.
                if not getattr(record, "indent", False):
                    job = f"A job of rule {record.rule_name}"
                    self._print_message(_format_failure(job, record.rule_msg, record.log))
            case LogEvent.GROUP_ERROR:
                rules = ", ".join(sorted({job["rule_name"] for job in record.job_error_info}))
                group = f"A group of jobs of rule {rules}"
                if job_id := getattr(record, "external_jobid", None):
                    group += f" (cluster job {job_id})"
                self._print_message(
                    _format_failure(group, getattr(record, "rule_msg", None), record.aux_logs)
                )
            case _ if record.levelno >= logging.WARNING or record.getMessage().startswith(
                "Complete log"
            ):
                # The job has already printed its error, so the shell's exit status is redundant.
                if "CalledProcessError" not in record.getMessage():
                    self._print_message(self.format(record))
            case None if self._start_time is None:
                self._buffered_messages.append(record.getMessage())

    def close(self) -> None:
        """Print the buffered messages, or only "Nothing to be done" if it is among them."""
        messages, self._buffered_messages = self._buffered_messages, []
        up_to_date_messages = [text for text in messages if text.startswith("Nothing to be done")]
        for text in up_to_date_messages or messages:
            self._print_message(text)
        super().close()

    def _show_progress(self) -> None:
        """Redraw the progress bar on a terminal; otherwise print an occasional status line."""
        fraction = self._finished_job_count / max(self._total_job_count, 1)
        latest_job = next(reversed(self._running_jobs.values()), "")
        status = f"{self._finished_job_count} of {self._total_job_count} jobs"
        status += self._format_remaining_time()
        if sys.stderr.isatty():
            bar = ("#" * round(BAR_WIDTH * fraction)).ljust(BAR_WIDTH, "-")
            line = f"[{bar}] {status}  {latest_job}"[: shutil.get_terminal_size().columns - 1]
            print(_CLEAR_LINE, line, sep="", end="\r", file=sys.stderr, flush=True)
        elif fraction * NON_TTY_LINE_COUNT >= self._progress_line_count and fraction < 1:
            self._progress_line_count = int(fraction * NON_TTY_LINE_COUNT) + 1
            self._print_message(f"{status}: {latest_job}" if latest_job else status)

    def _format_remaining_time(self) -> str:
        """Return "" until 20% of the jobs have finished, because the first are the fastest."""
        if (
            self._start_time is None
            or not self._total_job_count / 5 <= self._finished_job_count < self._total_job_count
        ):
            return ""
        seconds = (time.monotonic() - self._start_time) * (
            self._total_job_count / max(self._finished_job_count, 1) - 1
        )
        duration = (
            f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(5, 5 * round(seconds / 5))} s"
        )
        return f", about {duration} left"

    def _print_message(self, text: str) -> None:
        print(_CLEAR_LINE if sys.stderr.isatty() else "", text, sep="", file=sys.stderr, flush=True)
