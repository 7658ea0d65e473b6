"""Configs and output directories of release ad3c43d still run, and leave no stale results."""

import json
from hashlib import sha256

import pytest
import yaml
from snakemake.utils import update_config

from luroth.experiments.job_plan import JobPlan, ResolvedJobPlan
from luroth.experiments.validation import validate_config
from tests.helpers.paths import RELEASED_DIRECTORY, ROOT
from tests.helpers.projects import MINIMAL_CONFIG, Project, merge_configs


def load_released_config(name):
    return yaml.safe_load((RELEASED_DIRECTORY / f"configs/{name}.yaml").read_text())


@pytest.mark.parametrize("name", ["config", "quick", "full", "follow-ups", "cifar-sample"])
def test_released_config_valid_as_overlay(name):
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    update_config(config, load_released_config("config"))
    update_config(config, load_released_config(name))
    resolved_plan = ResolvedJobPlan(JobPlan(validate_config(config), ROOT), {})
    assert {job.rule for job in resolved_plan.jobs} >= {"read", "select", "evaluate"}
    assert all(
        resolved_plan.list_experiment_dependencies(experiment.name)
        for experiment in resolved_plan.experiments
    )


@pytest.mark.slow
def test_released_directory_has_no_stale_results(iris_run, tmp_path):
    """results.txt lists the files that the release wrote in a run on Iris and MNIST."""
    names = (RELEASED_DIRECTORY / "results.txt").read_text().split()
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("stale")
    published_names = [
        name for name in names if name.split("/")[1] in ("tables", "features", "softmax")
    ]
    manifest = {
        "digest": "ec5321d80d55ffc3",
        "files": dict.fromkeys(published_names, sha256(b"stale").hexdigest()),
    }
    (tmp_path / "results/manifests/tables.json").write_text(json.dumps(manifest))

    project = Project(tmp_path, merge_configs(load_released_config("config"), MINIMAL_CONFIG))
    project.run()
    assert project.read_tables() == iris_run.read_tables()
    stale = {
        name for name, (_, content) in project.capture_file_states().items() if content == b"stale"
    }
    # No rule reads the old work files and logs, so they are left in place.
    assert {name for name in stale if name.split("/")[1] not in ("work", "logs")} == set()
