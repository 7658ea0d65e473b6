"""Fetching and checksums, against a server on loopback."""

import gzip
import hashlib
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from luroth.datasets import download, fetch
from luroth.datasets.fetch import DataUnavailableError, fetch_file
from luroth.utils.errors import LurothError
from tests.helpers.paths import SOURCE_DIRECTORY

DATA = b"5.1,3.5,setosa\n" * 100
GZIPPED_DATA = gzip.compress(DATA)
LOGIN_PAGE = b"<html>Please sign in</html>"


def compute_sha256(content):
    return hashlib.sha256(content).hexdigest()


class RouteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Simulate the server behaviour named by the path's first segment, or send DATA."""
        self.server.requested_paths.append(self.path)
        match self.path.split("/")[1]:
            case "busy-once" if len(self.server.requested_paths) == 1:
                self.send_reply(b"", 503)
            case "truncated-once" if len(self.server.requested_paths) == 1:
                self.send_reply(DATA[:100], length=len(DATA))
            case "truncated-once-unsized" if len(self.server.requested_paths) == 1:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + DATA[:100])
            case "wait" if len(self.server.requested_paths) == 1:
                self.send_reply(b"", 429, **{"Retry-After": self.server.retry_after})
            case "low-rate":
                self.send_slowly(
                    b"HTTP/1.0 200 OK\r\nContent-Length: 170000000\r\n\r\n", bytes(1000)
                )
            case "low-rate-unsized":
                self.send_slowly(b"HTTP/1.0 200 OK\r\n\r\n", bytes(1000))
            case "slow-header":
                self.send_slowly(b"HTTP/1.0 200 OK\r\nServer: ", b"x")
            case "slow-chunk-size":
                self.send_slowly(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", b"0")
            case "other":
                self.send_reply(DATA[::-1])
            case "403" | "404" | "503" as status:
                self.send_reply(b"", int(status))
            case "moved":
                self.send_reply(b"", 302, Location="/good")
            case "page":
                self.send_reply(LOGIN_PAGE)
            case "encoded":
                self.send_reply(GZIPPED_DATA, **{"Content-Encoding": "gzip"})
            case "truncated":
                self.send_reply(DATA[:100], length=len(DATA))
            case "stall":
                self.send_reply(DATA[:100], length=len(DATA))
                self.server.shutdown_event.wait()
            case "silent":
                self.server.shutdown_event.wait()
            case "slow":
                self.send_reply(DATA[:100], length=len(DATA))
                time.sleep(0.3)
                self.wfile.write(DATA[100:])
            case _:
                self.send_reply(DATA)

    def send_reply(self, body, status=200, length=None, **headers):
        """Send a response. `length` overrides Content-Length, to simulate a truncated body."""
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def send_slowly(self, prefix, chunk):
        """Send `prefix`, then `chunk` every 20 ms for at most 10 s."""
        with suppress(ConnectionError):
            self.wfile.write(prefix)
            for _ in range(500):
                if self.server.shutdown_event.wait(0.02):
                    return
                self.wfile.write(chunk)

    def log_message(self, *_):
        """Suppress the request log."""
        pass


@pytest.fixture
def server(monkeypatch):
    """A loopback RouteHandler server that records `requested_paths`. Retries have no delay."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(fetch, "RETRY_DELAYS", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), RouteHandler) as server:
        server.requested_paths, server.shutdown_event = [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown_event.set()
        server.shutdown()


@pytest.fixture
def target_path(tmp_path):
    return tmp_path / "raw" / "my data.csv"


@pytest.fixture
def fetcher(server, target_path):
    """A function that fetches `target_path` from RouteHandler routes, and returns its bytes."""

    def fetch_routes(*routes, **overrides):
        urls = [f"{server.url}/{route}" for route in routes]
        arguments = {
            "sha256": compute_sha256(DATA),
            "gunzip": False,
            "mirrors": [],
            "offline": False,
        }
        fetch_file(target_path, **{"urls": urls, **arguments, **overrides})
        assert list(target_path.parent.iterdir()) == [target_path]
        return target_path.read_bytes()

    return fetch_routes


@pytest.mark.parametrize(
    "route", ["good", "busy-once", "truncated-once", "truncated-once-unsized", "moved", "encoded"]
)
@pytest.mark.parametrize("optional", [False, True])
def test_downloads(fetcher, route, optional):
    assert fetcher(route, optional=optional) == DATA


def test_gzip_file_with_content_encoding(fetcher):
    assert fetcher("encoded", sha256=compute_sha256(GZIPPED_DATA)) == GZIPPED_DATA


@pytest.mark.parametrize(
    ("route", "message", "request_count"),
    [
        ("403", "HTTP 403", 1),
        ("404", "HTTP 404", 1),
        ("503", "HTTP 503", 3),
        ("truncated", "truncated after 100 bytes", 3),
        ("stall", "stalled after 100 bytes", 3),
        ("silent", "no response before the timeout", 3),
    ],
)
def test_source_failure(fetcher, server, target_path, monkeypatch, route, message, request_count):
    if route in ("stall", "silent"):
        monkeypatch.setattr(download, "READ_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(DataUnavailableError) as error:
        fetcher(route)
    assert f"{server.url}/{route}: {message}" in str(error.value)
    assert str(target_path) in str(error.value)
    assert len(server.requested_paths) == request_count
    assert not list(target_path.parent.iterdir())


def test_required_file_checksum_mismatch(fetcher, target_path):
    with pytest.raises(LurothError) as error:
        fetcher("page", "404")
    assert not isinstance(error.value, DataUnavailableError)
    assert all(
        part in str(error.value)
        for part in (compute_sha256(LOGIN_PAGE), compute_sha256(DATA), "/page", "HTTP 404")
    )
    assert not list(target_path.parent.iterdir())


def test_checksum_mismatch_fallback_warns(fetcher, capsys):
    assert fetcher("page", "403", "good") == DATA
    assert compute_sha256(LOGIN_PAGE) in capsys.readouterr().err


def test_mirror_priority_and_url_escaping(fetcher, server, tmp_path):
    assert fetcher("good", mirrors=[str(tmp_path / "absent"), f"{server.url}/mirror/"]) == DATA
    assert server.requested_paths == ["/mirror/my%20data.csv"]


def test_offline_uses_local_mirrors(fetcher, server, target_path, tmp_path):
    arguments = {"mirrors": [server.url, str(tmp_path)], "offline": True}
    with pytest.raises(DataUnavailableError) as error:
        fetcher("good", **arguments)
    assert error.value.reason == "the run is offline and no mirror has it"
    (tmp_path / target_path.name).write_bytes(DATA)
    assert fetcher("good", **arguments) == DATA
    assert not server.requested_paths


def test_existing_file_verified_and_preserved(fetcher, server, target_path):
    target_path.parent.mkdir()
    target_path.write_bytes(LOGIN_PAGE)
    with pytest.raises(
        LurothError, match=f"(?s){compute_sha256(DATA)}.*{compute_sha256(LOGIN_PAGE)}"
    ):
        fetcher("good")
    assert fetcher("good", sha256=compute_sha256(LOGIN_PAGE)) == LOGIN_PAGE
    assert not server.requested_paths


def test_optional_file_fails_fast(fetcher, server, monkeypatch):
    monkeypatch.setattr(download, "PROBE_SECONDS", 0.6)
    monkeypatch.setattr(fetch, "RETRY_DELAYS", (10, 10))
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        urls = [f"http://127.0.0.1:{closed_socket.getsockname()[1]}/", f"{server.url}/silent"]
        start_time = time.monotonic()
        with pytest.raises(DataUnavailableError, match=r"(?s)could not connect.*no response"):
            fetcher(urls=urls, optional=True)
    assert time.monotonic() - start_time < 5


def test_optional_file_dns_timeout(fetcher, server, monkeypatch):
    def simulate_dns_timeout(*_):
        """Stub `socket.getaddrinfo`: block for up to 10 s, then fail."""
        server.shutdown_event.wait(10)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", simulate_dns_timeout)
    monkeypatch.setattr(download, "PROBE_SECONDS", 0.1)
    with pytest.raises(DataUnavailableError, match="no response before the timeout"):
        fetcher("good", optional=True)


@pytest.mark.parametrize(
    ("route", "expected_output"), [("slow", " MB"), ("busy-once", "trying again")]
)
def test_optional_file_progress_and_retry(fetcher, monkeypatch, capsys, route, expected_output):
    monkeypatch.setattr(download, "PROGRESS_INTERVAL_SECONDS", 0.1)
    assert fetcher(route, optional=True) == DATA
    assert expected_output in capsys.readouterr().err


@pytest.mark.parametrize(
    ("route", "reason"), [("page", "login page"), ("other", "unexpected content")]
)
def test_optional_file_checksum_mismatch(fetcher, target_path, route, reason):
    with pytest.raises(DataUnavailableError) as error:
        fetcher(route, "404", optional=True)
    assert reason in error.value.reason and compute_sha256(DATA) in str(error.value)
    assert not list(target_path.parent.iterdir())


def test_existing_optional_file_mismatch(fetcher, target_path):
    target_path.parent.mkdir()
    target_path.write_bytes(LOGIN_PAGE)
    with pytest.raises(DataUnavailableError) as error:
        fetcher("good", optional=True)
    assert "not the expected file" in error.value.reason and target_path.read_bytes() == LOGIN_PAGE


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        ("low-rate", "too slow"),
        ("low-rate-unsized", "too slow"),
        ("slow-header", "no response before the timeout"),
        ("slow-chunk-size", "stalled"),
        ("stall", "stalled"),
    ],
)
def test_slow_host_aborted_before_deadline(
    fetcher, server, target_path, monkeypatch, route, reason
):
    monkeypatch.setattr(download, "PROBE_SECONDS", 0.5)
    start_time = time.monotonic()
    with pytest.raises(DataUnavailableError) as error:
        fetcher(route, optional=True)
    assert time.monotonic() - start_time < 5
    assert reason in error.value.reason and len(server.requested_paths) == 1
    assert not list(target_path.parent.iterdir())


def test_transfer_rate_threshold():
    """The positional arguments are the bytes received and the total size (None if unknown)."""
    deadline = download.DownloadDeadline(1)
    deadline.check_transfer_rate(20_000_000, 170_000_000, elapsed_seconds=5)
    deadline.check_transfer_rate(20_000_000, None, elapsed_seconds=5)
    with pytest.raises(download.FetchError, match="2,000 kB/s"):
        deadline.check_transfer_rate(10_000_000, 170_000_000, elapsed_seconds=5)


def test_deadline_only_for_optional_files(fetcher, monkeypatch):
    monkeypatch.setattr(download, "DEADLINE_SECONDS", 0.1)
    with pytest.raises(DataUnavailableError, match="too slow"):
        fetcher("slow", optional=True)
    assert fetcher("slow") == DATA


@pytest.mark.parametrize(
    ("header", "optional", "expected_delay"),
    [("7", True, 7), ("date", False, 30), ("soon", False, 0), ("90", False, 90)],
)
def test_retry_after_header(fetcher, server, monkeypatch, header, optional, expected_delay):
    server.retry_after = formatdate(time.time() + 30, usegmt=True) if header == "date" else header
    monkeypatch.setattr(time, "sleep", (delays := []).append)
    assert fetcher("wait", optional=optional) == DATA
    assert delays == [pytest.approx(expected_delay, abs=3)]


@pytest.mark.parametrize(("seconds", "optional"), [(90, True), (900, False)])
def test_excessive_retry_after_aborts(fetcher, server, seconds, optional):
    server.retry_after = seconds
    with pytest.raises(DataUnavailableError, match=f"asked to wait {seconds} s"):
        fetcher("wait", optional=optional)
    assert len(server.requested_paths) == 1


def test_url_credentials_sent_and_redacted(fetcher, server, monkeypatch, capsys):
    monkeypatch.setattr(download, "PROGRESS_INTERVAL_SECONDS", 0)
    host = server.url.replace("//", "//me:SECRET@")
    mirrors = [f"{host}/{route}?token=SECRET#SECRET" for route in ("503", "truncated", "page")]
    mirrors += [host.replace("http", scheme) for scheme in ("ftp", "https")]
    with pytest.raises(DataUnavailableError) as error:
        fetcher(mirrors=mirrors, optional=True)
    assert server.requested_paths[0] == "/503/my%20data.csv?token=SECRET"
    fetcher(mirrors=mirrors[:3], urls=[f"{host}/good?SECRET"])
    assert "SECRET" not in f"{error.value}{error.value.reason}{capsys.readouterr()}"


def test_local_copy_skips_http_imports(tmp_path):
    (tmp_path / "a").write_bytes(DATA)
    code = """
import pathlib, sys
from luroth.datasets.fetch import fetch_file
_, directory, sha256 = sys.argv
target = pathlib.Path(directory, "raw/a")
fetch_file(target, sha256=sha256, gunzip=False, urls=[], mirrors=[directory], offline=False)
assert not {"requests", "urllib3"} & set(sys.modules)
"""
    command = [sys.executable, "-c", code, tmp_path, compute_sha256(DATA)]
    subprocess.run(command, cwd=SOURCE_DIRECTORY, check=True)
