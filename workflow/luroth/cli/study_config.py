"""Generate a study's config.yaml from the command's arguments, unless the user has edited it."""

import copy
import hashlib
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from luroth.cli import launch, study_sources
from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.images import compute_path_checksum
from luroth.leaderboard import dataset_cache
from luroth.leaderboard.config import (
    RESERVED_NAMES,
    CrossValidationConfig,
    StudyConfig,
    StudyOptions,
)
from luroth.utils.checksum import compute_checksum
from luroth.utils.errors import LurothError
from luroth.utils.files import write_atomically, write_text
from luroth.utils.paths import resolve_path

_CONFIG_FILE_NAME, _STDIN_FILE_NAME = "config.yaml", "data.csv"
_CONFIG_HEADER = """\
# A Luroth study. Edit this file, and run the same command again: only what changed is rerun.
# docs/study.md explains every key.
"""


@dataclass(frozen=True)
class PendingStudyConfig:
    """The config and metadata that a study will write to its output directory."""

    output_directory: Path
    metadata: dict[str, Any]
    # None if the user has edited the config, which is then not overwritten.
    config: dict[str, Any] | None
    # A temporary copy of standard input, if the output directory does not have one yet.
    stdin_path: Path | None
    snakefile: Path
    # The datasets that validation read, in the order of `config["data"]`.
    datasets: list[Dataset] = field(default_factory=list)

    def write_preview(self, temporary_directory: Path) -> Path:
        """Return the path of a config for a dry run, without writing to the output directory."""
        if self.config is None:
            return self.output_directory / _CONFIG_FILE_NAME
        config = copy.deepcopy(self.config)
        if self.stdin_path:
            next(iter(config["data"].values()))["files"]["table"]["path"] = str(self.stdin_path)
        write_text(temporary_directory / _CONFIG_FILE_NAME, _serialize_config(config))
        return temporary_directory / _CONFIG_FILE_NAME

    def save(self) -> Path:
        """Write the directory's metadata, any piped data and the config; return its path."""
        path = self.output_directory / _CONFIG_FILE_NAME
        # In this order, an interruption leaves no config that could be mistaken for an edited one.
        if self.config is not None:
            path.unlink(missing_ok=True)
        launch.write_marker(self.output_directory, "study", **self.metadata)
        if self.stdin_path:
            with write_atomically(self.output_directory / _STDIN_FILE_NAME) as temporary_path:
                shutil.copyfile(self.stdin_path, temporary_path)
        if self.config is not None:
            write_text(path, _serialize_config(self.config))
        return path

    def cache_datasets(self, reader_digest: str) -> None:
        """Pass `datasets` to the `read` jobs. `reader_digest` identifies the reader's code."""
        dataset_cache.clear_cache(self.output_directory)
        if self.config is None:
            return
        for (name, dataset_config), checksums, dataset in zip(
            StudyConfig.parse(self.config).data.items(),
            self.metadata["checksums"],
            self.datasets,
            strict=True,
        ):
            key = dataset_cache.compute_cache_key(dataset_config, checksums, reader_digest)
            dataset_cache.store_dataset(self.output_directory, name, key, dataset)


def prepare_study_config(
    directory: Path,
    recorded_metadata: dict[str, Any],
    files: Sequence[Path],
    read_options: dict[str, Any],
    model: str | None,
    temporary_directory: Path,
    show_errors: bool = False,
) -> PendingStudyConfig:
    """Validate the arguments, and generate the config unless the user has edited it.

    `recorded_metadata` is the output directory's marker. Only `temporary_directory` is written to.
    """
    names, stdin_path = list(map(str, files)), None
    if names == ["-"]:
        names, files = ["standard input"], [directory / _STDIN_FILE_NAME]
        stdin_path = _capture_stdin(files[0], temporary_directory / _STDIN_FILE_NAME)
    elif "-" in names:
        raise LurothError("Standard input must be a study's only FILE. Save it as a file first.")
    for file in (path for path in files if not (stdin_path or path.is_file() or path.is_dir())):
        raise LurothError(f"{file} is not an ordinary file. Pipe it in, and give - as FILE.")
    sources = [study_sources.build_source(file, read_options) for file in files]
    paths = [
        {role: stdin_path or Path(entry["path"]) for role, entry in source["files"].items()}
        for source in sources
    ]
    checksums = [
        {role: compute_path_checksum(path) for role, path in paths_by_role.items()}
        for paths_by_role in paths
    ]
    metadata = {"sources": sources, "checksums": checksums}

    path = directory / _CONFIG_FILE_NAME
    recorded_sources = study_sources.get_recorded_sources(recorded_metadata)
    if path.exists() and compute_checksum(path) != recorded_metadata.get("config"):
        recorded_options = recorded_sources[0]["read"] if recorded_sources else {}
        snakefile = _validate_edited_config(
            path, sources, recorded_options, model, recorded_metadata.get("model"), show_errors
        )
        print(f"Using {path} as you edited it.", file=sys.stderr)
        metadata["sources"] = [source | {"read": recorded_options} for source in sources]
        return PendingStudyConfig(
            directory,
            metadata | {key: recorded_metadata.get(key) for key in ("config", "model")},
            None,
            stdin_path,
            snakefile,
        )

    study_sources.reject_source_change(
        directory, recorded_metadata, sources, checksums, names, bool(stdin_path)
    )
    StudyOptions.parse({"model": model})
    titles = _derive_titles(files)
    datasets, summary = study_sources.read_sources(
        titles, sources, paths, {str(temporary_directory / _STDIN_FILE_NAME): names[0]}
    )
    study_sources.reject_label_change(
        directory, recorded_sources, sources, [dataset.label for dataset in datasets]
    )
    print(summary, file=sys.stderr)
    config = {
        "data": {
            name: {"title": title, **source}
            for name, title, source in zip(
                _derive_directory_names(titles), titles, sources, strict=True
            )
        },
        "model": model,
        "show_errors": show_errors,
        "rivals": None,
        "methods": {},
        "cross_validation": CrossValidationConfig().model_dump(),
    }
    StudyConfig.parse(config)
    digest = hashlib.sha256(_serialize_config(config).encode()).hexdigest()
    return PendingStudyConfig(
        directory,
        {"config": digest, "model": model, **metadata},
        config,
        stdin_path,
        launch.STUDY_SNAKEFILE,
        datasets,
    )


