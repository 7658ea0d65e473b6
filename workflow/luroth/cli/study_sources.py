"""Validate a study's sources: each must be readable, and match the output directory's study."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.dispatch import infer_format, map_files_by_role
from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.readers.study import read_study_dataset
from luroth.utils.errors import LurothError

# A dataset's `format`, `files` and `read` options, as stored in the config.
DatasetSource = dict[str, Any]


def build_source(file: Path, read_options: dict[str, Any]) -> DatasetSource:
    """Return the config entry for the data `file`: its `format`, `files` and `read` options."""
    files = map_files_by_role(file, read_options.get("label"))
    source_options = {
        key: value for key, value in read_options.items() if key != "label" or "labels" not in files
    }
    paths = {role: {"path": str(path.resolve())} for role, path in files.items()}
    return {"format": infer_format(file), "files": paths, "read": source_options}


def get_recorded_sources(recorded_metadata: dict[str, Any]) -> list[DatasetSource]:
    """Return the sources in the output directory's marker. Luroth 0.1 recorded a single one."""
    if "sources" in recorded_metadata:
        return list(recorded_metadata["sources"])
    return [recorded_metadata["source"]] if "source" in recorded_metadata else []


def reject_source_change(
    directory: Path,
    recorded_metadata: dict[str, Any],
    sources: list[DatasetSource],
    checksums: list[dict[str, str]],
    names: list[str],
    is_stdin: bool,
) -> None:
    """Raise unless `sources` include every recorded source. The three lists are parallel."""
    for index, recorded_source in enumerate(get_recorded_sources(recorded_metadata)):
        recorded_checksums = _read_recorded_checksums(directory, recorded_metadata, index)
        if not any(
            _is_same_source(recorded_source, recorded_checksums, source, source_checksums, is_stdin)
            for source, source_checksums in zip(sources, checksums, strict=True)
        ):
            raise _build_source_mismatch_error(directory, recorded_source, names)


def _read_recorded_checksums(directory: Path, recorded_metadata: dict[str, Any], index: int) -> str:
    """Return text that contains the previous run's checksums of source `index`, or ""."""
    if "checksums" in recorded_metadata:
        return " ".join(recorded_metadata["checksums"][index].values())
    # An older marker has no checksums, but a finished run's provenance.json does.
    with suppress(OSError):
        return (directory / "results/provenance.json").read_text(encoding="utf-8")
    return ""


def _is_same_source(
    recorded_source: DatasetSource,
    recorded_checksums: str,
    source: DatasetSource,
    checksums: dict[str, str],
    is_stdin: bool,
) -> bool:
    """Return whether each file has its recorded path (edited) or its recorded checksum (moved)."""
    return recorded_source["read"].get("sheet") == source["read"].get("sheet") and all(
        checksums[role] in recorded_checksums
        or (entry == recorded_source["files"].get(role) and not is_stdin)
        for role, entry in source["files"].items()
    )


def _build_source_mismatch_error(
    directory: Path, recorded_source: DatasetSource, names: list[str]
) -> LurothError:
    recorded_paths = " and ".join(entry["path"] for entry in recorded_source["files"].values())
    return LurothError(
        f"{directory} holds a study of {recorded_paths}, and {', '.join(names)} is other data or "
        "another sheet. Give --out another directory, so that its model and report are kept."
    )


def read_sources(
    titles: list[str],
    sources: list[DatasetSource],
    paths: list[dict[str, Path]],
    aliases: dict[str, str],
) -> tuple[list[Dataset], str]:
    """Read every source, and raise all errors together. Return the datasets and a summary.

    The three lists are parallel. `aliases` maps a temporary path to its name in messages.
    """
    problems, lines, datasets = [], [], []
    for title, source, files in zip(titles, sources, paths, strict=True):
        try:
            dataset = read_study_dataset(
                source["format"], files, StudyReadOptions.parse_options(source["read"])
            )
        except LurothError as error:
            problems.append(str(error))
            continue
        datasets.append(dataset)
        label_text = f" in {dataset.label!r}" if dataset.label else ""
        lines += [
            f"{title}: {len(dataset.labels):,} rows, {dataset.values.shape[1]:,} features, "
            f"{len(dataset.classes):,} classes{label_text}.",
            *(f"  {note}" for note in (*dataset.notes, *dataset.private_notes)),
        ]
    message = "\n".join(problems or lines)
    # Temporary paths are deleted before the user sees them.
    for temporary_path, name in aliases.items():
        message = message.replace(temporary_path, name)
    if problems:
        raise LurothError(message)
    return datasets, message


def reject_label_change(
    directory: Path,
    recorded_sources: list[DatasetSource],
    sources: list[DatasetSource],
    labels: list[str],
) -> None:
    """Raise if a saved model predicts another label. Another reference to the same one is valid."""
    results = directory / "results"
    for path in (*results.glob("model.json"), *results.glob("*/model.json")):
        try:
            saved_label = json.loads(path.read_bytes()).get("label")
        except (ValueError, AttributeError):
            continue
        if saved_label:
            is_same = saved_label in labels
        else:  # arrays and images have no column name
            is_same = _collect_label_references(recorded_sources) <= _collect_label_references(
                sources
            )
        if not is_same:
            raise LurothError(
                f"{path} predicts {repr(saved_label) if saved_label else 'another label'}, and "
                f"this study would replace it. Give --out another directory, or delete that file."
            )


def _collect_label_references(sources: list[DatasetSource]) -> set[str]:
    """Return each source's `label` option, or else its labels file entry, as strings."""
    return {
        str(source["read"].get("label", source["files"].get("labels", ""))) for source in sources
    }
