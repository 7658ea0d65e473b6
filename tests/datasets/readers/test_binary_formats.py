"""IDX, CIFAR-10 and .npz files."""

import gzip
import io
import struct
import tarfile
from pathlib import Path

import numpy as np
import pytest

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.dispatch import infer_format, read_dataset
from luroth.datasets.readers.limits import INPUT_LIMITS
from luroth.utils.errors import LurothError
from tests.helpers.paths import BUNDLED
from tests.helpers.study_data import read_features

IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
LABELS = np.array([10, 2, 2, 10], dtype=np.uint8)


def encode_idx(array, type_code=0x08, shape=None):
    """Return `array` as IDX bytes. Type 0x08 is uint8; `shape` overrides the header's shape."""
    shape = shape or array.shape
    return struct.pack(f">HBB{len(shape)}I", 0, type_code, len(shape), *shape) + array.tobytes()


def read_idx(directory, **contents):
    """Write and read an IDX dataset. `contents` adds or replaces files' bytes, by role."""
    contents = {"images": encode_idx(IMAGES), "labels": encode_idx(LABELS), **contents}
    for role, content in contents.items():
        (directory / role).write_bytes(content)
    return read_dataset("idx", {role: directory / role for role in contents}, {})


def test_idx_test_rows_appended(tmp_path):
    data = read_idx(
        tmp_path,
        test_images=gzip.compress(encode_idx(IMAGES[:1] + 100)),
        test_labels=encode_idx(LABELS[1:2]),
    )
    assert data.values.dtype == np.uint8
    assert data.values[:, 0].tolist() == [0, 6, 12, 18, 100]
    assert data.classes.tolist() == ["2", "10"]
    assert data.labels.tolist() == [1, 0, 0, 1, 0]
    assert (data.test_start, data.image_shape.tolist(), data.columns.size) == (4, [2, 3], 0)


def test_deduplication_updates_test_start(tmp_path):
    data = read_idx(
        tmp_path,
        images=encode_idx(IMAGES[[0, 0, 1]]),
        labels=encode_idx(LABELS[[0, 0, 1]]),
        test_images=encode_idx(IMAGES[[2, 1]]),
        test_labels=encode_idx(LABELS[[2, 1]]),
    )
    assert (data.values[:, 0].tolist(), data.test_start) == ([0, 6, 12], 2)


@pytest.mark.parametrize(
    ("type_code", "dtype"),
    [(0x09, "i1"), (0x0B, ">i2"), (0x0C, ">i4"), (0x0D, ">f4"), (0x0E, ">f8")],
)
def test_idx_dtypes_converted_to_float64(tmp_path, type_code, dtype):
    data = read_idx(tmp_path, images=encode_idx((IMAGES - 5.0).astype(dtype), type_code))
    assert data.values.dtype == np.float64
    assert data.values.ravel().tolist() == list(range(-5, 19))


INVALID_IDX_FILES = {
    "holds only 24": {"images": encode_idx(IMAGES, shape=(1_000_000, 28, 28))},
    "holds more": {"images": encode_idx(IMAGES) + b"x"},
    "limit of 5,000,000 rows": {"images": encode_idx(IMAGES, shape=(2**32 - 1, 2, 3))},
    "limit of .* bytes": {"images": encode_idx(IMAGES, shape=(4_000_000, 28, 28))},
    "not an IDX file": {"images": b"<html>"},
    "truncated": {"images": b""},
    "damaged": {"images": gzip.compress(encode_idx(IMAGES))[:-12]},
    "swapped": {"images": encode_idx(LABELS), "labels": encode_idx(IMAGES)},
    "one label for each": {"labels": encode_idx(LABELS[:3])},
    "1 different value": {"labels": encode_idx(LABELS * 0)},
    "needs these files": {"test_images": encode_idx(IMAGES)},
    "same dataset": {"test_images": encode_idx(IMAGES[:, :1]), "test_labels": encode_idx(LABELS)},
}


@pytest.mark.parametrize("message", INVALID_IDX_FILES)
def test_invalid_idx(tmp_path, message):
    with pytest.raises(LurothError, match=message):
        read_idx(tmp_path, **INVALID_IDX_FILES[message])


def test_mnist_round_trip(tmp_path):
    files = {
        "images": str(BUNDLED / "t10k-images-idx3-ubyte.gz"),
        "labels": str(BUNDLED / "t10k-labels-idx1-ubyte.gz"),
    }
    read_dataset("idx", {role: Path(file) for role, file in files.items()}, {}).save(
        tmp_path / "out.npz"
    )
    data = Dataset.load(tmp_path / "out.npz")
    assert data.values.shape == (10_000, 784)
    assert data.labels[:5].tolist() == [7, 2, 1, 0, 4]
    assert np.array_equal(read_features(Path(files["images"]), [], {}, 784)[0], data.values)


