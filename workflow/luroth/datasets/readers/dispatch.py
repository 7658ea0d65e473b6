"""Read data from files in any supported format."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.duplicates import drop_duplicates
from luroth.datasets.outliers import (
    clip_outliers,
    find_out_of_bounds,
    fit_fences,
    fit_isolation_bounds,
)
from luroth.datasets.readers.arrays import validate_sample_array
from luroth.datasets.readers.cifar import read_cifar
from luroth.datasets.readers.idx import read_idx, read_idx_array
from luroth.datasets.readers.images import is_image, read_image_directory
from luroth.datasets.readers.npz import read_npz, read_npz_samples
from luroth.datasets.readers.options import ReadOptions, format_option
from luroth.datasets.readers.tokens import format_list
from luroth.utils.arrays import Array, Bools, Ints
from luroth.utils.errors import LurothError

# The sets of files that each format can be read from.
FILE_ROLES_BY_FORMAT: dict[str, list[tuple[str, ...]]] = {
    "idx": [("images", "labels"), ("images", "labels", "test_images", "test_labels")],
    "cifar": [("archive",)],
    "table": [("table",)],
    "npz": [("table",)],
    "images": [("folder",)],
}


def infer_format(path: Path) -> str:
    name = path.name.lower()
    if path.is_dir() or is_image(path):
        return "images"
    if name.endswith(".npz"):
        return "npz"
    if name.endswith((".tar.gz", ".tgz", ".tar")):
        return "cifar"
    return "idx" if re.search(r"([-._]idx\d?(-\w+)?|ubyte)(\.gz)?$", name) else "table"


def map_files_by_role(path: Path, label: object) -> dict[str, Path]:
    """Return the input files by role. For IDX, `label` is the path of the labels file."""
    format = infer_format(path)
    if format != "idx":
        return {FILE_ROLES_BY_FORMAT[format][0][0]: path}
    if not Path(str(label or "")).is_file():
        raise LurothError(f"{path} is an IDX file, which has no labels. Set --label FILE.")
    return {"images": path, "labels": Path(str(label))}


def read_dataset(
    format: str, files: Mapping[str, Path], options: ReadOptions | Mapping[str, Any]
) -> Dataset:
    """Read `files`, keyed by their roles in FILE_ROLES_BY_FORMAT; treat duplicates and outliers."""
    if format not in FILE_ROLES_BY_FORMAT:
        raise LurothError(f"{format!r} is not a format: use {', '.join(FILE_ROLES_BY_FORMAT)}.")
    if set(files) not in map(set, FILE_ROLES_BY_FORMAT[format]):
        required_roles = "; or ".join(", ".join(roles) for roles in FILE_ROLES_BY_FORMAT[format])
        raise LurothError(
            f"The {format} format needs these files: {required_roles}. Got: {list(files)}."
        )
    for path in files.values():
        check_readable(path)
    read_options = ReadOptions.parse_options(options)
    if format == "table":
        return _clean_dataset(*_read_table(files["table"], read_options), read_options)
    check_options(format, path, read_options.model_dump(exclude_defaults=True))
    if format == "npz":
        data = read_npz(files["table"], read_options.label)
    elif format == "images":
        data = read_image_directory(files["folder"], read_options.label)
    else:
        data = read_idx(files) if format == "idx" else read_cifar(files["archive"])
    return _clean_dataset(data, np.arange(len(data.labels)) + 1, read_options)


def check_options(format: str, path: Path, option_names: Iterable[str]) -> None:
    """Raise LurothError for an option that the non-tabular `format` does not support."""
    supported_names = {"repeats", "wild_cells", *(["label"] if format in ("npz", "images") else [])}
    if unsupported_names := sorted({*option_names} - supported_names):
        raise LurothError(
            f"{path}: the {format} format has no option {unsupported_names[0]}. Remove it."
        )


def read_unlabelled_array(path: Path, options: ReadOptions) -> Array:
    """Return one row for each sample of an .npz, IDX or CIFAR file."""
    check_readable(path)
    format = infer_format(path)
    if format == "cifar":
        samples = read_cifar(path).values
    elif format == "npz":
        samples = read_npz_samples(path, options.label)
    else:
        samples = validate_sample_array(path, read_idx_array(path))
    return samples.reshape(len(samples), -1)


def describe_outliers(is_changed: Bools, names: Array, policy: str) -> str:
    """Return the report's note on the `is_changed` mask (rows, columns); `names` are columns."""
    action = "Clipped" if policy == "clip" else "Used the median for"
    return (
        f"{action} {is_changed.sum():,} outlier(s), in "
        f"{format_list(names[is_changed.any(axis=0)].tolist())}. If a value is a code for a "
        f"missing one, set {format_option('na_values', 'VALUE')}; to use them as they are, "
        "--wild-cells keep."
    )


def _read_table(path: Path, options: ReadOptions) -> tuple[Dataset, Ints]:
    """Return the dataset, and each row's number in the file."""
    from luroth.datasets.checks.leakage import SERIAL_NUMBER_EVIDENCE, find_target_leakage
    from luroth.datasets.readers.labelled import read_labelled_table

    data, table, row_indices, *_ = read_labelled_table(path, options)
    for name, evidence in find_target_leakage(data, table.keep_option_names).items():
        message = (
            f"{name!r} {evidence}. Leave it out with {format_option('ignore', name)}, or confirm it"
        )
        message += f" with {format_option('keep', name)}."
        if evidence == SERIAL_NUMBER_EVIDENCE:
            raise LurothError(f"{table.source_name}: {message}")
        data = data.add_note(f"Possible target leakage: {message}")
    return data, np.array(table.row_numbers)[row_indices]


def _clean_dataset(data: Dataset, row_numbers: Ints, options: ReadOptions) -> Dataset:
    """Apply the `repeats` and `wild_cells` options, for duplicates and outliers."""
    if options.repeats == "drop":
        data = drop_duplicates(data, row_numbers)
    if options.wild_cells == "keep" or not data.columns.size:
        return data
    # A split has too few training rows to estimate quartiles, so the bounds come from all the rows
    # that it may sample. They apply only to columns with isolated values, and use no label.
    training_pool = data.values[: data.test_start]
    bounds = fit_isolation_bounds(training_pool)
    if np.isinf(bounds).all():
        return data
    if options.wild_cells == "clip":
        bounds = np.where(np.isinf(bounds).all(axis=0), bounds, fit_fences(training_pool))
    if not (is_outlier := find_out_of_bounds(data.values, bounds)).any():
        return data
    data = data.add_note(describe_outliers(is_outlier, data.columns, options.wild_cells))
    if options.wild_cells == "clip":
        values = clip_outliers(data.values, bounds)
    else:
        medians = np.nanmedian(np.where(is_outlier, np.nan, data.values), axis=0)
        values = np.where(is_outlier, medians, data.values)
    return replace(data, values=values, outlier_policy=options.wild_cells, outlier_bounds=bounds)


def check_readable(path: Path) -> None:
    try:
        # A pipe can be opened only once.
        if str(path) != "-" and not path.is_fifo() and not path.is_dir():
            path.open("rb").close()
    except OSError as error:
        raise LurothError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
