"""A run deletes only the files that Luroth wrote."""

import json
import re
import shutil
from pathlib import Path

import pytest

from luroth.pipeline import manifest, output_directory
from luroth.pipeline.upgrade import upgrade_results
from luroth.utils.checksum import compute_checksum
from tests.helpers.paths import SOURCE_DIRECTORY

RESULTS = Path("results")
FIGURE_INDEX_PATH = RESULTS / output_directory.FIGURE_INDEX
USER_FILES = [
    "figures/mine.png",
    "figures/drafts/overview.png",
    "features/mine-holdout.npz",
    "softmax/seed-best.log",
    "tables/mine.csv",
    "manifests/mine.json",
    "work/read/mine-0123456789abcdef.npz",
    "work/compiled/notes.txt",
    "work/mine.outdated",
    "logs/read/mine-0123456789abcdef.log",
]


def write_files(results, names, content="user"):
    for name in names:
        (results / name).parent.mkdir(parents=True, exist_ok=True)
        (results / name).write_text(content)


def assert_user_files_intact(results):
    assert {name: (results / name).read_text() for name in USER_FILES} == dict.fromkeys(
        USER_FILES, "user"
    )


def read_backups(results):
    """Return the content of each backup in changed/, by name without its 9-character prefix."""
    return {path.name[9:]: path.read_bytes() for path in results.glob("changed/*")}


def publish_figures(*names):
    """Write the figure index and the files `names`, as the figures job would."""
    with manifest.replace_directory_files(FIGURE_INDEX_PATH) as directory:
        write_files(directory, [FIGURE_INDEX_PATH.name, *names], "luroth")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Change to a temporary directory whose results/ has only USER_FILES."""
    monkeypatch.chdir(tmp_path)
    write_files(RESULTS, USER_FILES)


def test_figure_replacement(workspace):
    manifest.update_manifest(RESULTS)
    publish_figures("stale.png", "edited.png", "edited-stale.png")
    write_files(FIGURE_INDEX_PATH.parent, ["edited.png", "edited-stale.png", "collision.png"])
    publish_figures("edited.png", "collision.png")
    expected = {FIGURE_INDEX_PATH.name, "edited.png", "collision.png"}
    assert {path.name for path in manifest.list_job_files(FIGURE_INDEX_PATH)} == expected
    assert {path.name for path in FIGURE_INDEX_PATH.parent.iterdir()} == expected | {
        "mine.png",
        "drafts",
    }
    assert read_backups(RESULTS) == dict.fromkeys(
        ["edited.png", "edited-stale.png", "collision.png"], b"user"
    )
    assert_user_files_intact(RESULTS)


def test_manifest_path_outside_results_ignored(workspace):
    Path("data.csv").write_text("user")
    names = ["../data.csv", str(Path("data.csv").resolve())]
    (RESULTS / manifest.MANIFEST_PATH).write_text(json.dumps(dict.fromkeys(names, "")))
    output_directory.remove_stale_results(RESULTS, lambda file: True)
    assert Path("data.csv").exists()


def test_upgrade_from_first_release(workspace):
    work_files = ["work/recipes/read-a-0123456789abcdef.json", "work/read/a-0123456789abcdef.npz"]
    write_files(RESULTS, [*work_files, "figures/old.png", "figures/edited.png"], "luroth")
    files = dict.fromkeys(
        ["results/figures/old.png", "results/figures/edited.png"],
        compute_checksum(RESULTS / "figures/old.png"),
    )
    (RESULTS / "manifests/figures.json").write_text(json.dumps({"digest": "0", "files": files}))
    write_files(RESULTS, ["figures/edited.png"])
    upgrade_results(RESULTS)
    publish_figures()
    removed = ["manifests/figures.json", "figures/old.png", "figures/edited.png"]
    assert not any((RESULTS / name).exists() for name in removed)
    assert all((RESULTS / name).exists() for name in work_files)
    assert read_backups(RESULTS) == {"edited.png": b"user"}
    assert_user_files_intact(RESULTS)


def test_upgrade_without_records(workspace):
    write_files(RESULTS, ["figures/old.png", "features/iris-holdout.npz"], "luroth")
    FIGURE_INDEX_PATH.write_text(
        json.dumps([{"name": "old", "kind": "lines"}, {"name": "mine", "kind": "table"}])
    )
    (RESULTS / "work/current.txt").write_text("results/features/iris-holdout.npz\n")
    upgrade_results(RESULTS)
    output_directory.remove_stale_results(RESULTS, lambda file: True)
    assert not (RESULTS / "figures/old.png").exists()
    assert not (RESULTS / "features/iris-holdout.npz").exists()
    assert_user_files_intact(RESULTS)


def test_unrecorded_index_stale(workspace):
    """A figure index that no job's manifest records is stale."""
    FIGURE_INDEX_PATH.write_text("[]")
    assert output_directory.find_stale_outputs(RESULTS, is_executing=False) == [FIGURE_INDEX_PATH]


@pytest.mark.slow
def test_rerun_keeps_user_files(rerun, tmp_path):
    results = rerun.directory / "results"
    write_files(results, [*USER_FILES, "tables/chaos.csv", "chaos/figures/mine.png"])
    (results / "empty").mkdir()
    assert list(results.glob("figures/*mnist*"))
    rerun.update_config({"run": ["iris"], "model": None})
    rerun.run(target="all")
    assert not list(results.glob("figures/*mnist*")) and not (results / "model.json").exists()
    assert_user_files_intact(results)
    assert (results / "tables/chaos.csv").read_text() == "user" and (results / "empty").is_dir()
    # A rule could overwrite this one.
    assert read_backups(results) == {"chaos.csv": b"user"}

    rerun.run("--report", tmp_path / "snakemake.html", target="report")
    assert "overview.png" in rerun.output and "mine.png" not in rerun.output

    shutil.rmtree(results / "changed")
    rerun.run("--delete-all-output", target="all")
    assert sorted(path.name for path in results.glob("figures/*")) == ["drafts", "mine.png"]


def test_no_directory_outputs():
    for path in (*SOURCE_DIRECTORY.glob("rules/*.smk"), SOURCE_DIRECTORY / "study/Snakefile"):
        assert not re.search(r"\bdirectory\(", path.read_text()), path
