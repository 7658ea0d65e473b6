"""Make one cancellable attempt to download a URL."""

import queue
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from luroth.utils.redaction import redact_url

READ_TIMEOUT_SECONDS = 30.0
PROGRESS_INTERVAL_SECONDS = 3.0
# For an optional file: the limit on all its attempts, and the time to measure a host's rate.
DEADLINE_SECONDS = 60.0
PROBE_SECONDS = 4.0
# Replaces the estimated completion time if the response has no Content-Length.
MIN_BYTES_PER_SECOND = 1e6


class FetchError(Exception):
    """A source failed. `retry_after` is a delay in seconds, or None if a retry would not help."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ResponseMetadata(NamedTuple):
    content_length: int | None
    is_gzip_encoded: bool


class DownloadDeadline:
    """The time limit that all download attempts of an optional file share."""

    def __init__(self, url_count: int) -> None:
        """Start the deadline. The `url_count` URLs share PROBE_SECONDS to respond."""
        self._deadline = time.monotonic() + DEADLINE_SECONDS
        self.response_timeout = PROBE_SECONDS / max(url_count, 1)

    def compute_remaining_seconds(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def check_transfer_rate(
        self, received_bytes: int, total_bytes: int | None, elapsed_seconds: float
    ) -> None:
        """Raise FetchError if the download cannot finish before the deadline at its mean rate."""
        if elapsed_seconds < PROBE_SECONDS and self.compute_remaining_seconds():
            return
        rate = received_bytes / elapsed_seconds
        is_too_slow = (
            rate < MIN_BYTES_PER_SECOND
            if total_bytes is None
            else total_bytes - received_bytes > rate * self.compute_remaining_seconds()
        )
        if is_too_slow or not self.compute_remaining_seconds():
            raise FetchError(
                f"too slow, at {rate / 1e3:,.0f} kB/s, to end in {DEADLINE_SECONDS:.0f} s"
            )


_ResponseQueue = queue.SimpleQueue[ResponseMetadata | bytes | FetchError]


def download_url(
    url: str, output_path: Path, deadline: DownloadDeadline | None
) -> ResponseMetadata:
    """Write the response body to `output_path`, without decoding its Content-Encoding."""
    # The import is slow: local copies skip it, and it must not count towards the response timeout.
    import requests  # noqa: F401

    messages, cancel_event = _ResponseQueue(), threading.Event()
    # A socket timeout bounds neither DNS nor a trickling response, so use a daemon thread.
    threading.Thread(
        target=_receive_response, args=(url, messages, cancel_event), daemon=True
    ).start()
    try:
        with output_path.open("wb") as file:
            metadata = _wait_for_message(
                messages, deadline.response_timeout if deadline else READ_TIMEOUT_SECONDS
            )
            if not isinstance(metadata, ResponseMetadata):
                raise FetchError("no response before the timeout", None if deadline else 0)
            total_text = (
                f" of {metadata.content_length / 1e6:.1f}" if metadata.content_length else ""
            )
            start_time = last_report_time = time.monotonic()
            while (
                chunk := _wait_for_message(
                    messages, PROBE_SECONDS if deadline else READ_TIMEOUT_SECONDS
                )
            ) != b"":
                if not isinstance(chunk, bytes):
                    raise FetchError(
                        f"stalled after {file.tell():,} bytes", None if deadline else 0
                    )
                file.write(chunk)
                now = time.monotonic()
                if deadline:
                    deadline.check_transfer_rate(
                        file.tell(), metadata.content_length, now - start_time
                    )
                if now - last_report_time >= PROGRESS_INTERVAL_SECONDS:
                    last_report_time = now
                    progress = f"{file.tell() / 1e6:.1f}{total_text} MB"
                    print(f"{redact_url(url)}: {progress}", file=sys.stderr)
            return metadata
    except _ConnectionFailedError as error:
        raise FetchError(str(error), None if deadline else 0) from None
    finally:
        cancel_event.set()


class _ConnectionFailedError(FetchError):
    """A connection failure, which is retried unless the file is optional."""


def _wait_for_message(messages: _ResponseQueue, timeout: float) -> ResponseMetadata | bytes | None:
    """Return the next message, or None after `timeout` seconds. Raise a queued FetchError."""
    try:
        message = messages.get(timeout=timeout)
    except queue.Empty:
        return None
    if isinstance(message, FetchError):
        raise message
    return message


def _receive_response(url: str, messages: _ResponseQueue, cancel_event: threading.Event) -> None:
    """Queue the ResponseMetadata, the body's chunks and a final b"", or a FetchError.

    The libraries' exception messages are not forwarded, because they contain the unredacted URL.
    """
    import requests
    import urllib3

    received_bytes, responses = 0, list[requests.Response]()
    try:
        with requests.get(
            url,
            headers={"Accept-Encoding": "identity"},
            hooks={"response": lambda response, **_: responses.append(response)},
            stream=True,
            timeout=2 * READ_TIMEOUT_SECONDS,
        ) as response:
            raw, status = response.raw, response.status_code
            if status != 200:
                retry_after = 0.0
                with suppress(urllib3.exceptions.InvalidHeader):
                    retry_after = urllib3.Retry().get_retry_after(raw) or 0.0
                is_retryable = status >= 500 or status in (408, 429)
                retry_text = f", and asked to wait {retry_after:,.0f} s" if retry_after else ""
                messages.put(
                    FetchError(f"HTTP {status}{retry_text}", retry_after if is_retryable else None)
                )
                return
            encoding = response.headers.get("Content-Encoding", "")
            messages.put(ResponseMetadata(raw.length_remaining, "gzip" in encoding.lower()))
            while not cancel_event.is_set() and (chunk := raw.read1(1 << 20, decode_content=False)):
                received_bytes += len(chunk)
                messages.put(chunk)
        messages.put(b"")
    except requests.exceptions.SSLError:
        messages.put(FetchError("no secure connection: check the certificates, and any proxy"))
    except requests.ConnectionError:
        messages.put(_ConnectionFailedError("could not connect"))
    except requests.TooManyRedirects:
        messages.put(FetchError(f"a redirect loop, stopped after {len(responses) - 1} redirects"))
    except requests.exceptions.InvalidHeader:
        messages.put(FetchError("the response has an invalid HTTP header"))
    except (ValueError, requests.RequestException) as error:
        cause = "redirected to an invalid URL" if responses else "not a valid http or https URL"
        messages.put(FetchError(f"{cause} ({type(error).__name__})"))
    except (OSError, urllib3.exceptions.HTTPError):
        messages.put(FetchError(f"truncated after {received_bytes:,} bytes", 0))
