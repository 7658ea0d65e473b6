"""First-run CPU time of this checkout, as a ratio to that of another checkout of Luroth."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.references import ROOT

HEADER = "| work | baseline CPU s | CPU s | ratio |\n|---|--:|--:|--:|"


def compare_checkouts(baseline: Path, overlays: tuple[Path, ...]) -> Iterator[str]:
    """Yield a row for a small study, the default run, and each of `overlays`."""
    offline = ("--", "--cores=2", "--config", "offline=true")
    commands: dict[str, tuple[str | Path, ...]] = {
        "a small study": ("study", ROOT / "docs/examples/seedlings.csv"),
        "the default run": ("reproduce", *offline),
    } | {path.name: ("reproduce", *offline, "--configfile", path.resolve()) for path in overlays}
    for title, arguments in commands.items():
        before, after = (_measure_cpu_seconds(root, *arguments) for root in (baseline, ROOT))
        yield f"| {title} | {before:.0f} | {after:.0f} | {after / before:.2f} |"


def _measure_cpu_seconds(checkout: Path, command: str | Path, *arguments: str | Path) -> float:
    """Run `luroth command` from `checkout`, with no compiled kernel and no earlier result."""
    with TemporaryDirectory() as directory:
        environment = {"PYTHONPATH": str(checkout.resolve() / "workflow")}
        environment["NUMBA_CACHE_DIR"] = f"{directory}/kernels"
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [sys.executable, "-m", "luroth", command, "--out", "out", *arguments],
            cwd=directory,
            env=os.environ | environment,
            capture_output=True,
            check=True,
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
