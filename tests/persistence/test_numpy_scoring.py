"""The NumPy function in docs/diagnostics.md gives the output of `luroth predict`."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from luroth.cli import main
from luroth.methods.nearest_centroid import NearestCentroidMethod
from tests.helpers.paths import ROOT
from tests.helpers.study_data import fit_study, make_blob_frame


def make_mixed_frame(seed):
    """Return imbalanced classes, with a categorical column, missing values and outliers."""
    frame, rng = make_blob_frame([60, 25, 15], seed=seed), np.random.default_rng(seed)
    frame.insert(1, "soil", rng.choice(["clay", "loam", "sand", None], len(frame)))
    frame.loc[::11, "x1"] = np.nan
    frame.loc[[3, 70], "x2"] = 900, -700
    return frame.sample(frac=1, random_state=seed)


@pytest.mark.parametrize(
    ("name", "wild_cells", "scaling"),
    [
        ("logistic-regression", "clip", "standardise"),
        ("lda", "replace", "standardise"),
        ("nearest-centroid", "clip", "min-max"),
        ("neural-network", "keep", "standardise"),
    ],
)
def test_matches_predict_command(tmp_path, monkeypatch, name, wild_cells, scaling):
    monkeypatch.setattr(
        NearestCentroidMethod, "list_candidates", lambda *_: [{"scaling": "per-feature"}]
    )
    model_path, data_path = tmp_path / "model.json", tmp_path / "new.csv"
    fit_study(make_mixed_frame(0), name, label="kind", wild_cells=wild_cells).model.save(model_path)
    make_mixed_frame(1).drop(columns="kind").replace("sand", "peat").to_csv(data_path, index=False)
    result = CliRunner().invoke(main, ["predict", str(model_path), str(data_path), "--proba"])
    expected = pd.read_csv(io.StringIO(result.stdout), dtype={"prediction": str})

    namespace, model = {}, json.loads(model_path.read_text())
    exec(
        (ROOT / "docs/diagnostics.md").read_text().split("```python")[1].split("```")[0], namespace
    )
    records = list(csv.DictReader(data_path.read_text().splitlines()))
    predictions, probabilities = namespace["score_model"](model, records)
    assert model["predictor"]["scaling"]["kind"] == scaling
    assert predictions.tolist() == expected.pop("prediction").tolist()
    np.testing.assert_allclose(probabilities, expected, atol=1e-6)
