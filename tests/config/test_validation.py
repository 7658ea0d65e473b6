"""Validation of the config, which happens before any job runs."""

import pytest
import yaml

from luroth.config.schema import DatasetConfig
from luroth.experiments.job_plan import JobPlan, ResolvedJobPlan
from luroth.experiments.validation import build_config_model
from luroth.neuron.grid import BLOG_B, BLOG_Q
from luroth.pipeline.blocks import partition_grid
from luroth.utils.errors import LurothError
from tests.helpers.paths import ROOT
from tests.helpers.projects import Project
from tests.helpers.splits import DEFAULT_CONFIG, load_config


def test_default_grid_matches_blog():
    """The default b (map threshold) and q (initial state) values are the reproduced blog post's."""
    search = load_config({}).search
    assert search.b == [float(f"0.{step:02d}") for step in range(5, 100, 5)]
    assert search.q == [float(f"0.{step:02d}") for step in range(99)]


def test_numeric_strings_parsed():
    changes = {"search": {"epsilon": "1e-3", "b": ["0.3", "0.1", "0.3"]}, "seeds": {"curves": "4"}}
    config = load_config(changes | {"datasets": {"iris": {"blog_cell": "null"}}})
    assert (config.search.epsilon, config.search.b, config.seeds.curves) == ([0.001], [0.1, 0.3], 4)
    assert config.datasets["iris"].search.epsilon == [0.001]
    assert config.datasets["iris"].blog_cell is None


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ofline": True}, "ofline: unknown key. Did you mean 'offline'"),
        (
            {"datasets": {"iris": {"blog_cell": {"b": 0.3, "q": 0.2, "epsilom": 0.1}}}},
            "blog_cell.epsilom: unknown key. Did you mean 'epsilon'",
        ),
        (
            {"datasets": {"iris": {"blog_cell": {"b": 0.3, "q": 0.2, "scaling": "none"}}}},
            "blog_cell.scaling: must be 'global' or 'per-feature'",
        ),
        (
            {"search": {"epsilom": 1}},
            "mistake:\n  search.epsilom: unknown key. Did you mean 'epsilon'.$",
        ),
        ({"datasets": {"iris": {"holdout": {"tset": 1}}}}, "holdout.tset: .* Did you mean 'test'"),
        ({"datasets": {"iris": {"files": {"table": {"url": 1}}}}}, "Did you mean 'urls'"),
        ({"search": {"b": [0.5, 1.0]}}, "search.b: must be less than 1, but is 1.0"),
        ({"search": {"b": 0}}, "search.b: must be greater than 0"),
        ({"search": {"b": []}}, "search.b: .*at least 1"),
        ({"search": {"epsilon": ".nan"}}, "search.epsilon"),
        ({"search": {"q": {"step": 0}}}, "search.q: a range needs a step above 0"),
        ({"search": {"q": {"step": "fine"}}}, "search.q: .* must be numbers"),
        ({"search": {"q": {"step": 1e-12}}}, "search.q: .* the limit is 100,000"),
        (
            {"search": {"q": {"step": 1e-4}, "b": {"step": 1e-3}}},
            "parameter settings, and the limit is 1,000,000",
        ),
        ({"seeds": 3}, "seeds: must be a section"),
        ({"run": ["irsi"]}, "no dataset 'irsi'. Did you mean 'iris'"),
        ({"rivals": ["svn"]}, "rivals: there is no method 'svn'. Did you mean 'svm'"),
        ({"search": {"map": "logistik"}}, "search.map: .*'logistic'"),
        ({"search": {"map": "nowhere:step"}}, "search.map: .*nowhere:step cannot be imported"),
        ({"search": {"map": "math:hypot"}, "model": "iris"}, "a saved model cannot import code"),
        ({"datasets": {"iris": {"counts": [11]}}}, "needs 51 rows per class .* has 50"),
        ({"datasets": {"iris": {"long_counts": [3]}}}, r"long_counts=\[3\]: each must be above"),
        (
            {"datasets": {"../up": DEFAULT_CONFIG["datasets"]["iris"]}},
            "must match pattern|should match pattern",
        ),
        ({"model": "wine"}, "model: 'wine' is not among the datasets in run"),
    ],
)
def test_invalid_config_error_message(changes, message):
    with pytest.raises(LurothError, match=message):
        load_config(changes)


