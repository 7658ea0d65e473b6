"""`luroth study` from end to end."""

import json
import re
import shutil

import pandas as pd
import pytest
import yaml

import luroth
from tests.helpers.paths import ROOT
from tests.helpers.processes import QUICK_STUDY_ARGUMENTS, run_shell
from tests.helpers.study_data import (
    create_legacy_study_directory,
    make_blob_frame,
    write_image_directory,
)

pytestmark = pytest.mark.slow


def test_tutorial_and_config_edit_reruns(tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    (tmp_path / "default").mkdir()  # Not to be taken for Snakemake's default profile.
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    output = run_shell("".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL)), tmp_path)
    assert "Recommended: " in output.partition("Nothing to be done")[2]
    predictions, results = pd.read_csv(tmp_path / "predictions.csv"), tmp_path / "my-study/results"
    assert predictions.iloc[:, :2].to_numpy().tolist() == [["N1", "alive"], ["N2", "dead"]]

    recommended_row = pd.read_csv(results / "tables/leaderboard.csv").iloc[0]
    report_html, score_text = (
        (results / "report.html").read_text(),
        f"{recommended_row.balanced_accuracy:.1%}",
    )
    assert recommended_row.recommended and score_text in output and score_text in tutorial
    assert (
        score_text in re.search(r'class="headline">(.*)', report_html)[1]
        and "seedlings.csv" in report_html
    )
    assert json.loads((results / "model.json").read_text())["model"] == recommended_row.model
    texts = [path.read_bytes() for path in results.rglob("*.*") if path.suffix in (".json", ".csv")]
    assert not re.search(
        b"MNIST|PHP", b"".join([*texts, report_html.partition("</main>")[0].encode()])
    )
    assert str(tmp_path) not in report_html + (results / "provenance.json").read_text()

    config = yaml.safe_load((path := tmp_path / "my-study/config.yaml").read_text())
    command = "luroth study docs/examples/seedlings.csv --label outcome --out my-study -- -n"
    for change, expected_jobs in (
        ({"model": "svm"}, {"fit": 1, "report": 1}),
        (
            {"methods": {"bayes": {"estimator": "sklearn.naive_bayes:GaussianNB"}}},
            {"cross_validate": 1, "assess": 1, "fit": 1, "report": 1},
        ),
    ):
        path.write_text(yaml.safe_dump(config | change))
        planned_jobs = re.findall(
            r"^(?!total)(\w+) +(\d+)$", run_shell(command, tmp_path), re.MULTILINE
        )
        assert {rule: int(count) for rule, count in planned_jobs} == expected_jobs


def test_legacy_directory_upgrade_removes_stale_results(tmp_path):
    create_legacy_study_directory(tmp_path / "out")
    make_blob_frame([10, 10]).rename(columns={"kind": "species"}).to_csv(
        tmp_path / "<b>it's.csv", index=False
    )
    run_shell(
        f"luroth study out/measurements.csv \\<b*.csv --label species --out out "
        f"{QUICK_STUDY_ARGUMENTS}",
        tmp_path,
    )
    results = tmp_path / "out/results"
    stale_paths = [path for path in results.rglob("*.*") if path.read_bytes() == b"stale"]
    assert {path.relative_to(results).parts[0] for path in stale_paths} <= {"work"}
    assert not (results / "model.json").exists() and not (results / "features").exists()
    summary = pd.read_csv(results / "tables/summary.csv")
    assert summary["data"].tolist() == ["measurements.csv", "<b>it's.csv"]
    assert "<b>it" not in (results / "report.html").read_text()

    options = {"rivals": ["lda"], "cross_validation": {"rounds": 1}}
    result = luroth.study(tmp_path / "out/measurements.csv", "species", **options)
    for name in ("leaderboard", "confusion", "class_metrics", "feature_importance"):
        cli_table = pd.read_csv(results / f"measurements/tables/{name}.csv")
        pd.testing.assert_frame_equal(getattr(result, name), cli_table)
    cli_table = pd.read_csv(results / "measurements/tables/sample_size.csv")
    pd.testing.assert_frame_equal(
        result.sample_size.drop(columns="note"), cli_table.drop(columns="note")
    )
    cli_table = pd.read_csv(results / "work/measurements/out_of_fold.csv")
    pd.testing.assert_frame_equal(result.out_of_fold, cli_table)
    assert luroth.load_model(results / "b-it-s/model.json").classes_.tolist() == [0, 1]


def test_image_model_predicts_image_directory(tmp_path):
    result = luroth.study(
        write_image_directory(tmp_path / "all", 5),
        rivals=["lda"],
        model="lda",
        cross_validation={"rounds": 1},
    )
    result.model.save(tmp_path / "model.json")
    shutil.copytree(tmp_path / "all/light", tmp_path / "new")
    output = run_shell("luroth predict model.json new --id file", tmp_path)
    assert output.splitlines()[:2] == ["file,prediction", "new/0.png,light"]
