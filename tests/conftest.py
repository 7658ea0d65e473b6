import fcntl

import pytest
import yaml

from tests.helpers.paths import QUICK_OVERLAY
from tests.helpers.projects import Project, build_extended_config, create_all_stages_config

SLOW_FIXTURES = {"quick_run", "extended_run", "finished", "iris_run"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` deselects tests.
def pytest_collection_modifyitems(items):
    """Mark every test that depends on SLOW_FIXTURES as slow, so `make test` builds none of them."""
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def build_once(tmp_path_factory, worker_id):
    """Return a function that populates a named directory once for all xdist workers."""
    worker_root = tmp_path_factory.getbasetemp()
    shared_root = worker_root if worker_id == "master" else worker_root.parent

    def get_directory(name, write_contents):
        """Return the directory `name`, after `write_contents(path)` if no worker has built it."""
        with (shared_root / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (marker := shared_root / f"{name}.done").exists():
                write_contents(shared_root / name)
                marker.touch()
        return shared_root / name

    return get_directory


@pytest.fixture(scope="session")
def quick_run(build_once):
    """The output directory of a run with the `quick` overlay."""

    def write_contents(directory):
        project = Project(directory, yaml.safe_load(QUICK_OVERLAY.read_text()) | {"offline": True})
        assert project.run_unchecked(target="all") == 0, project.output
        (directory / "terminal.txt").write_text(project.output)

    return build_once("quick", write_contents)


@pytest.fixture(scope="session")
def extended_run(build_once):
    """The output directory of a small run with `extended: true`. Tests must not modify it."""

    def run_workflow(directory):
        directory.mkdir(exist_ok=True)
        Project(directory, build_extended_config(directory)).run(target="all")

    return build_once("extended", run_workflow)


@pytest.fixture(scope="session")
def finished(build_once):
    """A completed run with every rule but the experiments. Tests must not modify it."""

    def write_contents(directory):
        directory.mkdir(exist_ok=True)
        Project(directory, create_all_stages_config(directory)).run(target="all")

    directory = build_once("every stage", write_contents)
    return Project(directory, yaml.safe_load((directory / "overlay.yaml").read_text()))


@pytest.fixture
def rerun(finished, tmp_path):
    """A copy of the completed run, which the test may modify."""
    return finished.copy_to(tmp_path / "run")


@pytest.fixture(scope="session")
def iris_run(build_once):
    """A completed run of MINIMAL_CONFIG. Tests must not modify it."""
    return Project(build_once("iris", lambda directory: Project(directory).run()))
