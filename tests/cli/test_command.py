"""The `luroth` command, as a user runs it."""

import errno
import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from luroth import GLSClassifierCV
from luroth.cli import launch
from luroth.datasets.readers.dispatch import read_dataset
from luroth.experiments.learning_curves.jobs.refit import fit_final_model
from luroth.neuron.grid import ParameterGrid
from luroth.neuron.scaling import SCALINGS
from luroth.utils import lock
from luroth.utils.checksum import compute_checksum
from tests.helpers.paths import RELEASED_DIRECTORY, ROOT, SOURCE_DIRECTORY
from tests.helpers.projects import MINIMAL_CONFIG, skip_unless_available, write_idx
from tests.helpers.study_data import create_legacy_study_directory

CLASS_NAMES = ["=1+1", "NA", "01"]


@pytest.fixture
def data_path(tmp_path, monkeypatch):
    """A CSV file of 60 rows in three separable classes, in a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 3
    values = (rng.normal(size=(60, 3)) + 5 * np.eye(3)[labels]).round(3)
    rows = [
        f"{','.join(map(str, row))},{CLASS_NAMES[label]}"
        for row, label in zip(values, labels, strict=True)
    ]
    Path("data.csv").write_text("\n".join(["x,y,z,kind", *rows]))
    return Path("data.csv")


def test_help_imports_no_heavy_modules():
    code = "import sys, luroth.cli; sys.exit(bool({'numpy', 'snakemake'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=SOURCE_DIRECTORY).returncode == 0


def test_foreign_output_directory_is_rejected(cli_runner, data_path):
    Path("unrelated").mkdir()
    Path("unrelated/config.yaml").write_text("user content")
    cli_runner("reproduce", "--out", "reproduction")
    for result in (
        cli_runner("study", data_path, "--out", "unrelated"),
        cli_runner("reproduce", "--out", "unrelated"),
        cli_runner("study", data_path, "--out", "reproduction"),
    ):
        assert (result.exit_code, result.snakemake_command) == (1, None)
        assert "is not empty" in result.output
    assert os.listdir("unrelated") == ["config.yaml"]  # noqa: PTH208
    assert Path("unrelated/config.yaml").read_text() == "user content"


def test_config_is_regenerated_until_edited(cli_runner, data_path):
    config_path = Path("out/config.yaml")
    cli_runner("study", data_path, "--out", "out")
    cli_runner("study", data_path, "--model", "svm", "--out", "out")
    assert "model: svm" in config_path.read_text()
    assert "Choose from" in cli_runner("study", data_path, "--model", "xyz", "--out", "out").output
    assert (
        "Did you mean 'svm'"
        in cli_runner("study", data_path, "--model", "svn", "--out", "out").output
    )

    edited_text = config_path.read_text().replace("folds: 5", "folds: 7")
    config_path.write_text(edited_text)
    assert (
        str(config_path.resolve())
        in cli_runner("study", data_path, "--out", "out").snakemake_command
    )
    other_options = cli_runner("study", data_path, "--ignore", "x", "--out", "out")
    assert "was edited" in other_options.output and other_options.snakemake_command is None
    assert (
        "Set `model: lda`"
        in cli_runner("study", data_path, "--model", "lda", "--out", "out").output
    )
    assert config_path.read_text() == edited_text

    moved_path = data_path.rename("moved.csv")
    assert "data.csv, not" in cli_runner("study", moved_path, "--out", "out").output
    config_path.write_text(edited_text.replace("data.csv", "moved.csv"))
    assert cli_runner("study", moved_path, "--out", "out").snakemake_command
    config_path.write_text(f"seeds:\n\tcurves: 2\n{edited_text}")
    assert "line 2" in cli_runner("study", moved_path, "--out", "out").output


def read_directory_state(directory):
    """Return each path's modification time and content (False for a directory)."""
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in Path(directory).rglob("*")
    }


@pytest.fixture
def other_data_path(data_path):
    """A copy of `data_path` with one more row, and so a different checksum."""
    Path("other.csv").write_text(data_path.read_text() + "\n1,2,3,NA")
    return Path("other.csv")


