"""NumPy's .npz archives."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.arrays import (
    build_dataset,
    validate_label_vector,
    validate_sample_array,
)
from luroth.datasets.readers.limits import check_limit
from luroth.datasets.readers.lookup import find_index
from luroth.datasets.readers.tokens import casefold_name, format_list
from luroth.utils.arrays import Array
from luroth.utils.errors import LurothError


def read_npz(path: Path, label: str | int | None) -> Dataset:
    names = _list_array_names(path)
    label_name = names[find_index(str(path), names, "y" if label is None else label, "label")]
    samples_name = _find_samples_array_name(path, [name for name in names if name != label_name])
    samples = _load_samples(path, samples_name)
    labels = validate_label_vector(path, _load_array(path, label_name), len(samples))
    notes = [f"Ignored array {name!r}." for name in names if name not in (label_name, samples_name)]
    dataset = build_dataset(path, samples, labels, len(samples))
    return replace(dataset, notes=np.array(notes, dtype=str))


def read_npz_samples(path: Path, label: str | int | None) -> Array:
    """Return the samples array only. `label` names the array to skip, by default `y`."""
    names = [
        name
        for name in _list_array_names(path)
        if casefold_name(name) != casefold_name(str(label or "y"))
    ]
    return _load_samples(path, _find_samples_array_name(path, names))


def _list_array_names(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
    except zipfile.BadZipFile as error:
        raise LurothError(
            f"{path} is damaged, or is not an .npz file. Write it with numpy.savez(path, X=X, y=y)."
        ) from error
    check_limit(path, "bytes once unpacked", sum(member.file_size for member in members))
    return [member.filename.removesuffix(".npy") for member in members]


def _find_samples_array_name(path: Path, names: list[str]) -> str:
    matches = [name for name in names if name in ("X", "x")] or names
    if len(matches) != 1:
        raise LurothError(
            f"{path}: cannot tell which array holds the samples (besides the labels it has "
            f"{format_list(names) or 'none'}). Name it X, as in numpy.savez(path, X=X, y=y)."
        )
    return matches[0]


def _load_samples(path: Path, name: str) -> Array:
    samples = _load_array(path, name)
    if samples.ndim == 2 and samples.dtype == np.uint8:
        samples = samples.astype(np.int16)  # flat rows are a table's, and only images stay 8-bit
    return validate_sample_array(path, samples)


def _load_array(path: Path, name: str) -> Array:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return np.asarray(arrays[name])
    except (ValueError, MemoryError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LurothError(
            f"{path}: cannot read the array {name!r} ({error}). Save it again as numbers or, "
            "for labels, as y.astype(str)."
        ) from error
