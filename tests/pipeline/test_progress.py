"""The logger plugin's progress display, driven by Snakemake's log events."""

import logging

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from tests.helpers.log_events import emit_log_record, make_log_handler


def simulate_run(log_handler, job_count=100):
    """Emit the log events of a Snakemake run of `job_count` jobs, then close `log_handler`."""
    emit_log_record(log_handler, "Building DAG of jobs...")
    emit_log_record(log_handler, event=LogEvent.RUN_INFO, stats={"total": job_count})
    for job_id in range(job_count):
        emit_log_record(log_handler, "Select jobs to execute...")
        emit_log_record(
            log_handler,
            event=LogEvent.JOB_INFO,
            jobid=job_id,
            rule_name="search",
            wildcards={"dataset": "iris"},
        )
        emit_log_record(log_handler, event=LogEvent.JOB_FINISHED, job_id=job_id)
        emit_log_record(log_handler, event=LogEvent.PROGRESS, done=job_id + 1, total=job_count)
    log_handler.close()


def test_non_tty_prints_five_lines(capsys):
    simulate_run(make_log_handler())
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "0 of 100 jobs: search iris"
    assert [line.split()[0] for line in lines] == ["0", "20", "40", "60", "80"]
    assert lines[-1].endswith("s left")


def test_tty_updates_single_line(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    simulate_run(make_log_handler(), job_count=4)
    output = capsys.readouterr().err
    assert "\n" not in output
    assert f"[{'#' * 12}{'-' * 12}] 2 of 4 jobs, about 5 s left  search iris" in output


def test_warnings_and_listings_are_printed(capsys):
    log_handler = make_log_handler()
    emit_log_record(log_handler, "the disk is slow", logging.WARNING)
    emit_log_record(log_handler, "rule one")
    log_handler.close()
    assert capsys.readouterr().err == "the disk is slow\nrule one\n"


@pytest.mark.parametrize(
    "options", [{"verbose": True}, {"printshellcmds": True}, {"dryrun": True}, {"quiet": None}]
)
def test_verbosity_options_disable_progress(options, capsys):
    simulate_run(log_handler := make_log_handler(**options))
    assert not log_handler.writes_to_stream
    assert not capsys.readouterr().err
