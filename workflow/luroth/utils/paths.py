"""Resolve a relative path in a config: a data file, a mirror or a user's module."""

import filecmp
import os
from pathlib import Path

from luroth.utils.errors import LurothError

# The directory that the user ran the command from. Jobs inherit it from the workflow.
LAUNCH_DIRECTORY_VARIABLE = "LUROTH_LAUNCH_DIRECTORY"


def get_launch_directory() -> Path:
    return Path(os.environ.get(LAUNCH_DIRECTORY_VARIABLE) or Path.cwd())


def resolve_path(path: str | Path, output_directory: Path = Path()) -> Path:
    """Look for `path` in the launch directory and in `output_directory`, a job's working directory.

    Return the path in `output_directory` unless only the launch directory has it, so that a job's
    params stay the same when a run is moved. Raise LurothError if the two differ in content.
    """
    path = Path(path).expanduser()
    launch_path, output_path = get_launch_directory() / path, output_directory / path
    if not launch_path.exists():
        return output_path
    if not output_path.exists():
        return launch_path
    if not _has_same_content(launch_path, output_path):
        raise LurothError(
            f"The relative path {path} is ambiguous: {launch_path} and {output_path.absolute()} "
            "both exist, and differ. Rename one of them, or run from another directory."
        )
    return output_path


def format_missing_path(config_key: str, path: Path) -> str:
    """Return the error message for a result of `resolve_path` that does not exist."""
    directories = dict.fromkeys(map(str, [get_launch_directory(), Path.cwd()]))
    searched = "" if path.is_absolute() else f" in {' or in '.join(directories)}"
    return f"{config_key}: there is no file {path}{searched}. Correct the path."


def _has_same_content(first: Path, second: Path) -> bool:
    if first.samefile(second):
        return True
    if not (first.is_dir() and second.is_dir()):
        return filecmp.cmp(first, second, shallow=False)
    names = {child.name for child in first.iterdir()}
    return names == {child.name for child in second.iterdir()} and all(
        _has_same_content(first / name, second / name) for name in names
    )
