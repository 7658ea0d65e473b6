"""Launch Snakemake on the bundled workflow, in the user's output directory."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

from luroth.pipeline.snakemake_compat import is_read_only_command, load_command_config
from luroth.utils import lock
from luroth.utils.errors import LurothError
from luroth.utils.files import write_json

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel bundles the workflow's files in the package. A checkout has them at the repository root.
WORKFLOW_ROOT = (
    _PACKAGE_DIRECTORY / "bundle"
    if (_PACKAGE_DIRECTORY / "bundle").is_dir()
    else _PACKAGE_DIRECTORY.parents[1]
)
REPRODUCTION_SNAKEFILE, STUDY_SNAKEFILE = (
    WORKFLOW_ROOT / "Snakefile",
    WORKFLOW_ROOT / "workflow/study/Snakefile",
)
_SNAKEMAKE_COMMAND = (sys.executable, "-P", "-m", "luroth.pipeline.interrupt")
_MARKER_FILE_NAME = ".luroth.json"
_CONFIG_FILE_FLAGS, _PROFILE_FLAGS = (
    ("--configfile", "--configfiles"),
    ("--profile", "--workflow-profile"),
)


def find_overlay(name: str) -> Path:
    """Return the path of the bundled config file workflow/studies/`name`.yaml."""
    overlay_paths = {
        path.stem: path for path in sorted((WORKFLOW_ROOT / "workflow/studies").glob("*.yaml"))
    }
    if name not in overlay_paths:
        raise LurothError(
            f"--study: there is no overlay '{name}'. Choose from {', '.join(overlay_paths)}, or "
            "give your own after the other options: -- --configfile FILE"
        )
    return overlay_paths[name]


def validate_output_directory(directory: Path, command: str) -> dict[str, Any]:
    """Return the metadata in `directory`/.luroth.json, or {} for a new or empty directory.

    Raise LurothError for a non-empty directory that `command` did not create.
    """
    # The lock file is created before the marker, so an interrupted run may leave only the lock.
    lock_paths = {directory / part for part in (lock.LOCK_PATH, *lock.LOCK_PATH.parents)}
    if all(path in lock_paths for path in directory.rglob("*")):
        return {}
    try:
        metadata = dict(json.loads((directory / _MARKER_FILE_NAME).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        metadata = {}
    if metadata.get("command") != command:
        raise LurothError(
            f"{directory} is not empty, and `luroth {command}` did not create it. Give --out a "
            "new or empty directory."
        )
    return metadata


def lock_output_directory(directory: Path, command: str, expected_metadata: dict[str, Any]) -> None:
    """Lock `directory` before any write, and check that its metadata is `expected_metadata`."""
    lock.acquire_lock(directory)
    if validate_output_directory(directory, command) != expected_metadata:
        raise LurothError(f"Another run has just changed {directory}. Repeat the command.")


def write_marker(directory: Path, command: str, **metadata: Any) -> None:
    """Write .luroth.json, which records that `luroth <command>` created `directory`."""
    write_json(directory / _MARKER_FILE_NAME, {"command": command, **metadata})


def is_read_only_run(options: Sequence[str]) -> bool:
    """Return whether `options` run no job. Snakemake's parser exits on --help or a bad option."""
    if not options:
        return False
    return is_read_only_command(_build_arguments(REPRODUCTION_SNAKEFILE, Path(), [], options))


def load_user_config(options: Sequence[str]) -> dict[str, Any]:
    """Return the merged config of --configfile and --config in the valid Snakemake `options`."""
    if not options:
        return {}
    return load_command_config(_build_arguments(REPRODUCTION_SNAKEFILE, Path(), [], options))


