"""Read the binary version of CIFAR-10 directly from its tar archive."""

import re
import tarfile
from pathlib import Path, PurePosixPath

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.labels import encode_labels
from luroth.datasets.readers.limits import check_limit
from luroth.utils.arrays import Array
from luroth.utils.checksum import GZIP_ERRORS
from luroth.utils.errors import LurothError

IMAGE_SHAPE = (3, 32, 32)
RECORD_BYTES = 1 + 3 * 32 * 32
CLASS_NAMES_FILE = "batches.meta.txt"
TEST_BATCH_FILE = "test_batch.bin"
TRAINING_BATCH_PATTERN = re.compile(r"data_batch_\d+\.bin")
DOWNLOAD_HINT = "Get a new copy of the binary edition, cifar-10-binary.tar.gz."


def read_cifar(path: Path) -> Dataset:
    members = _read_members(path)
    training_names = sorted(
        filter(TRAINING_BATCH_PATTERN.fullmatch, members), key=lambda name: (len(name), name)
    )
    if not training_names or CLASS_NAMES_FILE not in members:
        raise LurothError(
            f"{path} lacks {CLASS_NAMES_FILE if training_names else 'data_batch_1.bin'}. "
            f"{DOWNLOAD_HINT}"
        )
    lines = members.pop(CLASS_NAMES_FILE).decode(errors="replace").strip().splitlines()
    class_names = np.array([line.strip() for line in lines])
    test_start = sum(len(members[name]) for name in training_names) // RECORD_BYTES
    row_count = sum(map(len, members.values())) // RECORD_BYTES
    values = np.empty((row_count, RECORD_BYTES - 1), dtype=np.uint8)
    labels = np.empty(row_count, dtype=np.uint8)
    start = 0
    # Each batch is released after it is copied, so the data is never in memory twice.
    for name in [*training_names, *members.keys() & {TEST_BATCH_FILE}]:
        records = _parse_records(path, name, members.pop(name), len(class_names))
        stop = start + len(records)
        labels[start:stop], values[start:stop] = records[:, 0], records[:, 1:]
        start = stop
    label_indices, classes = encode_labels(path, class_names[labels])
    return Dataset(
        values=values,
        labels=label_indices,
        classes=classes,
        columns=np.array([], dtype=str),
        test_start=test_start,
        image_shape=np.array(IMAGE_SHAPE, dtype=np.int64),
    )


def _read_members(path: Path) -> dict[str, bytes]:
    """Return the content of the archive's batches and class names, by file name."""
    members = {}
    try:
        with tarfile.open(path) as archive:
            byte_count = 0
            for member in archive:
                byte_count += member.size
                check_limit(path, "bytes once unpacked", byte_count)
                name = PurePosixPath(member.name).name
                is_required = name in (
                    CLASS_NAMES_FILE,
                    TEST_BATCH_FILE,
                ) or TRAINING_BATCH_PATTERN.fullmatch(name)
                if is_required and member.isfile() and (file := archive.extractfile(member)):
                    members[name] = file.read()
    except (tarfile.TarError, *GZIP_ERRORS) as error:
        raise LurothError(f"{path} is damaged, or is not a tar archive. {DOWNLOAD_HINT}") from error
    return members


def _parse_records(path: Path, name: str, batch: bytes, class_count: int) -> Array:
    """Return one row per image of the archive member `name`: its label, then its pixels."""
    if not batch or len(batch) % RECORD_BYTES:
        raise LurothError(
            f"{path}: {name} has {len(batch):,} bytes, which is not an integer number of "
            f"{RECORD_BYTES:,}-byte records. {DOWNLOAD_HINT}"
        )
    records = np.frombuffer(batch, np.uint8).reshape(-1, RECORD_BYTES)
    if records[:, 0].max() >= class_count:
        row_index = records[:, 0].argmax()
        raise LurothError(
            f"{path}: record {row_index + 1} of {name} has label {records[row_index, 0]}, "
            f"but {CLASS_NAMES_FILE} names {class_count} classes. {DOWNLOAD_HINT}"
        )
    return records
