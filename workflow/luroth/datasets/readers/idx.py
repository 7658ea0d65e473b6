"""IDX files, the format of MNIST."""

import gzip
import math
import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.arrays import (
    build_dataset,
    validate_label_vector,
    validate_sample_array,
)
from luroth.datasets.readers.limits import check_limit
from luroth.utils.arrays import Array
from luroth.utils.checksum import GZIP_ERRORS, is_gzipped
from luroth.utils.errors import LurothError

DTYPES_BY_TYPE_CODE = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def read_idx(files: Mapping[str, Path]) -> Dataset:
    images, labels = _read_images_and_labels(files["images"], files["labels"])
    test_start = len(images)
    if "test_images" in files:
        test_images, test_labels = _read_images_and_labels(
            files["test_images"], files["test_labels"]
        )
        if test_images.shape[1:] != images.shape[1:] or test_images.dtype != images.dtype:
            raise LurothError(
                f"{files['test_images']} holds {test_images.dtype} images of shape "
                f"{test_images.shape[1:]}, but {files['images']} holds {images.dtype} images of "
                f"shape {images.shape[1:]}. Give files of the same dataset."
            )
        images = np.concatenate([images, test_images])
        labels = np.concatenate([labels, test_labels])
    return build_dataset(files["labels"], images, labels, test_start)


def _read_images_and_labels(images_path: Path, labels_path: Path) -> tuple[Array, Array]:
    images = validate_sample_array(images_path, read_idx_array(images_path))
    return images, validate_label_vector(labels_path, read_idx_array(labels_path), len(images))


def read_idx_array(path: Path) -> Array:
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            magic_prefix, type_code, dimension_count = struct.unpack(">HBB", file.read(4))
            if (
                magic_prefix
                or type_code not in DTYPES_BY_TYPE_CODE
                or not 1 <= dimension_count <= 8
            ):
                raise LurothError(f"{path} is not an IDX file. Check its name and the format.")
            shape = struct.unpack(f">{dimension_count}I", file.read(4 * dimension_count))
            expected_bytes = math.prod(shape) * np.dtype(DTYPES_BY_TYPE_CODE[type_code]).itemsize
            check_limit(path, "rows", shape[0])
            check_limit(path, "columns", math.prod(shape[1:]))
            check_limit(path, "bytes once unpacked", expected_bytes)
            # Read in chunks, so that memory depends on the actual size and not the declared one.
            content = bytearray()
            while len(content) <= expected_bytes and (chunk := file.read(1 << 20)):
                content += chunk
    except (struct.error, *GZIP_ERRORS) as error:
        raise LurothError(f"{path} is truncated or damaged. Get a new copy.") from error
    if len(content) != expected_bytes:
        actual_text = "more" if len(content) > expected_bytes else f"only {len(content):,}"
        raise LurothError(
            f"{path}: the header declares {expected_bytes:,} bytes (shape {shape}), "
            f"but the file holds {actual_text}. Get a new copy."
        )
    return np.frombuffer(content, DTYPES_BY_TYPE_CODE[type_code]).reshape(shape)
