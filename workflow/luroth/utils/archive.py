"""Deterministic, pickle-free .npz files for the data that jobs exchange."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Self, get_origin

import numpy as np

from luroth.utils.arrays import Array
from luroth.utils.errors import LurothError
from luroth.utils.files import write_atomically


def save_arrays(path: Path, arrays: Iterable[tuple[str, Any]], compress: bool = False) -> None:
    """Write (name, array) pairs one at a time, so that `arrays` can be a lazy generator."""
    compression = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with (
        write_atomically(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", compression, compresslevel=1) as archive,
    ):
        for name, array in arrays:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def save_columns(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write one array for each key of `rows`."""
    columns = ((name, [row[name] for row in rows]) for name in (rows[0] if rows else ()))
    save_arrays(path, columns, compress=True)


class NpzArchive(Mapping[str, Array]):
    """A lazy, read-only mapping of the arrays in a file that `save_arrays` wrote."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._arrays = np.load(path, allow_pickle=False)

    def __getitem__(self, name: str) -> Array:
        try:
            return np.asarray(self._arrays[name])
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
            raise LurothError(
                f"{self.path} is damaged ({error}). Delete it and run again."
            ) from error

    def __iter__(self) -> Iterator[str]:
        yield from self._arrays

    def __len__(self) -> int:
        return len(self._arrays)


class NpzRecord:
    """A mixin that stores a dataclass of arrays, scalars and dictionaries as an .npz file.

    A `dict` field is stored as a JSON list of its items, which preserves integer keys.
    """

    def iter_arrays(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if get_origin(field.type) is dict:
                value = json.dumps(list(value.items()))
            yield prefix + field.name, value

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str = "") -> Self:
        values = {}
        for field in fields(cls):  # type: ignore[arg-type]
            array = arrays[prefix + field.name]
            value: Any = array.item() if array.ndim == 0 else array
            is_dict = get_origin(field.type) is dict
            values[field.name] = dict(json.loads(value)) if is_dict else value
        return cls(**values)

    def save(self, path: Path, compress: bool = False) -> None:
        save_arrays(path, self.iter_arrays(), compress)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_arrays(NpzArchive(path))

    @classmethod
    def save_all(cls, path: Path, records: Iterable[Self], compress: bool = False) -> None:
        """Store field `f` of `records[i]` as the array named `i/f`."""
        record_arrays = (record.iter_arrays(f"{index}/") for index, record in enumerate(records))
        save_arrays(path, (item for arrays in record_arrays for item in arrays), compress)
