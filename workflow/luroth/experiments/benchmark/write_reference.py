"""Rewrite the reference table from the results of `luroth benchmark --recompute`.

`make reference` runs both: `python -m luroth.experiments.benchmark.write_reference RESULTS`.
"""

import json
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from luroth.experiments.benchmark.metadata import ReferenceProvenance
from luroth.experiments.benchmark.plan import build_builtin_methods
from luroth.experiments.benchmark.reference import (
    KEY_COLUMNS,
    MANIFEST_PATH,
    SCORES_PATH,
    ReferenceManifest,
    compute_method_digest,
)
from luroth.experiments.benchmark.tables import load_job_scores
from luroth.experiments.validation import validate_config

_RECORDED_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba")


def write_reference(results_directory: Path) -> None:
    run = json.loads((results_directory / "provenance.json").read_bytes())
    config = validate_config(run["config"] | {"run": ["benchmark"], "run_experiments": []})
    methods = build_builtin_methods(config)
    paths = sorted((results_directory / "work/experiments/benchmark/scores").rglob("*.npz"))
    scores = pd.concat(map(load_job_scores, paths))
    scores = scores.loc[
        scores["model"].isin(methods), [*KEY_COLUMNS, "balanced_accuracy", "seconds"]
    ]
    scores.assign(seconds=scores["seconds"].map("{:.2g}".format)).to_csv(
        SCORES_PATH,
        index=False,
        float_format="%.12g",
        lineterminator="\n",
        compression={"method": "gzip", "mtime": 0},
    )
    model_name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    manifest = ReferenceManifest(
        provenance=ReferenceProvenance(
            version=run["luroth"],
            commit=run["git"]["commit"],
            processor=model_name[1] if model_name else platform.machine(),
            libraries={name: version(name) for name in _RECORDED_LIBRARIES},
            command="make reference",
        ),
        seeds=run["config"]["suite"]["seeds"],
        test_per_class=run["config"]["suite"]["test_per_class"],
        method_digests={name: compute_method_digest(method) for name, method in methods.items()},
    )
    MANIFEST_PATH.write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_reference(Path(sys.argv[1]))
