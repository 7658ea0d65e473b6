"""Fetch a file from the first source whose content matches its checksum."""

import gzip
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from luroth.datasets.download import DownloadDeadline, FetchError, download_url
from luroth.utils.checksum import GZIP_ERRORS, compute_checksum, verify_checksum
from luroth.utils.errors import LurothError
from luroth.utils.files import write_atomically
from luroth.utils.redaction import redact_url

RETRY_DELAYS = (1.0, 3.0)
MAX_RETRY_DELAY = 120.0


class DataUnavailableError(LurothError):
    """No source delivered the file. `reason` is a redacted phrase for the report."""

    def __init__(self, message: str, reason: str = "no source delivered it") -> None:
        super().__init__(message)
        self.reason = reason


class _ChecksumMismatchError(FetchError):
    def __init__(self, file: Path, actual_sha256: str, expected_sha256: str) -> None:
        with file.open("rb") as content:
            self.is_html = bool(re.search(rb"(?i)<(!doctype )?html", content.read(1024)))
        self.content_description = (
            "a web page, such as a login page," if self.is_html else "unexpected content"
        )
        super().__init__(
            f"{self.content_description} with SHA-256 {actual_sha256} (expected {expected_sha256})"
        )


def fetch_file(
    target_path: Path,
    *,
    sha256: str,
    gunzip: bool,
    urls: list[str],
    mirrors: list[str],
    offline: bool,
    optional: bool = False,
) -> None:
    """Verify `target_path` if it exists; otherwise fetch it from `mirrors`, then from `urls`.

    If `optional` is true, all downloads share a deadline, and every failure raises
    DataUnavailableError.
    """
    if target_path.exists():
        try:
            return verify_checksum(target_path, sha256, gunzip)
        except LurothError as error:
            if not optional:
                raise
            raise DataUnavailableError(
                str(error), "the copy in place is not the expected file"
            ) from None
    sources = [*(_resolve_mirror_location(mirror, target_path.name) for mirror in mirrors), *urls]
    url_count = sum(isinstance(source, str) for source in sources)
    deadline = DownloadDeadline(url_count) if optional else None
    failures: list[tuple[Path | str, FetchError]] = []
    for source in sources:
        try:
            with write_atomically(target_path) as temporary_path:
                if isinstance(source, Path):
                    _copy_local_file(source, temporary_path)
                    _verify_fetched_file(temporary_path, sha256.lower(), gunzip)
                elif offline:
                    raise FetchError("not tried, as the run is offline")
                else:
                    _download_with_retries(source, temporary_path, sha256.lower(), gunzip, deadline)
        except FetchError as failure:
            failures.append((source, failure))
        except OSError as error:
            if not optional:
                raise
            message = f"Cannot write {target_path}: {error.strerror}."
            raise DataUnavailableError(
                message, f"it could not be saved ({error.strerror})"
            ) from None
        else:
            for failed_source, earlier_failure in failures:
                if isinstance(earlier_failure, _ChecksumMismatchError):
                    fallback_text = f"Used {_format_source(source)} instead."
                    print(
                        f"Warning: {_format_source(failed_source)}: {earlier_failure}. "
                        f"{fallback_text}",
                        file=sys.stderr,
                    )
            return None

    mismatches = [failure for _, failure in failures if isinstance(failure, _ChecksumMismatchError)]
    if mismatches:
        reason = f"a source returned {mismatches[0].content_description} instead"
    elif not url_count:
        reason = "it has no download URL and no mirror has it"
    elif offline:
        reason = "the run is offline and no mirror has it"
    else:
        causes = dict.fromkeys(
            str(failure) for source, failure in failures if isinstance(source, str)
        )
        reason = f"no mirror has it and the download failed ({'; '.join(causes)})"
    message = (
        f"Cannot get {target_path.name}: {reason}."
        + "".join(f"\n  {_format_source(source)}: {failure}" for source, failure in failures)
        + f"\nPut the file at {target_path} by hand, or add a mirror that has it, and run again."
    )
    raise (
        LurothError(message)
        if mismatches and not optional
        else DataUnavailableError(message, reason)
    )


def _resolve_mirror_location(mirror: str, name: str) -> Path | str:
    """Return the path or URL of the file `name` in `mirror`, a directory or a base URL."""
    if "://" not in mirror:
        return Path(mirror).expanduser() / name
    base_url, separator, query = mirror.partition("#")[0].partition("?")
    return f"{base_url.rstrip('/')}/{quote(name)}{separator}{query}"


def _format_source(source: Path | str) -> str:
    return str(source) if isinstance(source, Path) else redact_url(source)


def _copy_local_file(source: Path, output_path: Path) -> None:
    try:
        file = source.open("rb")
    except OSError as error:
        raise FetchError(str(error.strerror).lower()) from error
    with file, output_path.open("wb") as output_file:
        shutil.copyfileobj(file, output_file)


def _verify_fetched_file(file: Path, sha256: str, gunzip: bool) -> None:
    if (actual_sha256 := compute_checksum(file, gunzip)) != sha256:
        raise _ChecksumMismatchError(file, actual_sha256, sha256)


def _download_with_retries(
    url: str, output_path: Path, sha256: str, gunzip: bool, deadline: DownloadDeadline | None
) -> None:
    """Retry HTTP errors and truncated bodies. urllib3's Retry does not cover the body."""
    for retry_delay in (*RETRY_DELAYS, None):
        try:
            metadata = download_url(url, output_path, deadline)
            if metadata.is_gzip_encoded and compute_checksum(output_path) != sha256:
                _decode_gzip_encoding(output_path)
            _verify_fetched_file(output_path, sha256, gunzip)
            return
        except FetchError as failure:
            if (
                isinstance(failure, _ChecksumMismatchError)
                and metadata.content_length is None
                and not failure.is_html
            ):
                failure.retry_after = 0  # Without Content-Length, the body may be truncated.
            if failure.retry_after is None or retry_delay is None:
                raise
            delay = max(retry_delay, failure.retry_after)
            if delay > (deadline.compute_remaining_seconds() if deadline else MAX_RETRY_DELAY):
                raise
            print(
                f"{_format_source(url)}: {failure}; trying again in {delay:.0f} s.", file=sys.stderr
            )
            time.sleep(delay)


def _decode_gzip_encoding(path: Path) -> None:
    """Decompress `path` in place. Only the checksum distinguishes this encoding from a .gz file."""
    with (
        suppress(*GZIP_ERRORS),
        write_atomically(path) as decoded_path,
        gzip.open(path) as content,
        decoded_path.open("wb") as output_file,
    ):
        shutil.copyfileobj(content, output_file)
