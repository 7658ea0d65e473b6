"""Terminal messages for a killed job, Ctrl-C and a failed redirect."""

import logging
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from luroth.datasets.download import FetchError, download_url
from luroth.pipeline.interrupt import INTERRUPT_MESSAGE
from tests.helpers.log_events import emit_log_record, make_log_handler
from tests.helpers.paths import SOURCE_DIRECTORY
from tests.helpers.processes import wait_until
from tests.helpers.projects import Project

KILL_LINE = "JOB 7 ON node CANCELLED AT 2027-01-08T02:00:00 DUE TO TIME LIMIT"


def test_executor_message_shown(capsys):
    cause = "SLURM-job '7' failed, SLURM status is: 'OUT_OF_MEMORY'."
    fields = {"jobid": 1, "rule_name": "refit", "log": ["refit.log"], "indent": False}
    message = f"{cause}For further error details see the cluster/cloud log."
    emit_log_record(
        make_log_handler(),
        level=logging.ERROR,
        event=LogEvent.JOB_ERROR,
        rule_msg=message,
        **fields,
    )
    assert capsys.readouterr().err == f"A job of rule refit failed. See refit.log\n  {cause}\n"


def test_group_kill_reason_shown(capsys, tmp_path):
    (log := tmp_path / "7.log").write_text(f"Starting.\nslurmstepd: error: *** {KILL_LINE} ***\n")
    job = {"jobid": 1, "rule_name": "search", "log": ["a.log"], "indent": True, "rule_msg": None}
    group = {"job_error_info": [job], "aux_logs": [str(log)], "external_jobid": "7"}
    emit_log_record(
        display := make_log_handler(), level=logging.ERROR, event=LogEvent.GROUP_ERROR, **group
    )
    emit_log_record(display, level=logging.ERROR, event=LogEvent.JOB_ERROR, **job)
    assert capsys.readouterr().err.splitlines() == [
        f"A group of jobs of rule search (cluster job 7) failed. See {log}",
        f"  SLURM: {KILL_LINE}",
    ]


@pytest.mark.parametrize(("is_interrupted", "expected_count"), [(True, 0), (False, 1)])
def test_job_failure_logged_before_signal(is_interrupted, expected_count):
    """A worker thread logs a killed job, and only then does the main thread handle SIGINT."""
    script = f"""
import logging, signal, threading
from luroth.pipeline import interrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
interrupt.SIGNAL_TIMEOUT_SECONDS = {60 if is_interrupted else 0}
interrupt.install_interrupt_handler()
logger = logging.getLogger("snakemake.logging")
worker = threading.Thread(target=logger.error, args=["Error in rule"])
worker.start()
worker.join(0.05)
if {is_interrupted}:
    signal.raise_signal(signal.SIGINT)
"""
    environment = os.environ | {"PYTHONPATH": str(SOURCE_DIRECTORY)}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.stderr.count("Error in rule") == expected_count
    assert (INTERRUPT_MESSAGE in result.stderr) == is_interrupted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "trigger"),
    [("luroth", ".snakemake/log/*"), ("luroth", "**/read.log"), ("snakemake", "**/read.log")],
)
def test_interrupt_message(tmp_path, program, trigger):
    """Ctrl-C is sent as soon as a file matches the glob `trigger`."""
    command = Project(tmp_path).build_command("--quiet", "host", "--logger", "luroth")
    if program == "luroth":
        command[2:] = ["luroth", "reproduce", "--out", "out", "--", "--configfile", "overlay.yaml"]
    process = subprocess.Popen(
        command,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(SOURCE_DIRECTORY)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: any(tmp_path.rglob(trigger)), process)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate(timeout=120)[0]
    assert process.returncode != 0
    assert output.splitlines()[-1] == INTERRUPT_MESSAGE and output.count(INTERRUPT_MESSAGE) == 1
    assert not any(word in output for word in ("Error", "Traceback", "failed")), output


@pytest.mark.parametrize(
    ("location", "expected"),
    [("/again", "a redirect loop, stopped after 30"), ("ftp://127.0.0.1/a", "redirected to an")],
)
def test_redirect_failure(tmp_path, monkeypatch, location, expected):
    class RedirectHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", location)
            self.end_headers()

    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), RedirectHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(FetchError, match=expected):
            download_url(f"http://127.0.0.1:{server.server_port}/", tmp_path / "file", None)
        server.shutdown()
