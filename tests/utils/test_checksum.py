"""Checksums of uncompressed and gzipped files."""

import gzip
import hashlib

import pytest

from luroth.utils.checksum import compute_checksum, verify_checksum
from luroth.utils.errors import LurothError

DATA = b"5.1,3.5,setosa\n" * 100
DATA_SHA256 = hashlib.sha256(DATA).hexdigest()
GZIPPED_DATA = gzip.compress(DATA)


@pytest.mark.parametrize("content", [DATA, GZIPPED_DATA], ids=["plain", "gzipped"])
def test_checksum_of_decompressed_content(tmp_path, content):
    (path := tmp_path / "file.gz").write_bytes(content)
    assert compute_checksum(path, gunzip=True) == DATA_SHA256
    assert compute_checksum(path) == hashlib.sha256(content).hexdigest()


@pytest.mark.parametrize(
    "content",
    [GZIPPED_DATA[:-9], GZIPPED_DATA[:10] + b"\xff" * 30, GZIPPED_DATA[:-8] + bytes(8)],
    ids=["truncated", "garbled", "bad-crc"],
)
def test_corrupt_gzip_checksum_mismatch(tmp_path, content):
    (path := tmp_path / "file.gz").write_bytes(content)
    with pytest.raises(LurothError, match="not the expected file"):
        verify_checksum(path, DATA_SHA256, gunzip=True)
