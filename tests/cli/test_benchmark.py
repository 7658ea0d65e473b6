"""The arguments and the generated overlay of `luroth benchmark`. No job runs here."""

import shlex
import sys
from pathlib import Path

import pytest
import yaml

from tests.helpers.benchmark import USER_MODULE, write_dataset

OVERLAY_PATH = Path("out/benchmark.yaml")


@pytest.fixture
def run_benchmark(cli_runner, tmp_path, monkeypatch):
    """A function that invokes the command in a directory with subjects.py and a.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("subjects.py").write_text(USER_MODULE)
    write_dataset("a.csv", class_sizes=(40, 40, 10))
    yield lambda arguments: cli_runner("benchmark", "--out", "out", *shlex.split(arguments))
    for name in ("subjects", "other"):
        sys.modules.pop(name, None)


def load_section():
    return yaml.safe_load(OVERLAY_PATH.read_text())["benchmark"]


def test_overlay(run_benchmark):
    result = run_benchmark(
        "subjects:Bayes subjects:Bayes --map subjects:parabola --part explore "
        "--data a.csv --data ./a.csv --label y --ignore x0"
    )
    assert str(OVERLAY_PATH.resolve()) in result.snakemake_command
    assert yaml.safe_load(OVERLAY_PATH.read_text()) == {
        "run": ["benchmark"],
        "benchmark": {
            "classifiers": {"Bayes": {"estimator": "subjects:Bayes", "scaling": "standard"}},
            "maps": {"parabola": "subjects:parabola"},
            "data": {
                "a": {
                    "path": str(Path("a.csv").resolve()),
                    "read": {"label": "y", "ignore": ["x0"]},
                }
            },
            "recompute": False,
        },
        "suite": {"parts": ["explore"]},
    }
    assert "a.csv: 80 rows, 2 features, 2 classes in 'y'.\n  " in result.output


def test_recompute_without_subject(run_benchmark):
    assert run_benchmark("--recompute").snakemake_command
    assert load_section() == {"classifiers": {}, "maps": {}, "data": {}, "recompute": True}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("subjects:build_pipeline", "standard"),
        ("subjects:pipeline", "standard"),
        ("subjects:Bayes --scaling none", "none"),
        ("luroth:GLSClassifierCV", "none"),
        ("other:Subclass", "none"),
        ("other:Subclass --scaling standard", "standard"),
    ],
)
def test_scaling(run_benchmark, arguments, expected):
    Path("other.py").write_text("import luroth\nclass Subclass(luroth.GLSEnsembleClassifier): ...")
    run_benchmark(arguments)
    assert [entry["scaling"] for entry in load_section()["classifiers"].values()] == [expected]


def test_name_collisions(run_benchmark):
    Path("other.py").write_text("from subjects import Bayes")
    Path("copy").mkdir()
    write_dataset("copy/a.csv")
    result = run_benchmark(
        "subjects:Bayes other:Bayes subjects:svm --data a.csv --data copy/a.csv --label y"
    )
    assert list(load_section()["classifiers"]) == ["subjects-Bayes", "other-Bayes", "subjects-svm"]
    assert list(load_section()["data"]) == ["a", "a-2"]
    assert "subjects:svm is named subjects-svm" in result.output
    assert "copy/a.csv, named a-2" in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name a classifier as MODULE:CLASS"),
        ("subjects:Missing", "cannot import subjects:Missing"),
        ("missing:Bayes", "No module named 'missing'"),
        ("subjects", "Write it as MODULE:NAME"),
        ("subjects.py", "write subjects:NAME"),
        ("src/subjects.py:Bayes", "write subjects:Bayes"),
        ("subjects:Bayes a.csv", "with --data"),
        ("sklearn.svm:SVR", "sklearn.svm:SVR is not a scikit-learn classifier"),
        ("subjects:parabola", "subjects:parabola: parabola() missing 2 required"),
        ("script:Bayes", "script:Bayes raised SystemExit(0)"),
        ("subjects:exit_process", "subjects:exit_process raised SystemExit(0)"),
        ("--map script:parabola", "script:parabola raised SystemExit(0)"),
        ("--map subjects:exit_process", "subjects:exit_process raised SystemExit(0)"),
        ("statistics:Bayes", "shadows statistics.py"),
        ("--map subjects.py:parabola", "write subjects:parabola"),
        ("--map subjects:missing", "cannot be imported"),
        ("--map subjects:unbounded", "returns a number from 0 to 1"),
        ("--map subjects:parabola --scaling none", "--scaling applies only"),
        ("subjects:Bayes --label y", "--label applies only"),
        ("subjects:Bayes --data a.csv --label z", "a.csv: --label z"),
        ("subjects:Bayes --data small.csv --label y", "small.csv: 1 class(es)"),
        ("subjects:Bayes --data a.npz", "needs a table"),
        ("subjects:Bayes --data a.csv --group x0", "No such option"),
        ("subjects:Bayes -- --configfile missing.yaml", "missing.yaml"),
        ("subjects:Missing --map subjects:unbounded", "2 problems"),
    ],
)
def test_invalid_arguments(run_benchmark, arguments, message):
    write_dataset("small.csv", class_sizes=(40, 10))
    Path("a.npz").touch()
    Path("script.py").write_text("raise SystemExit(0)")
    Path("statistics.py").write_text(USER_MODULE)
    result = run_benchmark(arguments)
    assert result.exit_code and not result.snakemake_command
    assert message in result.output and "benchmark." not in result.output
    assert not Path("out").exists()


def test_params_from_user_config(run_benchmark):
    source = "sklearn.ensemble:VotingClassifier"
    assert "required positional argument" in run_benchmark(source).output
    params = {"estimators": [["bayes", {"estimator": "subjects:Bayes"}]]}
    config = {"benchmark": {"classifiers": {"VotingClassifier": {"params": params}}}}
    Path("params.yaml").write_text(yaml.safe_dump(config))
    command = run_benchmark(f"{source} -- --configfile params.yaml").snakemake_command
    assert command[-3:] == ["--configfile", str(OVERLAY_PATH.resolve()), "params.yaml"]
    override = "'benchmark={classifiers: {Bayes: {params: {unknown: 1}}}}'"
    assert "'unknown'" in run_benchmark(f"subjects:Bayes -- --config {override}").output


def test_overlay_regenerated_until_edited(run_benchmark):
    run_benchmark("subjects:Bayes")
    run_benchmark("subjects:build_pipeline")
    assert list(load_section()["classifiers"]) == ["build_pipeline"]
    edited_text = OVERLAY_PATH.read_text() + "offline: true\n"
    OVERLAY_PATH.write_text(edited_text)
    result = run_benchmark("subjects:Bayes")
    assert "was edited" in result.output and not result.snakemake_command
    assert OVERLAY_PATH.read_text() == edited_text
    OVERLAY_PATH.unlink()
    assert run_benchmark("subjects:Bayes").snakemake_command


@pytest.mark.slow
def test_dry_run_writes_nothing(run_benchmark, capfd):
    assert run_benchmark("subjects:Bayes --part explore -- --dry-run").exit_code == 0
    assert "results/report.html" in capfd.readouterr().out
    assert not Path("out").exists()
