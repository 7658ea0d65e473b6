"""An unavailable optional dataset is skipped and reported, and included once available."""

import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.helpers.paths import BUNDLED

pytestmark = pytest.mark.slow

PIMA = BUNDLED / "pima-indians-diabetes.csv"


class DatasetHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Count the request, and send `server.body`, or HTTP 403 if it is empty."""
        self.server.request_count += 1
        body = self.server.body
        self.send_response(200 if body else 403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        # Until `ready` is set, send the last bytes slowly: sending none would cause a timeout.
        self.wfile.write(body[:-250])
        for byte in body[-250:]:
            self.server.ready.wait(0.25)
            self.wfile.write(bytes([byte]))

    def log_message(self, *_):
        """Suppress the request log."""
        pass


@pytest.fixture
def server():
    """A loopback server for one file, whose content a test sets in `body`."""
    with HTTPServer(("127.0.0.1", 0), DatasetHandler) as server:
        server.body, server.request_count = b"", 0
        server.ready = threading.Event()
        server.ready.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(iris_run, tmp_path, server):
    """A finished Iris run, plus Pima as an optional dataset whose only source is `server`."""
    project = iris_run.copy_to(tmp_path / "run")
    source = {"name": "extra.csv", "urls": [f"http://127.0.0.1:{server.server_port}/extra.csv"]}
    datasets = {
        "iris": {"files": {"table": {"urls": []}}},
        "pima": {"optional": True, "counts": [2], "files": {"table": source}},
    }
    project.update_config({"run": ["iris", "pima"], "offline": False, "datasets": datasets})
    project.environment = {"NO_PROXY": "127.0.0.1"}
    return project


def read_skipped_datasets(project):
    return json.loads(project.read_tables()["study.json"])["not_run"]


def test_unavailable_dataset_reported_and_retried_on_request(project, server):
    server.body = b"<html>Sign in to the guest network</html>"
    project.run(target="all")
    assert not (project.directory / "data/raw/pima/extra.csv").exists()
    final_output = project.output.rpartition("Elapsed time")[2]
    for text in (final_output, (project.directory / "results/report.html").read_text()):
        assert all(
            part in text for part in ("raw/pima/extra.csv", "require_all=true", "login page")
        )
    assert project.run(target="all") == Counter()
    assert server.request_count == 1

    server.body = b""
    assert "HTTP 403" in project.run_expecting_failure("--config", "require_all=true")
    server.body = PIMA.read_bytes()
    project.run("--config", "require_all=true", target="results/work/pima/dataset.npz")
    assert project.list_outdated_jobs().keys() >= {"search/pima/holdout/gls", "gather"}


def test_slow_download_does_not_block_other_jobs(project, server):
    server.body = PIMA.read_bytes()
    server.ready.clear()
    result_path = project.directory / "results/work/iris/holdout/tuned-rivals/seeds-0..2.npz"
    project.update_config({"seeds": {"curves": 3}})
    process, deadline = project.start_workflow(), time.monotonic() + 60
    while not (result_path.exists() and server.request_count) and time.monotonic() < deadline:
        time.sleep(0.05)
    ran_during_download = result_path.exists() and server.request_count == 1
    server.ready.set()
    output = process.communicate(timeout=600)[0]
    assert process.returncode == 0 and ran_during_download, output
    assert b"\npima,holdout,gls," in project.read_tables()["curves.csv"]
    assert project.list_outdated_jobs() == Counter()

    (project.directory / "data/raw/pima/extra.csv").write_text("corrupted")
    project.run()
    assert "not the expected file" in read_skipped_datasets(project)["pima"]["reason"]
    assert not list(project.directory.glob("results/features/pima*"))


def test_offline_checksum_mismatch_reported(project, server):
    project.update_config({"offline": True, "mirrors": ["data/bundled", "mirror"]})
    for directory, reason in {
        "mirror": "checksum mismatch",
        "data/raw/pima": "not the expected",
    }.items():
        path = project.directory / directory / "extra.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("not the file")
        project.run(target="results/tables/study.json")
        assert reason in read_skipped_datasets(project)["pima"]["reason"]
        assert path.read_text() == "not the file"
    path.write_bytes(PIMA.read_bytes())
    assert "search/pima/holdout/gls" in project.list_outdated_jobs()
    assert server.request_count == 0


def test_tables_outdated_while_checkpoint_pending(project):
    """Snakemake compares no parameters of a job that waits for a checkpoint."""
    target = "results/tables/curves.csv"
    assert "try_optional" in project.list_outdated_jobs(target="chaos")
    project.run(target=target)
    assert "HTTP 403" in read_skipped_datasets(project)["pima"]["reason"]
    project.update_config({"datasets": {"pima": {"title": "Renamed"}}})
    assert project.list_outdated_jobs(target=target) == Counter(["gather"])
    (project.directory / "results/optional_data.json").unlink()
    project.run(target=target)
    assert read_skipped_datasets(project)["pima"]["title"] == "Renamed"
