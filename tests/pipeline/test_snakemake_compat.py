"""The behaviour of Snakemake that `DigestedParam` and `untrack_param` rely on."""

import subprocess
import sys

import pytest

from luroth.pipeline.snakemake_compat import DigestedParam
from tests.helpers.paths import SOURCE_DIRECTORY

SNAKEFILE = f"""
import sys

sys.path.insert(0, {str(SOURCE_DIRECTORY)!r})
from luroth.pipeline.snakemake_compat import DigestedParam, untrack_param

rule write:
    output:
        "value.txt",
    params:
        value=lambda wildcards: DigestedParam("it's " * 10_000 + config["suffix"]),
        mirror=untrack_param(config["mirror"]),
    shell:
        "cat > {{output}} <<< {{params.value:q}}"
"""


def test_short_param_recorded_verbatim():
    assert repr(DigestedParam("[1,2]")) == repr("[1,2]")


@pytest.mark.slow
def test_long_param_recorded_as_digest(tmp_path):
    def run_snakemake(*options, suffix="a", mirror="a"):
        config = ["--config", f"suffix={suffix}", f"mirror={mirror}"]
        command = [sys.executable, "-m", "snakemake", "--cores", "1", *options, *config]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
        return process.stdout + process.stderr

    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    run_snakemake()
    assert (tmp_path / "value.txt").read_text() == "it's " * 10_000 + "a\n"
    assert "Nothing to be done" in run_snakemake("--dry-run", mirror="b")
    (reason,) = (
        line for line in run_snakemake("--dry-run", suffix="b").splitlines() if "reason:" in line
    )
    assert "Params have changed" in reason and len(reason) < 300
