"""The shipped per-seed scores of the built-in methods on the suite, and their provenance."""

import hashlib
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from luroth.evaluation.method import Method
from luroth.experiments.benchmark.metadata import ReferenceProvenance
from luroth.utils.frozen_model import FrozenModel

if TYPE_CHECKING:
    import pandas as pd

SCORES_PATH = Path(__file__).with_name("reference.csv.gz")
MANIFEST_PATH = Path(__file__).with_name("reference.json")
SAMPLE_SIZES = [2, 5, 20]
KEY_COLUMNS = ["table", "part", "model", "samples_per_class", "seed"]
# Linear algebra rounds differently on other processors, which moves a few predictions.
MAX_MEAN_ABSOLUTE_DIFFERENCE = 0.001


class ReferenceManifest(FrozenModel):
    provenance: ReferenceProvenance
    seeds: int
    test_per_class: int
    method_digests: dict[str, str]  # of each method's config values, by name


@cache
def load_manifest() -> ReferenceManifest:
    return ReferenceManifest.model_validate_json(MANIFEST_PATH.read_bytes())


def load_scores() -> "pd.DataFrame":
    """Return the columns of suite.csv, and the CPU `seconds` of each fit and its predictions."""
    import pandas as pd

    return pd.read_csv(SCORES_PATH, dtype={"balanced_accuracy": float, "seconds": float})


def compute_method_digest(method: Method) -> str:
    return hashlib.sha256(json.dumps(asdict(method), sort_keys=True).encode()).hexdigest()[:16]


def find_stale_scores(scores: "pd.DataFrame") -> list[str]:
    """Describe each part, model and sample size at which `scores` and the reference differ."""
    pairs = scores.merge(load_scores(), on=KEY_COLUMNS, suffixes=("", "_reference"))
    differences = (pairs["balanced_accuracy"] - pairs["balanced_accuracy_reference"]).abs()
    groups = differences.groupby([pairs[name] for name in KEY_COLUMNS[1:4]], sort=False)
    return [
        "suite.csv: {}, {}, at {}: ".format(*key)  # type: ignore[misc]
        + f"the scores differ from {SCORES_PATH.name} by {difference:g} on average"
        for key, difference in groups.mean().items()
        if difference > MAX_MEAN_ABSOLUTE_DIFFERENCE
    ]