def _capture_stdin(saved_path: Path, temporary_path: Path) -> Path | None:
    """Copy standard input to `temporary_path` and return it, or None if it equals `saved_path`."""
    with temporary_path.open("wb") as output_file:
        shutil.copyfileobj(sys.stdin.buffer, output_file)
    if not temporary_path.stat().st_size:
        raise LurothError("Standard input is empty. Pipe a table in, or name its file.")
    if not saved_path.exists():
        return temporary_path
    if compute_checksum(saved_path) != compute_checksum(temporary_path):
        raise LurothError(
            f"Standard input is other data than {saved_path}, which it would replace. Give --out "
            "another directory."
        )
    return None


def _derive_titles(files: Sequence[Path]) -> list[str]:
    """Return each file's name, prefixed with its directory's name if it is not unique."""
    absolute_paths = [
        file.resolve() if file.name in ("", "..") else file.absolute() for file in files
    ]
    names = [file.name for file in absolute_paths]
    return [
        path.name if names.count(path.name) == 1 else f"{path.parent.name}/{path.name}"
        for path in absolute_paths
    ]


def _derive_directory_names(titles: list[str]) -> list[str]:
    """Return a unique, unreserved directory name for each title, without file extensions."""
    names: list[str] = []
    for title in titles:
        stem = re.sub(r"(?<=.)(\.[a-z]\w{1,7}){1,2}$", "", title, flags=re.IGNORECASE)
        name = stem = re.sub(r"[\W_]+", "-", stem)[:50].strip("-") or "data"
        # Some file systems ignore case.
        while name.casefold() in (*RESERVED_NAMES, *map(str.casefold, names)):
            name = f"{stem}-{len(names) + 1}" if name == stem else f"{name}0"
        names.append(name)
    return names


def _serialize_config(config: dict[str, Any]) -> str:
    return _CONFIG_HEADER + yaml.safe_dump(
        config, sort_keys=False, allow_unicode=True, default_flow_style=None
    )


def _validate_edited_config(
    path: Path,
    sources: list[study_sources.DatasetSource],
    recorded_options: dict[str, Any],
    model: str | None,
    recorded_model: str | None,
    show_errors: bool,
) -> Path:
    """Reject arguments that conflict with the edited config, and return the Snakefile for it.

    `recorded_options` and `recorded_model` are those of the command that generated the config.
    """
    try:
        with path.open("rb") as file:
            config = yaml.safe_load(file)
        # Luroth 0.1 wrote an overlay for the reproduction, whose rules still run it.
        is_overlay = "datasets" in config and "data" not in config
        entries = [config["datasets"]["data"]] if is_overlay else list(config["data"].values())
        options_by_path = {
            resolve_path(file["path"], path.parent).resolve(): entry.get("read")
            for entry in entries
            for file in entry["files"].values()
        }
    except yaml.YAMLError as error:
        raise LurothError(f"{path} is not valid YAML. Correct it: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise LurothError(
            f"{path} has no path under its dataset's `files`. Restore it, or delete the file "
            "to regenerate it."
        ) from None
    for source in sources:
        for data_path in (Path(entry["path"]) for entry in source["files"].values()):
            if data_path not in options_by_path:
                raise LurothError(
                    f"{path} was edited, and names {', '.join(map(str, options_by_path))}, not "
                    f"{data_path}. Change its path, or give --out another directory."
                )
            if source["read"] not in (recorded_options, options_by_path[data_path]):
                raise LurothError(
                    f"{path} was edited, and was written for other options. Repeat the first "
                    "command and make the change under `read` in that file, or give --out another "
                    "directory."
                )
    if model not in ((None, "gls") if is_overlay else (None, recorded_model, config.get("model"))):
        hint = "Give --out a new directory" if is_overlay else f"Set `model: {model}` there"
        raise LurothError(f"{path} was edited, so --model cannot change it. {hint}.")
    if show_errors and not config.get("show_errors"):
        raise LurothError(
            f"{path} was edited, so --show-errors cannot change it. Set `show_errors: true` there."
        )
    return launch.REPRODUCTION_SNAKEFILE if is_overlay else launch.STUDY_SNAKEFILE