def encode_cifar_record(label, pixel):
    """Return one CIFAR-10 record: `label`, then 3 x 32 x 32 bytes equal to `pixel`."""
    return bytes([label] + [pixel] * 3072)


def write_cifar_archive(directory, **overrides):
    """Write a four-image CIFAR-10 archive, and return the reader's `files` argument.

    `overrides` replaces members' bytes by name; None omits the member.
    """
    members = {
        "test_batch.bin": encode_cifar_record(0, 30),
        "data_batch_2.bin": encode_cifar_record(1, 20),
        "batches.meta.txt": b"ship\ncat\n\n",
        "data_batch_1.bin": encode_cifar_record(0, 10) + encode_cifar_record(1, 11),
        **overrides,
    }
    with tarfile.open(path := directory / "cifar.tar.gz", "w:gz") as archive:
        for name, content in members.items():
            if content is not None:
                member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return {"archive": path}


def test_cifar_batch_order(tmp_path):
    data = read_dataset("cifar", write_cifar_archive(tmp_path), {})
    assert data.values.tolist() == [[pixel] * 3072 for pixel in (10, 11, 20, 30)]
    assert data.classes[data.labels].tolist() == ["ship", "cat", "cat", "ship"]
    assert (data.test_start, data.image_shape.tolist()) == (3, [3, 32, 32])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("batches.meta.txt", None, "lacks batches.meta.txt"),
        ("test_batch.bin", b"abc", "integer number"),
        ("test_batch.bin", encode_cifar_record(2, 0), "record 1 of test_batch.bin has label 2"),
    ],
    ids=["no-names", "short", "label"],
)
def test_invalid_cifar(tmp_path, name, content, message):
    with pytest.raises(LurothError, match=message):
        read_dataset("cifar", write_cifar_archive(tmp_path, **{name: content}), {})


def test_cifar_truncated_or_oversized(tmp_path, monkeypatch):
    files = write_cifar_archive(tmp_path)
    monkeypatch.setitem(INPUT_LIMITS, "bytes once unpacked", 10_000)
    with pytest.raises(LurothError, match="limit"):
        read_dataset("cifar", files, {})
    files["archive"].write_bytes(files["archive"].read_bytes()[:150])
    with pytest.raises(LurothError, match="damaged"):
        read_dataset("cifar", files, {})


def test_npz(tmp_path):
    np.savez(path := tmp_path / "a.npz", X=IMAGES[:, 0], kind=[b"b", b"a", b"a", b"b"], more=[1])
    data = read_dataset("npz", {"table": path}, {"label": "Kind"})
    assert data.values.dtype == np.float64
    assert data.values.tolist() == IMAGES[:, 0].tolist()
    assert data.classes[data.labels].tolist() == ["b", "a", "a", "b"]
    assert data.notes.tolist() == ["Ignored array 'more'."]
    assert np.array_equal(read_features(path, data.columns, {})[0], data.values)
    with pytest.raises(LurothError, match="model takes 2"):
        read_features(path, ["a", "b"], {})
    with pytest.raises(LurothError, match="no option skip_rows"):
        read_dataset("npz", {"table": path}, {"skip_rows": 1})


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X": IMAGES, "y": LABELS.astype(object)}, r"astype\(str\)"),
        ({"X": IMAGES, "target": LABELS}, "--label y.*'target'"),
        ({"a": IMAGES, "b": IMAGES, "y": LABELS}, "Name it X"),
        ({"X": [[1, 2], [3, np.nan]], "y": [0, 1]}, "row 2, column 2"),
        ({"X": [[1], [2]], "y": [0, np.nan]}, "row 2: the label"),
    ],
)
def test_invalid_npz(tmp_path, arrays, message):
    np.savez(path := tmp_path / "a.npz", **arrays)
    with pytest.raises(LurothError, match=message):
        read_dataset("npz", {"table": path}, {})


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("train-images.idx3-ubyte", "idx"),
        ("a.idx.gz", "idx"),
        ("A.NPZ", "npz"),
        ("cifar-10-binary.tar.gz", "cifar"),
        ("by-idx.csv", "table"),
        ("a.xlsx", "table"),
    ],
)
def test_infer_format(name, format):
    assert infer_format(Path(name)) == format
