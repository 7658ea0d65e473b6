"""Released models keep their predictions, and damaged ones are rejected."""

import gzip
import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import luroth
from luroth.cli import main
from luroth.leaderboard.model_specs import build_builtin_specs
from luroth.persistence.inputs import InputSchema
from luroth.persistence.ranges import check_ranges
from tests.helpers.paths import RELEASED_DIRECTORY, RELEASED_V2


def load_model_json(name):
    """Return the parsed version 2 model.json of the released model `name`."""
    [path] = RELEASED_V2.glob(f"model-{name}.json*")
    return json.loads(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    )


def run_predict(model_path, *flags):
    """Return the output of `luroth predict`, with IDs and probabilities, on the seedlings data."""
    arguments = ["predict", str(model_path), str(RELEASED_V2 / "seedlings.csv"), "--id", "tag"]
    return CliRunner().invoke(main, [*arguments, "--proba", *flags]).stdout


@pytest.mark.parametrize("name", build_builtin_specs())
def test_version_2_predictions(tmp_path, name):
    (path := tmp_path / "model.json").write_text(json.dumps(content := load_model_json(name)))
    expected_text = (RELEASED_V2 / f"predictions-{name}.csv").read_text()
    assert run_predict(path, "--class-prior", "uniform") == expected_text

    expected, actual = (
        pd.read_csv(io.StringIO(text)) for text in (expected_text, run_predict(path))
    )
    assert actual["prediction"].equals(expected["prediction"])
    odds = expected.iloc[:, 2:].to_numpy() * content["class_sizes"]
    np.testing.assert_allclose(actual.iloc[:, 2:], odds / odds.sum(1, keepdims=True), atol=1e-5)

    luroth.load_model(path).save(path)
    assert json.loads(path.read_text())["version"] == 3
    assert run_predict(path, "--class-prior", "uniform") == expected_text


def test_version_1_survives_saving(tmp_path):
    luroth.load_model(RELEASED_DIRECTORY / "model.json").save(tmp_path / "model.json")
    frame = pd.read_csv(RELEASED_DIRECTORY / "measurements.csv")
    expected = pd.read_csv(RELEASED_DIRECTORY / "predictions.csv")["prediction"].tolist()
    assert luroth.load_model(tmp_path / "model.json").predict(frame).tolist() == expected


def iter_list_paths(content, keys=()):
    """Yield the key path of each list of two or more values, in the first of a list of objects."""
    if isinstance(content, dict):
        for key, value in content.items():
            yield from iter_list_paths(value, (*keys, key))
    elif isinstance(content, list) and content:
        if isinstance(content[0], dict):
            yield from iter_list_paths(content[0], (*keys, 0))
        elif len(content) > 1:
            yield keys


@pytest.mark.parametrize("name", [name for name in build_builtin_specs() if name != "extra-trees"])
def test_truncated_list_is_rejected(tmp_path, name):
    text, path = json.dumps(load_model_json(name)), tmp_path / "model.json"
    for *keys, last_key in iter_list_paths(json.loads(text)):
        parent = content = json.loads(text)
        for key in keys:
            parent = parent[key]
        parent[last_key] = parent[last_key][:1]
        path.write_text(json.dumps(content))
        with pytest.raises(luroth.LurothError, match="is damaged"):
            luroth.load_model(path)
            pytest.fail(f"{keys} {last_key} was truncated")


@pytest.mark.parametrize("name", ["lda", "gls", "svm"])
def test_missing_scaling_is_rejected(tmp_path, name):
    content = load_model_json(name)
    content["predictor"]["scaling"] = None
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(luroth.LurothError, match=r"is damaged.*scaling"):
        luroth.load_model(tmp_path / "model.json")


def build_input_schema(values):
    """Return the InputSchema of a model trained on `values`, with each column's range."""
    columns = [f"x{index}" for index in range(values.shape[1])]
    return InputSchema(columns=columns, low=values.min(0).tolist(), high=values.max(0).tolist())


@pytest.mark.parametrize("shape", [(45, 15, 5_000), (20, 5, 300), (60, 1, 2_000), (500, 500, 50)])
@pytest.mark.parametrize("sigma", [0.1, 1.5])
def test_random_split_is_in_range(shape, sigma):
    """New rows from the training distribution cause no out-of-range note."""
    training_count, new_count, column_count = shape
    values = np.random.default_rng(0).lognormal(
        0, sigma, (training_count + new_count, column_count)
    )
    inputs = build_input_schema(values[:training_count])
    assert check_ranges(inputs, values[training_count:], training_count) == []


@pytest.mark.parametrize("shape", [(45, 15, 5_000), (60, 1, 2_000), (150, 1, 4), (500, 500, 50)])
def test_rescaled_values_give_one_note(shape):
    training_count, new_count, column_count = shape
    values = np.random.default_rng(0).normal(10, 1, (training_count + new_count, column_count))
    inputs = build_input_schema(values[:training_count])
    with warnings.catch_warnings(action="error"):
        [note] = check_ranges(inputs, values[training_count:] * 10, training_count)
    assert note.endswith("Check the units.") and len(note) < 600