@pytest.mark.parametrize("is_legacy", [False, True])
def test_output_directory_accepts_only_same_dataset(
    cli_runner, data_path, other_data_path, is_legacy
):
    """With `is_legacy`, .luroth.json (the directory's metadata) is in an earlier format."""
    cli_runner("study", data_path, "--out", "out")
    if is_legacy:
        marker = json.loads(Path("out/.luroth.json").read_text())
        marker = {"command": "study", "config": marker["config"], "source": marker["sources"][0]}
        Path("out/.luroth.json").write_text(json.dumps(marker))
        Path("out/results").mkdir()
        Path("out/results/provenance.json").write_text(
            json.dumps({"data": compute_checksum(data_path)})
        )
    initial_snapshot = read_directory_state("out")
    for arguments in ([other_data_path], ["-"], [data_path, "--sheet", "2"]):
        result = cli_runner("study", *arguments, "--out", "out", input=other_data_path.read_text())
        assert (result.exit_code, result.snakemake_command) == (1, None)
        assert f"holds a study of {data_path.resolve()}" in result.output
    assert read_directory_state("out") == initial_snapshot

    moved_path = data_path.rename("moved.csv")
    assert cli_runner("study", moved_path, "--out", "out").snakemake_command
    moved_path.write_text(moved_path.read_text() + "\n1,2,3,01\n3,2,1,01")
    assert "62 rows" in cli_runner("study", moved_path, "--out", "out").output
    Path("out/config.yaml").unlink()
    assert "other data" in cli_runner("study", other_data_path, "--out", "out").output


def test_stdin_copy_is_never_overwritten(cli_runner, data_path, other_data_path):
    assert "is empty" in cli_runner("study", "-", "--out", "out", input="").output
    unreadable = data_path.read_text() + "\n1,oops,3,NA"
    assert (
        "standard input, row" in cli_runner("study", "-", "--out", "out", input=unreadable).output
    )
    for _ in range(2):
        assert cli_runner(
            "study", "-", "--out", "out", input=data_path.read_text()
        ).snakemake_command
    assert (
        "other data"
        in cli_runner("study", "-", "--out", "out", input=other_data_path.read_text()).output
    )
    files = yaml.safe_load(Path("out/config.yaml").read_text())["data"]["data"]["files"]
    assert files == {"table": {"path": str(Path("out/data.csv").resolve())}}
    assert Path("out/data.csv").read_bytes() == data_path.read_bytes()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        *((flag, True) for flag in ("-n", "--dryrun", "-pn", "--summ", "--dag", "--list-rules")),
        ("--report report.zip", True),
        ("--report report.zip --report-after-run", False),
        ("-p --config name=-n", False),
        ("--profile slurm", False),
    ],
)
def test_read_only_option_detection(options, expected):
    assert launch.is_read_only_run(options.split()) is expected


@pytest.mark.slow
def test_dry_run_writes_nothing(cli_runner, data_path, capfd):
    assert (
        cli_runner("study", "-", "--out", "new", "--", "-n", input=data_path.read_text()).exit_code
        == 0
    )
    assert cli_runner("reproduce", "--out", "new", "--", "--list-rules").exit_code == 0
    assert not Path("new").exists()

    cli_runner("study", data_path, "--out", "out")
    Path("out/.snakemake/luroth/marker").touch()  # as the run itself would have
    data_path.write_text(data_path.read_text() + "\n1,2,3,NA")
    initial_snapshot = read_directory_state("out")
    assert cli_runner("study", data_path, "--out", "out", "--", "--summary").exit_code == 0
    assert "results/report.html" in capfd.readouterr().out
    files = {path: state for path, state in read_directory_state("out").items() if path.is_file()}
    assert files == {path: state for path, state in initial_snapshot.items() if path.is_file()}


def test_lock_lifetime_and_mutual_exclusion(cli_runner, data_path):
    """A lock survives exec, blocks other runs, and ends with its process even if a child lives."""
    for command in (["study", data_path], ["reproduce"]):
        cli_runner(*command, "--out", command[0])
        # Closing the file drops this process's lock.
        (command[0] / lock.LOCK_PATH).read_bytes()
    lock_code = """
import os, pathlib, subprocess, sys
from luroth.utils.lock import acquire_lock
def acquire_locks():
    for directory in ("study", "reproduce"):
        acquire_lock(pathlib.Path(directory))
"""
    code_after_exec = f"""{lock_code}
print(flush=True), input()
acquire_locks()
job = subprocess.Popen(["cat"], close_fds=False)
print("again", flush=True), job.wait()
"""
    code = (
        f"{lock_code}acquire_locks(); os.execv(sys.executable, [sys.executable, '-c', sys.argv[1]])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, code_after_exec],
        env=os.environ | {"PYTHONPATH": str(SOURCE_DIRECTORY)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as lock_holder:
        lock_holder.stdout.readline()
        data_path.write_text(data_path.read_text() + "\n1,2,3,NA")
        for command in (["study", data_path], ["reproduce"]):
            initial_snapshot = read_directory_state(command[0])
            assert "Another run is in progress" in cli_runner(*command, "--out", command[0]).output
            assert read_directory_state(command[0]) == initial_snapshot
        print(file=lock_holder.stdin, flush=True)
        assert lock_holder.stdout.readline() == "again\n"
        lock_holder.kill()
        lock_holder.wait()
        assert cli_runner("study", data_path, "--out", "study").snakemake_command


def test_unsupported_locking_warns_once(tmp_path, monkeypatch, capsys):
    def raise_no_locks(*_):
        """Stub `fcntl.lockf` on a file system without locks."""
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "lockf", raise_no_locks)
    monkeypatch.setattr(os, "environ", {})
    lock.acquire_lock(tmp_path)
    lock.acquire_lock(tmp_path)
    assert capsys.readouterr().err.count("has no locks") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("study data.csv - --out out", "only FILE"),
        ("reproduce quick --out out", "go after `--`"),
        ("reproduce --out out -- --no-such-option", "--no-such-option"),
        ("reproduce --out out -- --profile none-such", "none-such"),
    ],
)
def test_invalid_arguments_write_nothing(cli_runner, data_path, arguments, message):
    result = cli_runner(*arguments.split())
    assert result.exit_code and message in result.output and not Path("out").exists()