@pytest.mark.parametrize(
    "overlay", sorted(ROOT.glob("workflow/studies/*.yaml")), ids=lambda path: path.stem
)
def test_bundled_overlay_builds_job_plan(overlay):
    resolved_plan = ResolvedJobPlan(
        JobPlan(load_config(yaml.safe_load(overlay.read_text())), ROOT), {}
    )
    searches = [
        job for spec in resolved_plan.evaluation_specs for job in spec.list_search_jobs("gls")
    ]
    for jobs in (
        searches,
        *(spec.list_evaluation_jobs() for spec in resolved_plan.evaluation_specs),
    ):
        assert len(set(map(str, jobs))) == len(jobs)
    assert len(resolved_plan.jobs) > 3 or resolved_plan.experiments
    assert all(
        resolved_plan.list_experiment_dependencies(experiment.name)
        for experiment in resolved_plan.experiments
    )
    assert list(resolved_plan.build_metadata().datasets) == resolved_plan.plan.config.run


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, "drop"),
        ({"size": {"features": 4}}, "drop"),
        ({"size": {"rows": 150}}, "keep"),
        ({"size": {"rows": 150}, "read": {"repeats": "drop"}}, "drop"),
    ],
)
def test_explicit_row_count_keeps_duplicates(overrides, expected):
    dataset_config = {
        "files": {"table": {"path": "custom.csv"}},
        "counts": 2,
        "holdout": {"validation": 2},
    }
    assert (
        load_config({"datasets": {"custom": dataset_config | overrides}})
        .datasets["custom"]
        .read_options.repeats
        == expected
    )


@pytest.mark.parametrize(("map", "is_kept"), [("skew-binary", True), ("logistic", False)])
def test_blog_params_require_skew_map(map, is_kept):
    """`blog_cell`, the blog post's parameter setting, is dropped for a map that is not skew."""
    assert bool(load_config({"search": {"map": map}}).datasets["iris"].blog_cell) == is_kept


def test_all_config_keys_documented():
    documentation = (ROOT / "docs/configuration.md").read_text()
    keys = [*build_config_model().model_fields, *DatasetConfig.model_fields]
    assert [
        key for key in keys if f"`{key}" not in documentation and key != "run_experiments"
    ] == []
    assert build_config_model().model_fields.keys() - DEFAULT_CONFIG.keys() <= {
        "methods",
        "run_experiments",
    }


@pytest.mark.parametrize("seconds_per_candidate", [1e-6, 1e-3, 0.02, 5])
def test_partition_grid_covers_each_pair_once(seconds_per_candidate):
    """Each (b, q) pair of neuron parameters is in exactly one block (one search job's subgrid)."""
    b, q = [step / 200 for step in range(1, 200)], [step / 100 for step in range(99)]
    pairs = [
        (x, y)
        for b_block, q_block in partition_grid(b, q, seconds_per_candidate, 5)
        for x in b_block
        for y in q_block
    ]
    assert sorted(pairs) == [(x, y) for x in b for y in q]


@pytest.mark.parametrize("seconds_per_candidate", [1e-6, 0.004, 0.02])
@pytest.mark.parametrize(("new_b", "new_q"), [([], [0.505]), ([], [0.99]), ([0.78], [])])
def test_added_value_keeps_default_blocks(seconds_per_candidate, new_b, new_q):
    before, after = (
        list(partition_grid(sorted([*BLOG_B, *b]), sorted([*BLOG_Q, *q]), seconds_per_candidate, 5))
        for b, q in (([], []), (new_b, new_q))
    )
    assert [block for block in before if block not in after] == []


@pytest.mark.slow
def test_command_line_nested_overrides(tmp_path):
    project = Project(tmp_path)
    project.run("--config", "seeds={curves: 1}", "search={epsilon: [5e-2]}")
    assert b"iris,holdout,global,0.25,0.59,0.05," in project.read_tables()["search.csv"]
    assert len(project.read_tables()["curves.csv"].splitlines()) == 1 + 3 * 2
    assert project.run_expecting_failure("--config", "seeds={curvs: 1}").endswith(
        "Did you mean 'curves'?\n"
    )
