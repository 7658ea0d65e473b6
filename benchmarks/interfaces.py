"""Command timings, including start-up. All commands run offline in a temporary directory."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.estimators import make_dataset
from benchmarks.references import ROOT

HEADER = "| command | wall s | CPU s | largest process, MiB | results, MB |\n|---|--:|--:|--:|--:|"
# A child inherits its parent's peak memory, so a small intermediate process runs the command.
_MEASURE_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 2**20 if sys.platform == "darwin" else 2**10
print(used.ru_utime + used.ru_stime, used.ru_maxrss / unit)
"""
_FIRST_FIT_SCRIPT = """
import os, sys
os.environ["NUMBA_CACHE_DIR"] = sys.argv[1]
from luroth import GLSClassifierCV
GLSClassifierCV().fit([[0, 1], [1, 3], [4, 1], [5, 0]], [0, 0, 1, 1])
"""


def _time_python(title: str, *arguments: str | Path, directory: Path | None = None) -> str:
    """Run Python with `arguments`, and return a Markdown row with the columns of HEADER.

    The last column is the size of the files under `directory`/results.
    """
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-c", _MEASURE_SCRIPT, sys.executable, *arguments],
        capture_output=True,
        text=True,
    )
    if process.returncode:
        raise SystemExit(f"{title} failed:\n{process.stderr}")
    cpu, peak_memory = map(float, process.stdout.split())
    wall = time.perf_counter() - start
    files = directory.glob("results/**/*") if directory else ()
    size = sum(file.stat().st_size for file in files if file.is_file()) / 1e6
    size_text = f"{size:,.0f}" if size else ""
    return f"| {title} | {wall:.1f} | {cpu:.1f} | {peak_memory:,.0f} | {size_text} |"


def _time_luroth(title: str, *arguments: str | Path, directory: Path | None = None) -> str:
    return _time_python(title, "-m", "luroth", *arguments, directory=directory)


def _time_snakemake(
    title: str, directory: Path, *options: str | Path, cores: int = 2, config: tuple[str, ...] = ()
) -> str:
    """Run the workflow offline and return its timing row. `config` has KEY=VALUE overrides."""
    path_options = ("-s", ROOT / "Snakefile", "-d", directory)
    return _time_python(
        title,
        "-m",
        "snakemake",
        *path_options,
        *options,
        f"--cores={cores}",
        "--config",
        "offline=true",
        *config,
        directory=directory,
    )


def _write_dataset(
    directory: Path, row_count: int, column_count: int, class_count: int = 3
) -> Path:
    values, labels = make_dataset(row_count, column_count, class_count)
    path = directory / f"{row_count}-{column_count}-{class_count}.csv"
    pd.DataFrame(values.round(4)).add_prefix("x").assign(kind=labels).to_csv(path, index=False)
    return path


def _time_study_command(
    directory: Path, row_count: int, column_count: int, class_count: int = 3
) -> str:
    """Run `luroth study` on a synthetic dataset of this shape, and return its timing row."""
    file = _write_dataset(directory, row_count, column_count, class_count)
    title = f"`luroth study`, {row_count:,} x {column_count:,}, {class_count} classes"
    output_directory = file.with_suffix("")
    return _time_luroth(
        title,
        "study",
        file,
        "--out",
        output_directory,
        "--",
        "--cores=2",
        directory=output_directory,
    )


def _time_benchmark_command(
    directory: Path, row_count: int, column_count: int, class_count: int
) -> str:
    """Benchmark naive Bayes on the suite and on a synthetic dataset, and return the timing row."""
    file = _write_dataset(directory, row_count, column_count, class_count)
    output_directory = directory / f"benchmark-{file.stem}"
    return _time_luroth(
        f"`luroth benchmark --data`, {row_count:,} x {column_count:,}",
        *("benchmark", "sklearn.naive_bayes:GaussianNB", "--data", file),
        *("--out", output_directory, "--", "--cores=2"),
        directory=output_directory,
    )


def time_presets() -> Iterator[str]:
    """Yield a timing row for each of the two large overlays."""
    for name in ("full", "suite-full"):
        with TemporaryDirectory() as directory:
            options = ("--configfile", ROOT / f"workflow/studies/{name}.yaml")
            yield _time_snakemake(f"the `{name}` overlay", Path(directory), *options)


def time_workflow() -> Iterator[str]:
    """Yield timing rows for Snakemake runs, after an unreported run that compiles the kernels."""
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        quick = ("--configfile", ROOT / "workflow/studies/quick.yaml")
        _time_snakemake("compiling", directory / "first", *quick, config=("rivals=[gls-ensemble]",))
        yield _time_snakemake("the `quick` overlay", directory / "quick", *quick)
        yield _time_snakemake("the default run", directory / "default")
        yield _time_snakemake("the same again, with nothing to do", directory / "default")
        yield _time_snakemake(
            "figures and report alone", directory / "default", "--forcerun", "figures"
        )
        yield _time_snakemake(
            "without the suite", directory / "three", config=("run=[mnist,iris,pima]",)
        )


def time_study() -> Iterator[str]:
    """Yield timing rows for `--help`, a first fit, `luroth study` and `luroth predict`."""
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        yield _time_luroth("`luroth --help`", "--help")
        yield _time_python(
            "the first fit after an install", "-c", _FIRST_FIT_SCRIPT, directory / "compiled"
        )
        _time_study_command(directory, 100, 4)  # compiles
        for row_count, column_count in ((150, 4), (60, 5000), (100_000, 100)):
            yield _time_study_command(directory, row_count, column_count)
        model = directory / "150-4-3/results/model.json"
        for row_count in (1, 1_000_000):
            yield _time_luroth(
                f"`luroth predict`, {row_count:,} x 4",
                "predict",
                model,
                _write_dataset(directory, row_count, 4),
            )


def time_scaling() -> Iterator[str]:
    """Time the commands with one input size at a time multiplied by ten."""
    with TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        for sizes in ((1000, 20, 3), (10_000, 20, 3), (1000, 200, 3), (1000, 20, 30)):
            yield _time_study_command(directory, *sizes)
        model = directory / "1000-20-3/results/model.json"
        for row_count in (100_000, 1_000_000):
            file = _write_dataset(directory, row_count, 20)
            yield _time_luroth(f"`luroth predict`, {row_count:,} x 20", "predict", model, file)
        for sizes in ((1000, 20, 3), (10_000, 20, 3), (1000, 200, 3)):
            yield _time_benchmark_command(directory, *sizes)
        pima = ("run=[pima]", "rivals=[]")
        for title, config in (
            ("Pima with no baselines", pima),
            ("the same, 10 x the parameter settings", (*pima, "search={q: {step: 0.001}}")),
            ("the same, 10 x the seeds", (*pima, "seeds={curves: 300}")),
        ):
            yield _time_snakemake(title, directory / title, config=config)
