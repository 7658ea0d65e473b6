"""A study neither replaces a model of another label nor exposes the data."""

import json
import re

import pandas as pd
import pytest
from click.testing import CliRunner

from luroth.cli import launch, main
from luroth.datasets.readers.images import read_image_directory
from tests.helpers.paths import CASES_DIRECTORY, SEEDLINGS_PATH
from tests.helpers.processes import QUICK_STUDY_ARGUMENTS, run_shell
from tests.helpers.study_data import fit_study, write_image_directory


def test_other_label_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "execute_snakemake", lambda *_: None)

    def run_study(*flags):
        return CliRunner().invoke(
            main, ["study", str(SEEDLINGS_PATH), "--out", str(tmp_path), *flags]
        )

    assert run_study("--label", "site").exit_code == run_study().exit_code == 0  # no model yet
    fit_study(SEEDLINGS_PATH).model.save(tmp_path / "results/model.json")
    config = (tmp_path / "config.yaml").read_text()
    result = run_study("--label", "site")
    assert result.exit_code == 1 and re.search("predicts 'outcome'.*--out", result.stderr)
    assert (tmp_path / "config.yaml").read_text() == config
    assert run_study("--label", "OUTCOME", "--ignore", "soil").exit_code == 0


@pytest.mark.slow
def test_leakage_report_exposes_no_values(tmp_path):
    frame = pd.read_csv(CASES_DIRECTORY / "private-values.csv")
    label = frame.columns[-1]
    frame.insert(0, "it's", frame["salary"].where(frame[label] == frame[label][0]) + 0.25)
    (tmp_path / "in").mkdir()
    frame.to_csv(tmp_path / "in/staff.csv", index=False)
    output = run_shell(
        f"luroth study in/staff.csv --out a/b --model lda {QUICK_STUDY_ARGUMENTS}", tmp_path
    )
    assert "--na-values 7654321" in output

    results = tmp_path / "a/b/results"
    summary, report_html = ((results / name).read_text() for name in ("summary.txt", "report.html"))
    assert summary.splitlines()[1].startswith("Possible target leakage")
    assert re.search(r'class="headline">(.*)', report_html)[1].startswith("Possible target leakage")
    assert (
        "Expect a" not in summary + report_html
        and "--ignore" in summary
        and "--ignore" in report_html
    )
    public_text = summary + report_html + (results / "tables/findings.json").read_text()
    for secret in ("7654321", "example.org", str(tmp_path)):
        assert secret not in public_text
    assert "example.org" in json.dumps(json.loads((results / "model.json").read_text()))
    assert "reveals the categories of 'email'" in " ".join(summary.split())

    rerun_command = re.search(r"^  (luroth study .*)", output, re.MULTILINE)[1]
    assert 'Ignored column "it\'s"' in run_shell(f"{rerun_command} -- --dry-run", tmp_path / "in")


def test_image_label_depth(tmp_path):
    """The second argument is the depth of the directories whose names are the classes."""
    for split in ("train", "test"):
        write_image_directory(tmp_path / split, 2)
    assert read_image_directory(tmp_path, 2).classes.tolist() == ["dark", "light"]
    assert read_image_directory(tmp_path, "1").classes.tolist() == ["test", "train"]


def test_few_images_hint(tmp_path):
    result = CliRunner().invoke(
        main, ["study", str(write_image_directory(tmp_path / "in", 3)), "--out", "x"]
    )
    assert "4 different images" in result.stderr and "column" not in result.stderr