def run_snakemake_read_only(
    snakefile: Path, directory: Path, config_paths: Sequence[Path], options: Sequence[str]
) -> NoReturn:
    """Run Snakemake with read-only `options`, and exit. A directory with no run is untouched."""
    with TemporaryDirectory(prefix="luroth-") as temporary_directory:
        working_directory = (
            directory if (directory / _MARKER_FILE_NAME).exists() else Path(temporary_directory)
        )
        # Without --dry-run, Snakemake writes a log file even for read-only options.
        command = [
            *_SNAKEMAKE_COMMAND,
            "--dry-run",
            *_build_arguments(snakefile, working_directory, config_paths, options),
        ]
        sys.exit(
            subprocess.run(
                command, env=os.environ | _build_cache_environment(Path(temporary_directory))
            ).returncode
        )


def execute_snakemake(
    snakefile: Path, directory: Path, config_paths: Sequence[Path], options: Sequence[str]
) -> NoReturn:
    """Replace this process with Snakemake, which takes over signals, exit status and the lock."""
    os.environ.update(_build_cache_environment(directory.resolve() / lock.LOCK_PATH.parent))
    sys.stderr.flush()
    os.execv(
        sys.executable,
        [*_SNAKEMAKE_COMMAND, *_build_arguments(snakefile, directory, config_paths, options)],
    )


def _build_cache_environment(fallback_directory: Path) -> dict[str, str]:
    """Return variables that move Snakemake's and Matplotlib's caches if they are read-only."""
    default_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "snakemake").expanduser()
    existing_ancestor = next(
        path for path in (default_cache, *default_cache.parents) if os.access(path, os.F_OK)
    )
    if existing_ancestor.is_dir() and os.access(existing_ancestor, os.W_OK):
        return {}
    return {
        "XDG_CACHE_HOME": str(fallback_directory / "cache"),
        "MPLCONFIGDIR": str(fallback_directory / "cache/matplotlib"),
    }


def _build_arguments(
    snakefile: Path, directory: Path, config_paths: Sequence[Path], options: Sequence[str]
) -> list[str]:
    """Return Snakemake's arguments: Luroth's defaults merged with the user's `options`."""
    # The workflow finds the user's code through PWD, which only a shell keeps up to date.
    os.environ["PWD"] = str(Path.cwd())
    config_arguments = [str(config.resolve()) for config in config_paths]
    user_arguments: list[str] = []
    for previous, argument in pairwise(["", *options]):
        name, equals, value = argument.partition("=")
        if name in _CONFIG_FILE_FLAGS and equals:
            config_arguments.append(value)
        elif name in _PROFILE_FLAGS and equals:
            user_arguments += [name, _resolve_profile(value)]
        else:
            user_arguments.append(
                _resolve_profile(argument) if previous in _PROFILE_FLAGS else argument
            )
        if "--config" in user_arguments and re.match(r"\w+\.[\w.]+=", argument):
            raise LurothError(f"--config {argument}: nest the keys, as in 'seeds={{curves: 5}}'.")
    # Snakemake keeps only the last of a repeated option, so extend the user's last --configfile.
    flag_indices = [
        index for index, argument in enumerate(user_arguments) if argument in _CONFIG_FILE_FLAGS
    ]
    command = []
    if flag_indices:
        user_arguments[flag_indices[-1] + 1 : flag_indices[-1] + 1] = config_arguments
    elif config_arguments:
        command += ["--configfile", *config_arguments]
    command += ["--quiet", "host", "--logger", "luroth"]
    command += ["--snakefile", str(snakefile), "--directory", str(directory.resolve())]
    if not set(_PROFILE_FLAGS) & set(user_arguments):
        command += ["--cores", "all"]
    if "--workflow-profile" not in user_arguments:
        # An absolute path, or Snakemake would use any local directory named "default".
        command += ["--workflow-profile", str(WORKFLOW_ROOT / "profiles/default")]
    return [*command, *user_arguments]


def _resolve_profile(profile: str) -> str:
    """Return the path of the bundled profile named `profile`, unless it is an existing path."""
    bundled_path = WORKFLOW_ROOT / "profiles" / Path(profile).name
    return str(bundled_path) if bundled_path.is_dir() and not Path(profile).exists() else profile
