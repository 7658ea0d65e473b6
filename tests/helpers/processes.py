"""Run shell scripts and wait for subprocesses."""

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.helpers.paths import SOURCE_DIRECTORY

QUICK_STUDY_ARGUMENTS = "-- --config 'rivals=[lda]' 'cross_validation={rounds: 1}'"


def run_shell(script, directory):
    """Run `script` in Bash in `directory`, require success, and return stdout plus stderr."""
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(SOURCE_DIRECTORY),
    }
    process = subprocess.run(
        ["bash", "-ec", script], cwd=directory, env=os.environ | environment, capture_output=True
    )
    assert process.returncode == 0, process.stderr.decode()
    return (process.stdout + process.stderr).decode()


def wait_until(condition, process):
    """Poll until `condition()` is true or `process` exits. Fail after 120 s."""
    deadline = time.monotonic() + 120
    while not condition() and process.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.005)