@pytest.mark.parametrize("command", [["study", "data.csv"], ["reproduce"]])
def test_windows_requires_wsl(data_path, command):
    code = """
import sys
sys.modules.update(fcntl=None, resource=None)
from luroth.cli import main
sys.platform = "win32"
main()
"""
    process = subprocess.run(
        [sys.executable, "-c", code, *command, "--out", "out"],
        env=os.environ | {"PYTHONPATH": str(SOURCE_DIRECTORY)},
        capture_output=True,
        text=True,
    )
    (line,) = process.stderr.splitlines()
    assert process.returncode == 1 and "needs WSL" in line


@pytest.mark.slow
def test_read_only_install_and_home(tmp_path):
    unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    has_unshare = shutil.which("unshare") and subprocess.run([*unshare, "true"]).returncode == 0
    skip_unless_available(has_unshare, "needs unshare, and the right to make a mount namespace")
    (home := tmp_path / "home").mkdir()
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(MINIMAL_CONFIG))
    script = """
        for directory in "$HOME" "$PYTHONPATH"; do
            mount --bind "$directory" "$directory"; mount -o remount,bind,ro "$directory"
        done
        "$0" -m luroth reproduce --out out -- --configfile tiny.yaml --cores 2
    """
    process = subprocess.run(
        [*unshare, "bash", "-ec", script, sys.executable],
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": home, "PYTHONPATH": SOURCE_DIRECTORY},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert "MPLCONFIGDIR" not in process.stderr and (tmp_path / "out/results/report.html").exists()


def test_read_errors_are_reported_together(cli_runner, data_path, other_data_path):
    data_path.write_text(data_path.read_text() + "\noops,2,3,NA\n1,2,<3,NA")
    other_data_path.write_text("x,kind\n1,a\n2,b\n")
    output = cli_runner("study", data_path, other_data_path, "--out", "out").output
    assert "'oops'" in output and "'<3'" in output and "other.csv: 'kind' has 2" in output
    assert not Path("out").exists()


def test_multiple_datasets_get_unique_directories(cli_runner, data_path):
    files = [Path("a/tables.csv"), Path("b/tables.csv"), Path("work.csv"), Path("Work.txt")]
    for index, file in enumerate(files):
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"{data_path.read_text()}\n{index},2,3,NA")
    assert cli_runner("study", *files[:2], "--out", "out").snakemake_command
    assert cli_runner("study", *files, "--out", "out").snakemake_command
    names = list(yaml.safe_load(Path("out/config.yaml").read_text())["data"])
    assert names == ["a-tables", "b-tables", "work-3", "Work-4"]
    assert "holds a study of" in cli_runner("study", *files[1:], "--out", "out").output


@pytest.mark.parametrize(
    ("edit", "snakefile"), [("", launch.STUDY_SNAKEFILE), ("#", launch.REPRODUCTION_SNAKEFILE)]
)
def test_legacy_directory_snakefile_selection(cli_runner, data_path, edit, snakefile):
    """An old study directory switches to the study's Snakefile unless its config was edited."""
    create_legacy_study_directory(Path("out"))
    Path("out/config.yaml").write_text(Path("out/config.yaml").read_text() + edit)
    for _ in range(2):
        result = cli_runner("study", "out/measurements.csv", "--label", "species", "--out", "out")
        assert str(snakefile) in result.snakemake_command


def test_overlay_and_profile_are_forwarded(cli_runner, data_path):
    command = cli_runner(
        "reproduce",
        "--out",
        "out",
        "--study",
        "quick",
        "--",
        "--configfile",
        "my.yaml",
        "--profile",
        "slurm",
    ).snakemake_command
    assert command.count("--configfile") == 1
    assert command[-5:] == [
        "--configfile",
        str(launch.find_overlay("quick")),
        "my.yaml",
        "--profile",
        str(ROOT / "profiles/slurm"),
    ]


