"""Runs the workflow as a user would, on data small enough for many runs."""

import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
import yaml

from tests.helpers.paths import ROOT

CHECKOUT_PATHS = ["Snakefile", "config.yaml", "profiles", "workflow", "data/bundled"]
JOB_PATTERN = r"^ *(?:local)?(?:rule|checkpoint) (\w+):\n((?: +\w+: .*\n)+)"
JOB_NAME_WILDCARDS = ["dataset", "protocol", "method", "experiment", "case"]

MINIMAL_CONFIG = {
    "run": ["iris"],
    "protocols": ["holdout"],
    "offline": True,
    "seeds": {"search": 2, "curves": 2, "softmax": 1},
    "search": {"b": [0.25, 0.85], "q": [0.0, 0.08, 0.59]},
    "rivals": [],
    "tuning_cost": False,
    "softmax": {"steps": 5, "batch_size": 10},
    "datasets": {"iris": {"counts": [2, 5]}},
}


def skip_unless_available(available, reason):
    """Skip a test that this machine cannot run. CI installs everything, so there it fails."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def merge_configs(base, changes):
    """Return `base` updated recursively with `changes`, without modifying either."""
    return base | {
        key: merge_configs(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def copy_checkout(target):
    """Copy the repository files that a run needs to `target`, and return `target`."""
    for part in CHECKOUT_PATHS:
        (target / part).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, target / part)
    return target


def write_idx(path, array):
    """Write the uint8 `array` in MNIST's IDX format."""
    path.write_bytes(
        struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()
    )


def create_image_dataset_config(directory):
    """Write three classes of synthetic 4 x 4 images, and return their config as MNIST."""
    rng = np.random.default_rng(0)
    patterns = rng.integers(0, 160, (3, 4, 4))
    files = {}
    for prefix, row_count in (("", 60), ("test_", 30)):
        labels = np.arange(row_count, dtype=np.uint8) % 3
        images = (patterns[labels] + rng.integers(0, 96, (row_count, 4, 4))).astype(np.uint8)
        for role, array in ((f"{prefix}images", images), (f"{prefix}labels", labels)):
            write_idx(directory / f"{role}.idx", array)
            files[role] = {"path": f"{role}.idx", "sha256": None}
    mnist = {
        "files": files,
        "size": {"rows": 90, "features": 16, "classes": 3, "smallest_class": 20},
        "counts": [2, 5],
        "long_counts": [],
        "holdout": {"validation": 5, "search_at": [5]},
        "few_shot": {"search_at": [2]},
        "blog": {"test": 5, "search_at": [5]},
    }
    return {"datasets": {"mnist": mnist}}


def create_all_stages_config(directory):
    """Return a config with four search blocks, a custom map and baseline, and a saved model."""
    (directory / "my_map.py").write_text("def step(z, b):\n    return (z / b) % 1.0\n")
    (directory / "my_base.py").write_text("from sklearn.dummy import DummyClassifier as Base\n")
    (directory / "my_rival.py").write_text("from my_base import Base\nclass Rival(Base): pass\n")
    changes = {
        "run": ["iris", "mnist"],
        "model": "iris",
        "methods": {"mine": {"estimator": "my_rival:Rival"}},
        "rivals": ["mine"],
        "datasets": {
            "iris": {"search": {"job_seconds": 1e-6}},
            "mnist": {"search": {"map": "my_map:step"}},
        },
    }
    return merge_configs(
        merge_configs(MINIMAL_CONFIG, create_image_dataset_config(directory)), changes
    )


def corrupt_file(path):
    """Flip one bit, keeping the file's size and modification time."""
    content, original_stat = bytearray(path.read_bytes()), path.stat()
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))


def parse_job_counts(output):
    """Count the jobs in Snakemake's output by rule and wildcards, ignoring block wildcards.

    For example `gather`, `read/iris`, `search/iris/holdout/gls` and `experiment/NAME/CASE`.
    """
    jobs = Counter()
    for rule, fields in re.findall(JOB_PATTERN, output, re.MULTILINE):
        line = re.search(r"wildcards: (.*)", fields)
        wildcards = dict(pair.split("=", 1) for pair in line[1].split(", ")) if line else {}
        jobs[
            "/".join([rule, *(wildcards[name] for name in JOB_NAME_WILDCARDS if name in wildcards)])
        ] += 1
    return jobs


