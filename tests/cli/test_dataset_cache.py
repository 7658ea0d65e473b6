"""`luroth study` reads a dataset once, and the `read` job never uses a stale cache entry."""

from contextlib import chdir
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers import study as study_reader
from luroth.leaderboard.dataset_cache import CACHE_DIRECTORY, SAMPLES_PATTERN
from luroth.leaderboard.jobs import read
from luroth.leaderboard.plan import StudyJobPlan
from luroth.pipeline.code_digest import compute_code_digest
from luroth.utils import lock
from tests.helpers.paths import ROOT
from tests.helpers.processes import run_shell
from tests.helpers.study_data import make_blob_frame

SAMPLES_PATH = Path(SAMPLES_PATTERN.format(data="data"))
READER_DIGEST = compute_code_digest("luroth.datasets.readers.study")


@pytest.fixture(autouse=True)
def data_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_blob_frame([10, 10]).to_csv("data.csv", index=False)
    return Path("data.csv")


@pytest.fixture
def reader_spy(monkeypatch):
    spy = Mock(wraps=study_reader.read_study_table)
    monkeypatch.setattr(study_reader, "read_study_table", spy)
    return spy


def run_read_job(reader_digest=READER_DIGEST):
    with chdir("out"):
        plan = StudyJobPlan.from_config(yaml.safe_load(Path("config.yaml").read_text()))
        SAMPLES_PATH.parent.mkdir(parents=True, exist_ok=True)
        checksums = plan.compute_checksums("data")
        read.run(SAMPLES_PATH, plan.config.data["data"], checksums, reader_digest)
        return Dataset.load(SAMPLES_PATH)


def list_cache_entries():
    return list(("out" / CACHE_DIRECTORY).glob("*"))


@pytest.mark.parametrize("file_argument", ["data.csv", "-"])
def test_dataset_is_read_once(cli_runner, data_path, reader_spy, file_argument):
    cli_runner("study", file_argument, "--out", "out", input=data_path.read_bytes())
    run_read_job()
    assert (reader_spy.call_count, list_cache_entries()) == (1, [])
    cached_content = ("out" / SAMPLES_PATH).read_bytes()
    run_read_job()
    assert (reader_spy.call_count, ("out" / SAMPLES_PATH).read_bytes()) == (2, cached_content)


def test_changed_file_misses_cache(cli_runner, data_path):
    cli_runner("study", data_path, "--out", "out")
    make_blob_frame([10, 12]).to_csv(data_path, index=False)
    assert len(run_read_job().labels) == 22


def test_changed_reader_misses_cache(cli_runner, data_path, reader_spy):
    cli_runner("study", data_path, "--out", "out")
    run_read_job(reader_digest="another digest")
    assert reader_spy.call_count == 2


def test_edited_config_misses_cache(cli_runner, data_path):
    cli_runner("study", data_path, "--out", "out")
    config_path = Path("out/config.yaml")
    config_path.write_text(config_path.read_text().replace("read: {}", "read: {wild_cells: keep}"))
    assert run_read_job().outlier_policy == "keep"
    assert list_cache_entries()
    cli_runner("study", data_path, "--out", "out")
    assert not list_cache_entries()


def test_unchanged_dataset_is_not_cached(cli_runner, data_path):
    cli_runner("study", data_path, "--out", "out")
    run_read_job()
    cli_runner("study", data_path, "--out", "out")
    assert not list_cache_entries()


def test_missing_config_file_leaves_no_entry(cli_runner, data_path):
    result = cli_runner("study", data_path, "--out", "out", "--", "--configfile", "missing.yaml")
    assert "cannot read --config or --configfile" in result.output
    assert not Path("out").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected_policy"),
    [("", "cached"), ("--config 'data={data: {read: {wild_cells: keep}}}'", "keep")],
)
def test_workflow_uses_only_matching_entry(
    cli_runner, data_path, tmp_path, monkeypatch, options, expected_policy
):
    monkeypatch.setattr(lock, "acquire_lock", Mock())  # or this process would block Snakemake
    cli_runner("study", data_path, "--out", "out")
    (entry_path,) = list_cache_entries()
    Dataset(**vars(Dataset.load(entry_path)) | {"outlier_policy": "cached"}).save(entry_path)
    run_shell(
        f"python -m snakemake {SAMPLES_PATH} --snakefile {ROOT}/workflow/study/Snakefile "
        f"--directory out --configfile out/config.yaml --cores 1 {options}",
        tmp_path,
    )
    assert Dataset.load("out" / SAMPLES_PATH).outlier_policy == expected_policy
    assert not list_cache_entries()
