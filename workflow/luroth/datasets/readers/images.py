"""Find the images in a directory, and their classes from its subdirectories."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.arrays import build_dataset
from luroth.datasets.readers.options import format_option
from luroth.datasets.readers.pixels import (
    decode_images,
    has_image_header,
    has_image_suffix,
    select_shape,
)
from luroth.datasets.readers.tokens import format_list
from luroth.utils.arrays import Array
from luroth.utils.checksum import compute_checksum
from luroth.utils.errors import LurothError

# A file with one of these suffixes must be an image: if it is damaged, that is an error.
COMMON_SUFFIXES = (".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")


class ImageBatch(NamedTuple):
    files: list[Path]
    pixels: Array  # (len(files), *shape)
    notes: list[str]


def is_image(path: Path) -> bool:
    """Return whether the input file `path` is an image, and not a table.

    The header alone is insufficient: a table that starts with `P1 5 3` is also a valid PBM file.
    """
    suffix = path.suffix.lower()
    return suffix in COMMON_SUFFIXES or (has_image_suffix(path) and has_image_header(path))


def list_image_files(path: Path) -> list[Path]:
    """Return the images at or below `path`, sorted by name."""
    return _partition_files(path)[0]


def compute_path_checksum(path: Path) -> str:
    """Return the SHA-256 of a file, or of the names and contents of a directory's images."""
    if not path.is_dir():
        return compute_checksum(path)
    entries = [
        (file.relative_to(path).as_posix(), compute_checksum(file))
        for file in list_image_files(path)
    ]
    return hashlib.sha256(ascii(entries).encode()).hexdigest()


def read_image_directory(directory: Path, label: int | str | None = None) -> Dataset:
    """Read the images below `directory`. `label` is the depth of the class directories, from 1."""
    if label is not None and not (str(label).isdecimal() and int(label) > 0):
        raise LurothError(
            f"{directory}: {format_option('label', label)} must be the depth of the class "
            "directories: 1 for cats/1.png, or 2 for train/cats/1.png."
        )
    depth = int(label or 1)
    all_images, skipped_files = _partition_files(directory)
    files = [file for file in all_images if len(file.relative_to(directory).parts) > depth]
    directories = [file.parent.relative_to(directory).parts for file in files]
    labels = [parts[depth - 1] for parts in directories]
    notes = _describe_skipped_files(directory, skipped_files)
    if len(set(labels)) < 2:
        message = (
            f"{directory} must hold a subdirectory of images for each class, as in cats/1.png and "
            f"dogs/1.png, but it has {len(set(labels))}."
        )
        raise LurothError(" ".join([message, *notes]))
    if label is None:
        _check_class_level(directory, set(directories))
    if unlabelled_count := len(all_images) - len(files):
        notes.append(f"Skipped {unlabelled_count:,} image(s) that are in no class directory.")
    pixels, conversion_notes = decode_images(files, select_shape(files))
    dataset = build_dataset(directory, pixels, np.array(labels), len(files))
    return replace(dataset, notes=np.array([*notes, *conversion_notes], dtype=str))


def read_unlabelled_images(path: Path, shape: Sequence[int]) -> ImageBatch:
    """Read the images at or below `path` for prediction, with training's conversions and notes."""
    files, skipped_files = _partition_files(path)
    notes = _describe_skipped_files(path, skipped_files)
    if not files:
        raise LurothError(" ".join([f"{path} holds no images. Check the path.", *notes]))
    pixels, conversion_notes = decode_images(files, shape)
    return ImageBatch(files, pixels, [*notes, *conversion_notes])


def _list_files(path: Path) -> list[Path]:
    """Return the files at or below `path`, except hidden files and a study's output directory."""
    if not path.is_dir():
        return [path]
    if (path / ".luroth.json").exists():
        return []
    children = (child for child in sorted(path.iterdir()) if not child.name.startswith("."))
    return [file for child in children for file in _list_files(child)]


def _partition_files(path: Path) -> tuple[list[Path], list[Path]]:
    """Return the images at or below `path`, and the other files."""
    images, other_files = list[Path](), list[Path]()
    for file in _list_files(path):
        is_readable = file.suffix.lower() in COMMON_SUFFIXES or has_image_header(file)
        (images if is_readable else other_files).append(file)
    return images, other_files


def _describe_skipped_files(root: Path, files: list[Path]) -> list[str]:
    """Count `files` by top-level directory and suffix, so that an unreadable class is visible."""
    counts = Counter(
        Path(*file.relative_to(root).parts[:-1][:1], f"*{file.suffix}").as_posix() for file in files
    )
    patterns = format_list([pattern for pattern, _ in counts.most_common()], 10)
    note = f"Skipped {len(files):,} file(s) in no supported image format: {patterns}."
    return [note] if files else []


def _check_class_level(root: Path, directories: set[tuple[str, ...]]) -> None:
    """Reject a layout whose top-level directories repeat the same subdirectory names.

    train/cats and test/cats have the same structure as happy/anna and sad/anna, so either level
    could be the classes. `directories` holds the path components of each directory with images.
    """
    top_level_count = len({parts[0] for parts in directories})
    for depth in range(2, max(map(len, directories)) + 1):
        subdirectories = defaultdict[str, set[str]](set)
        for parts in directories:
            if len(parts) >= depth:
                subdirectories[parts[0]].add("/".join(parts[1:depth]).casefold())
        counts = Counter(name for names in subdirectories.values() for name in names)
        repeated = {name for name, count in counts.items() if count > 1}
        # The threshold tolerates a class that one split lacks, and a few subjects in two classes.
        match_count = sum(
            len(names & repeated) > max(1, len(names) / 2) for names in subdirectories.values()
        )
        if 2 * match_count >= top_level_count:
            parents = sorted(name for name, names in subdirectories.items() if names & repeated)
            raise LurothError(
                f"{root}: the classes are ambiguous, because the directories "
                f"{format_list(parents, 5)} contain the same subdirectories, "
                f"{format_list(sorted(repeated), 5)}. If the subdirectories are the classes, set "
                f"{format_option('label', depth)}. If the top-level directories are, set "
                f"{format_option('label', 1)}."
            )