class Project:
    """An output directory, and the config overlay to run the workflow with."""

    def __init__(self, directory, config=MINIMAL_CONFIG, checkout=ROOT):
        self.directory, self.config, self.checkout = directory, config, checkout
        self.python, self.environment = sys.executable, {}
        directory.mkdir(parents=True, exist_ok=True)

    def update_config(self, changes):
        self.config = merge_configs(self.config, changes)

    def build_command(self, *arguments, target="tables", cores=2):
        """Write overlay.yaml if it is outdated, and return the Snakemake command line."""
        overlay = self.directory / "overlay.yaml"
        if not overlay.exists() or yaml.safe_load(overlay.read_text()) != self.config:
            overlay.write_text(yaml.safe_dump(self.config))
        path_arguments = [
            "-s",
            self.checkout / "Snakefile",
            "-d",
            self.directory,
            "--configfile",
            overlay,
        ]
        core_arguments = ["--cores", cores] if cores else []
        targets = [target] if isinstance(target, str) else target
        parts = (
            self.python,
            "-m",
            "snakemake",
            *path_arguments,
            *core_arguments,
            *arguments,
            "--",
            *targets,
        )
        return list(map(str, parts))

    def start_workflow(self, *arguments, prefix=(), **options):
        """Start Snakemake in its own process group, under the wrapper command `prefix`."""
        return subprocess.Popen(
            [*prefix, *self.build_command(*arguments, **options)],
            cwd=self.directory,
            env=os.environ | self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            # A shell makes its background jobs ignore Ctrl-C, and children would inherit that.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def run_unchecked(self, *arguments, **options):
        """Return the exit status, and store the printed text in `output`."""
        process = self.start_workflow(*arguments, **options)
        self.output = process.communicate(timeout=600)[0]
        return process.returncode

    def run(self, *arguments, **options):
        """Require success, and return `parse_job_counts` of the jobs that ran."""
        # The default profile hides each job's description.
        assert self.run_unchecked("--quiet", "host", *arguments, **options) == 0, self.output
        return parse_job_counts(self.output)

    def list_outdated_jobs(self, *arguments, **options):
        """Return the job counts of a dry run."""
        return self.run("--dry-run", *arguments, **options)

    def run_expecting_failure(self, *arguments, **options):
        """Require a failure without a traceback, and return the printed text."""
        assert self.run_unchecked(*arguments, **options) != 0, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    def load_job_manifests(self):
        """Return each finished job's manifest, by output path."""
        files = self.directory.glob(".snakemake/luroth/records/*.json")
        return {
            manifest["output"]: manifest
            for manifest in (json.loads(file.read_text()) for file in files)
        }

    def read_tables(self):
        return {
            path.name: path.read_bytes() for path in (self.directory / "results/tables").iterdir()
        }

    def capture_file_states(self):
        """Return the modification time and content of every file, except caches."""
        paths = (
            path
            for path in self.directory.rglob("*")
            if path.is_file() and path.suffix not in (".pyc", ".pkl")
        )
        return {
            str(path.relative_to(self.directory)): (path.stat().st_mtime_ns, path.read_bytes())
            for path in paths
        }

    def copy_to(self, directory):
        shutil.copytree(self.directory, directory)
        clone = Project(directory, self.config, self.checkout)
        clone.environment = dict(self.environment)
        return clone

    def compute_clean_run_tables(self):
        """Return the tables of a run without previous results, on the same config and data."""
        clone = self.copy_to(self.directory.with_name(self.directory.name + " clean"))
        for name in ("results", ".snakemake"):
            shutil.rmtree(clone.directory / name, ignore_errors=True)
        clone.run(cores=1)
        tables = clone.read_tables()
        shutil.rmtree(clone.directory)
        return tables


def build_extended_config(directory):
    """Write synthetic images to `directory`, and return a small config with `extended: true`."""
    images = {"mnist": {"validation": 6, "test": 5}}
    questions = {
        "grid": MINIMAL_CONFIG["search"],
        "contrast": {"fade": [0, 1], "clutter_patches": 2, "samples_per_class": 5},
        "position": {"shift": [0, 2], "samples_per_class": 5, "datasets": images},
        "skew": {"ratio": [1, 6], "samples_per_class": 6, "datasets": images},
        "q_per_neuron": {"samples_per_class": [2]},
    }
    questions["contrast"]["datasets"] = images
    changes = {"run": ["iris", "mnist"], "extended": True, "questions": questions}
    return (
        merge_configs(MINIMAL_CONFIG, create_image_dataset_config(directory))
        | changes
        | {"chaos": {"protocols": ["holdout"], "noises": 2}}
    )
