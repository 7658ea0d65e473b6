"""SHA-256 checksums. The Snakefile imports this, so it uses the standard library only."""

import gzip
import hashlib
import zlib
from contextlib import suppress
from pathlib import Path

from luroth.utils.errors import LurothError

GZIP_ERRORS = (gzip.BadGzipFile, zlib.error, EOFError)


def is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def compute_checksum(path: Path, gunzip: bool = False) -> str:
    """Return the SHA-256 of `path`; with `gunzip`, that of a gzip file's decompressed content."""
    if gunzip and is_gzipped(path):
        # A corrupt gzip file is hashed undecompressed, which causes a checksum mismatch.
        with suppress(*GZIP_ERRORS), gzip.open(path) as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify_checksum(path: Path, sha256: str, gunzip: bool) -> None:
    try:
        actual_sha256 = compute_checksum(path, gunzip)
    except OSError as error:
        raise LurothError(f"Cannot read {path}: {error.strerror}.") from error
    if actual_sha256 != sha256.lower():
        raise LurothError(
            f"{path} is not the expected file.\n"
            f"  expected SHA-256{' (decompressed)' if gunzip else ''}: {sha256}\n"
            f"  actual SHA-256: {actual_sha256}\n"
            "Replace it, or delete it to have it fetched again. "
            "If you changed it on purpose, update its sha256 in the config."
        )
