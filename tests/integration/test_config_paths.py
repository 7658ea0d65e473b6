"""Resolution of config paths, and redaction of absolute paths in shareable results."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from luroth.cli.study_config import _validate_edited_config
from luroth.experiments.metadata import NotRunMetadata, StudyMetadata
from luroth.leaderboard.plan import StudyJobPlan
from luroth.pipeline.data_files import build_network_options
from luroth.utils.errors import LurothError
from luroth.utils.paths import LAUNCH_DIRECTORY_VARIABLE, resolve_path
from luroth.utils.redaction import redact_text_fields
from tests.helpers.paths import RELEASED_DIRECTORY, ROOT
from tests.helpers.processes import run_shell
from tests.helpers.projects import MINIMAL_CONFIG, Project, merge_configs
from tests.helpers.splits import load_config

MEASUREMENTS = RELEASED_DIRECTORY / "measurements.csv"
CLASSIFIER_SOURCE = """
from sklearn.naive_bayes import GaussianNB
def create_classifier(weights):
    return GaussianNB()
"""


@pytest.fixture
def output_directory(tmp_path, monkeypatch):
    """The current directory, as in a job. Its parent is the launch directory."""
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    monkeypatch.setenv(LAUNCH_DIRECTORY_VARIABLE, str(tmp_path))
    return tmp_path / "out"


@pytest.mark.parametrize("file_name", ["data", "data/class/image.png"])
def test_resolution_order(output_directory, tmp_path, file_name):
    def write_file(directory, content):
        (directory / file_name).parent.mkdir(parents=True, exist_ok=True)
        (directory / file_name).write_text(content)

    assert resolve_path("data") == Path("data")
    write_file(tmp_path, "first")
    assert resolve_path("data") == tmp_path / "data"
    write_file(output_directory, "first")
    assert resolve_path("data") == Path("data")
    write_file(output_directory, "second")
    with pytest.raises(LurothError, match=f"{tmp_path}/data and {output_directory}/data"):
        resolve_path("data")
    assert resolve_path(tmp_path / "data") == tmp_path / "data"


def test_mirror_resolution(output_directory, tmp_path):
    (tmp_path / "first").mkdir()
    (output_directory / "second").mkdir()
    config = load_config({"mirrors": ["first", "second", "data/bundled", "http://127.0.0.1/a"]})
    expected = [f"{tmp_path}/first", "second", f"{ROOT}/data/bundled", "http://127.0.0.1/a"]
    assert build_network_options(config, ROOT).mirrors == expected


def test_missing_file_error(output_directory, tmp_path):
    config = {"data": {"a": {"title": "a", "files": {"table": {"path": "a.csv"}}}}}
    expected = f"data.a.files.table.path: .*a.csv in {tmp_path} or in {output_directory}"
    with pytest.raises(LurothError, match=expected):
        StudyJobPlan.from_config(config)


@pytest.mark.parametrize("directory", [".", "out"])
def test_edited_config_resolution(tmp_path, monkeypatch, directory):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()
    data_path = Path(shutil.copy(MEASUREMENTS, directory)).resolve()
    Path("out/config.yaml").write_text("data: {a: {files: {table: {path: measurements.csv}}}}")
    sources = [{"files": {"table": {"path": str(data_path)}}, "read": {}}]
    assert (
        _validate_edited_config(Path("out/config.yaml"), sources, {}, None, None, False).parent.name
        == "study"
    )


def test_failure_reason_redacted():
    entry = NotRunMetadata(
        title="A", reason="cannot read /home/alice/a.csv", files={"a": ["https://x.org/a?key=1"]}
    )
    redacted = redact_text_fields(StudyMetadata(not_run={"a": entry}), ROOT).not_run["a"]
    assert (redacted.reason, redacted.files) == (
        "cannot read .../a.csv",
        {"a": ["https://x.org/a"]},
    )


def read_shared_results(results):
    """Return the concatenated text of the result files that users share."""
    return "".join(
        (results / name).read_text() for name in ("report.html", "summary.txt", "provenance.json")
    )


@pytest.mark.slow
def test_reproduction_paths(tmp_path):
    shutil.copy(MEASUREMENTS, tmp_path)
    (tmp_path / "custom.py").write_text(CLASSIFIER_SOURCE)
    dataset = {
        "files": {"table": {"path": "measurements.csv"}},
        "note": f"Exported from {tmp_path}/raw.xlsx.",
        "credit": f"see {tmp_path}/credit.txt",
        "counts": [2, 5],
        "holdout": {"validation": 10, "test": 20},
    }
    method = {"estimator": "custom:create_classifier", "params": {"weights": f"{tmp_path}/w.npz"}}
    changes = {"run": ["custom"], "datasets": {"custom": dataset}, "methods": {"custom": method}}
    project = Project(
        tmp_path / "out", merge_configs(MINIMAL_CONFIG, changes | {"rivals": ["custom"]})
    )
    project.environment = {"PWD": str(tmp_path)}
    project.run(target="all")
    shared_text = read_shared_results(project.directory / "results")
    assert str(tmp_path) not in shared_text
    page = (project.directory / "results/report.html").read_text()
    assert ".../raw.xlsx" in page and ".../w.npz" in page

    for name, content in [
        ("measurements.csv", ""),
        ("custom.py", ""),
        ("custom.py", CLASSIFIER_SOURCE),
    ]:
        (project.directory / name).write_text(f"{content}# Other content.\n")
        assert f"{tmp_path / name} and {project.directory / name}" in project.run_expecting_failure(
            "--dry-run"
        )
        (project.directory / name).unlink()


@pytest.mark.slow
def test_study_paths_and_user_files(tmp_path):
    shutil.copy(MEASUREMENTS, tmp_path)
    (tmp_path / "custom.py").write_text(CLASSIFIER_SOURCE)
    method = {"estimator": "custom:create_classifier", "params": {"weights": f"{tmp_path}/w.npz"}}
    overlay = {
        "data": {"measurements": {"files": {"table": {"path": "measurements.csv"}}}},
        "methods": {"custom": method},
        "rivals": ["lda"],
        "cross_validation": {"rounds": 1, "folds": 3},
    }
    (tmp_path / "overlay.yaml").write_text(yaml.safe_dump(overlay))
    command = "luroth study measurements.csv --out {} -- --configfile overlay.yaml"
    assert f"predict {tmp_path}/out/results/model.json" in run_shell(
        command.format("out"), tmp_path
    )
    assert str(tmp_path) not in read_shared_results(tmp_path / "out/results")
    assert "predict out/results/model.json" in (tmp_path / "out/results/summary.txt").read_text()

    results = (tmp_path / "out").rename(tmp_path / "moved") / "results"
    (results / "figures/mine.png").write_text("user")
    (results / "empty").mkdir()
    figures = {path.name for path in results.glob("figures/*")}
    expected = f"predict {results}/model.json"
    assert expected in run_shell(command.format("moved"), tmp_path)
    assert (
        expected in run_shell(command.format("moved"), tmp_path).partition("Nothing to be done")[2]
    )
    assert {path.name for path in results.glob("figures/*")} == figures
    assert (results / "empty").is_dir() and not (results / "changed").exists()
    assert "figures/mine.png" not in json.loads((results / "logs/manifest.json").read_text())
