"""Datasets and directories for the tests of `luroth study`."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import luroth
from luroth.datasets.readers.options import ReadOptions
from luroth.persistence.inputs import InputSchema
from luroth.persistence.rows import read_rows
from luroth.utils.checksum import compute_checksum
from tests.helpers.paths import RELEASED_DIRECTORY


def read_features(path, columns, options, width=None):
    """Read new rows for a model that takes `columns`, or `width` pixels, and no missing values."""
    zeros = [0] * (width or len(columns))
    inputs = InputSchema(columns=list(columns), low=zeros, high=zeros)
    return read_rows(inputs, path, ReadOptions.parse_options(options))


def fit_study(source, model="lda", **options):
    """Run a quick study with one baseline, which is saved, and without the notes' warnings."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        design = {"folds": 3, "rounds": 1}
        return luroth.study(source, model=model, rivals=[model], cross_validation=design, **options)


def make_blob_frame(sizes, separation=2.0, columns=4, seed=0):
    """Return Gaussian classes of `sizes` rows, each shifted by `separation` along one column."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(seed).normal(size=(len(labels), columns))
    values[np.arange(len(labels)), labels % columns] += separation
    return pd.DataFrame(values).add_prefix("x").assign(kind=labels)


def write_image_directory(directory, image_count=8):
    """Write `image_count` dark and light images, of different sizes."""
    rng = np.random.default_rng(0)
    for name, low in ("dark", 0), ("light", 100):
        (directory / name).mkdir(parents=True)
        for index in range(image_count):
            pixels = rng.integers(low, low + 155, (6 + index, 9, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(directory / name / f"{index}.png")
    return directory


def create_legacy_study_directory(directory):
    """Write a study directory in the format of release ad3c43d."""
    (directory / "results/manifests").mkdir(parents=True)
    data = Path(shutil.copy(RELEASED_DIRECTORY / "measurements.csv", directory)).resolve()
    config = Path(shutil.copy(RELEASED_DIRECTORY / "study-config.yaml", directory / "config.yaml"))
    source = {"format": "table", "files": {"table": {"path": str(data)}}}
    marker = {"config": compute_checksum(config), "source": source | {"read": {"label": "species"}}}
    (directory / ".luroth.json").write_text(json.dumps({"command": "study", **marker}))
    result_names = [
        "tables/claims.csv",
        "features/data-holdout.npz",
        "figures/neuron.png",
        "model.json",
    ]
    result_names.append("report.html")
    work_names = [
        "work/read/data-0123456789abcdef.npz",
        "work/recipes/read-data-0123456789abcdef.json",
    ]
    for name in (*result_names, *work_names):
        (directory / "results" / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / "results" / name).write_text("stale")
    files = {
        f"results/{name}": compute_checksum(directory / "results" / name) for name in result_names
    }
    manifest = {"digest": "0123456789abcdef", "files": files}
    (directory / "results/manifests/tables.json").write_text(json.dumps(manifest))