@pytest.mark.parametrize(
    "options", [["--configfile=my.yaml"], ["--configfile", "old.yaml", "--configfile", "my.yaml"]]
)
def test_configfile_option_preserves_study_config(cli_runner, data_path, options):
    Path("my.yaml").write_text("rivals: [lda]")
    command = cli_runner("study", data_path, "--out", "out", "--", *options).snakemake_command
    index = command.index("my.yaml")
    assert command[index - 2 : index] == ["--configfile", str(Path("out/config.yaml").resolve())]
    assert "--configfile" not in command[index:]


def test_idx_label_file(cli_runner, data_path):
    write_idx(Path("images.idx"), np.arange(12 * 4, dtype=np.uint8).reshape(12, 2, 2))
    write_idx(Path("labels.idx"), np.arange(12, dtype=np.uint8) % 2)
    assert "--label FILE" in cli_runner("study", "images.idx", "--out", "out").output
    cli_runner("study", "images.idx", "--label", "labels.idx", "--out", "out")
    assert list(yaml.safe_load(Path("out/config.yaml").read_text())["data"]["images"]["files"]) == [
        "images",
        "labels",
    ]


@pytest.fixture
def fitted_dataset(data_path):
    """The dataset of `data_path`. A model fitted on it is saved as model.json."""
    dataset = read_dataset("table", {"table": data_path}, {})
    fit_final_model(dataset, ParameterGrid(SCALINGS), 10_000, "skew-tent").save(Path("model.json"))
    return dataset


def test_saved_model_matches_estimator(cli_runner, data_path, fitted_dataset):
    estimator = GLSClassifierCV().fit(
        fitted_dataset.values, fitted_dataset.classes[fitted_dataset.labels]
    )
    saved = json.loads(Path("model.json").read_text())
    predictor = saved["predictor"]
    params = predictor["classifier"]["neuron"] | {"scaling": predictor["scaling"]["scope"]}
    assert {key: params[key] for key in estimator.best_params_} == estimator.best_params_
    expected = [name.replace("=", "'=") for name in estimator.predict(fitted_dataset.values)]
    assert cli_runner("predict", "model.json", data_path).stdout.splitlines() == [
        "prediction",
        *expected,
    ]
    assert set(expected) == {"'=1+1", "NA", "01"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "Upgrade Luroth"),
        ({"version": "1"}, "damaged: version"),
        ({"low": [99, 0, 0, 0]}, "above its high"),
        ({"columns": ["x", "x", "y", "z"]}, "duplicate name"),
        ({"format": "other"}, "is not a model"),
        ({"low": [0]}, "differ in length"),
        ({"class_sums": "none"}, "damaged: class_sums"),
        ({"q": 0}, "model.json is damaged: .* is silent"),
        ({"columns": ["x", "y", "z", "w"]}, "'w'"),
    ],
)
def test_invalid_model_is_rejected(cli_runner, data_path, change, message):
    Path("model.json").write_text(
        json.dumps(json.loads((RELEASED_DIRECTORY / "model.json").read_text()) | change)
    )
    result = cli_runner("predict", "model.json", data_path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert re.search(message, result.stderr)


def test_empty_row_is_rejected(cli_runner, data_path, fitted_dataset):
    data_path.write_text("x,y,z\n5,0,0\n\n0,5,0\n")
    assert cli_runner("predict", "model.json", data_path).stdout.split() == [
        "prediction",
        "'=1+1",
        "NA",
    ]
    data_path.write_text("x,y,z\n5,0,0\n,,\n0,5,0\n")
    result = cli_runner("predict", "model.json", data_path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "row 3 has no values" in result.stderr


def test_out_of_range_warning(cli_runner, data_path, fitted_dataset):
    assert not cli_runner("predict", "model.json", data_path).stderr
    data_path.write_text("x,y,z\n500,100,1\n")
    assert "'x' runs from 500" in cli_runner("predict", "model.json", data_path).stderr


def test_missing_version_is_rejected(cli_runner, data_path, fitted_dataset):
    Path("model.json").write_text(Path("model.json").read_text().replace('"version": 3,', ""))
    assert "damaged: version" in cli_runner("predict", "model.json", data_path).stderr


def test_edited_config_expands_home_directory(cli_runner, data_path, monkeypatch):
    monkeypatch.setenv("HOME", str(Path.cwd()))
    cli_runner("study", data_path, "--out", "out")
    config_path = Path("out/config.yaml")
    config_path.write_text(config_path.read_text().replace(str(data_path.resolve()), "~/data.csv"))
    assert "~/data.csv" in config_path.read_text()
    assert cli_runner("study", data_path, "--out", "out").snakemake_command
