"""Each config key changes the jobs in its documented scope, or is rejected."""

import re
from dataclasses import fields, is_dataclass
from functools import cache, reduce
from typing import get_args, get_origin

import pytest
import yaml
from pydantic import BaseModel

from luroth.config.schema import WorkflowConfig
from luroth.experiments.job_plan import JobPlan, ResolvedJobPlan
from luroth.experiments.learning_curves import resources
from luroth.experiments.learning_curves.resampling import build_resampling_spec
from luroth.experiments.unused_keys import reject_unused_keys
from luroth.experiments.validation import build_config_model, validate_config
from luroth.pipeline.data_files import build_network_options
from luroth.utils.errors import LurothError
from tests.helpers.paths import BUNDLED, ROOT, SEEDLINGS_PATH
from tests.helpers.projects import merge_configs
from tests.helpers.splits import DEFAULT_CONFIG

METHODS = {"mine": {"estimator": "sklearn.dummy:DummyClassifier"}}
GRID = {"b": [0.25, 0.85], "q": [0.08, 0.59]}
# Every kind of job is enabled.
FULL_RUN = {
    "run": ["suite", "mnist", "iris", "cifar10"],
    "extended": True,
    "model": "iris",
    "search": GRID,
    "seeds": {"search": 2, "curves": 6, "long": 4, "above_100": 2},
    "methods": METHODS,
    "rivals": ["no-neuron-tuned", "svm", "gls-cv", "gls-ensemble", "mine"],
    "suite": {"tables": ["iris", "lupus"], "variant_parts": ["explore"]},
    "datasets": {
        "mnist": {"counts": [2, 5, 7, 20, 21], "rival_seeds": 3, "blog": {"draws": 8}}
        | {"blog_cell": {"b": 0.85, "q": 0.08}},
        "iris": {"counts": [1, 2, 3, 4, 5], "blog": {"draws": 8}},
        "cifar10": {"counts": [21]},
    },
    "follow_ups": {
        "in_report": True,
        "run": ["iris", "wine"],
        "papers": {"cfx": {"hybrids": {"forest": None, "neighbours": None}}},
    },
}
SUITE_RUN = {"run": ["suite"], "methods": METHODS}

# The entry of each mapping that the tests change, by the mapping's key.
ENTRIES = {
    "methods": "mine",
    "classifiers": "mine",
    "maps": "map",
    "data": "mine",
    "datasets": "mnist",
    "datasets.mnist.files": "images",
    "questions.q_per_neuron.datasets": "iris",
    "follow_ups.papers": "cfx",
    "follow_ups.tables": "wine",
    "files": "table",
    "hybrids": "svm",
    "results": "iris",
}
# A valid new value, by the end of the key. `derive_new_value` derives one for any other key.
NEW_VALUES = {
    "model": "mnist",
    "map": "skew-binary",
    "search.epsilon": [0.05],
    "job_seconds": 1e-9,
    "scaling": "per-feature",
    "mine.scaling": "none",
    "cfx.scaling": "global",
    "estimator": "sklearn.svm:LinearSVC",
    "mine.params": {"strategy": "uniform"},
    "svm.params": {"kernel": "linear"},
    "iris.params": {"C": 1},
    "format": "npz",
    "path": "other.csv",
    "sha256": "0" * 64,
    "read": {"repeats": "drop"},
    "size.rows": 10**6,
    "size.features": 10**5,
    "smallest_class": 3,
    "split": "per-seed",
    "protocols": ["few-shot"],
    "holdout.search_at": [2],
    "blog.search_at": [2],
    "blog.rivals_at": [2],
    "blog.rivals": ["gls-cv"],
    "blog.extra_baselines": ["lda"],
    "mnist.rivals_at": [2, 7],
    "search_test": 7,
    "holdout.test": 7,
    "mnist.test": 7,
    "iris.test": 7,
    "iris.validation": 7,
    "mnist.seeds": 2,
    "iris.seeds": 2,
    "curve": [50],
    "suite.rivals": ["lda"],
    "suite.counts": [5, 7],
    "suite.parts": ["confirm"],
    "suite.variant_parts": ["confirm"],
    "primary.protocol": "holdout",
    "primary.rival": "svm",
    "primary.samples_per_class": 21,
    "skew.samples_per_class": 100,
    "cfx.samples_per_class": [3],
    "metric": "accuracy",
    "range_from": "all",
    "confusion": [[1]],
}
# These change only the metadata for the tables and the report.
REPORT_KEY = (
    r".*\.(title|credit|note|curve|published|confusion|metric|tolerance|primary.protocol)"
    r"|chaos\.\w+_share"
)
# The new values of these are rejected.
REJECTED_KEY = (
    r".*\.smallest_class|follow_ups.tables.wine.size.classes"
    r"|questions.(contrast|position).datasets.mnist.scaling"
)


def list_leaf_keys(annotation, path=()):
    """Yield the dotted key of each value in the schema. The readers' tests cover `read`."""
    if path[-1:] in [("read",), ("params",)]:
        yield ".".join(path)
    elif get_origin(annotation) is dict:
        entry = ENTRIES.get(".".join(path)) or ENTRIES[path[-1]]
        yield from list_leaf_keys(get_args(annotation)[1], (*path, entry))
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield from list_leaf_keys(field.annotation, (*path, name))
    elif is_dataclass(section := get_origin(annotation) or annotation):
        for field in fields(section):
            yield from list_leaf_keys(field.type, (*path, field.name))
    elif get_args(annotation):
        yield from list_leaf_keys(get_args(annotation)[0], path)
    else:
        yield ".".join(path)


LEAF_KEYS = list(list_leaf_keys(build_config_model()))


def load_config(overlay):
    raw_config = merge_configs(DEFAULT_CONFIG, overlay)
    config = validate_config(raw_config)
    reject_unused_keys(config, raw_config, DEFAULT_CONFIG)
    return config


def set_key(overlay, key, value):
    """Return a copy of `overlay` with the dotted `key` set to `value`."""
    return merge_configs(
        overlay, reduce(lambda inner, name: {name: inner}, key.split(".")[::-1], value)
    )


def derive_new_value(config, key):
    """Return a different value for the dotted `key`: from NEW_VALUES, or derived from `config`."""
    suffixes = [suffix for suffix in NEW_VALUES if f".{key}".endswith(f".{suffix}")]
    if suffixes:
        return NEW_VALUES[max(suffixes, key=len)]
    match reduce(dict.get, key.split("."), config.model_dump()):
        case bool(value):
            return not value
        case int(value):
            return value + 1
        case float(value):
            return value * 0.9
        case str(value):
            return f"x{value}"
        case list(value):
            return value[:-1]
    raise AssertionError(f"NEW_VALUES needs an entry for {key}.")


def collect_job_params(config):
    """Return the parameters of the computing jobs, by scope. The report's inputs are omitted."""
    plan = JobPlan(config, ROOT)
    resolved_plan = ResolvedJobPlan(plan, {})
    params = {
        "data": [
            (
                inventory.downloads,
                inventory.source.format,
                inventory.source.read_options,
                resources.estimate_read_resources(inventory.source),
            )
            for inventory in plan.data_files.values()
        ]
        + [build_network_options(config, ROOT), list(plan.optional_data_files)],
        "curves": [job for job in resolved_plan.jobs if job.rule not in ("softmax", "refit")],
        "gls-cv": [],
        "gls-ensemble": [],
        "softmax": "mnist" in config.run
        and [config.softmax, *(job for job in resolved_plan.jobs if job.rule == "softmax")],
        "model": config.model
        and (
            config.model,
            config.datasets[config.model].search.model_dump(exclude={"job_seconds"}),
        ),
    }
    for spec in resolved_plan.evaluation_specs:
        jobs = spec.list_search_jobs("gls")
        blocks = [
            spec.build_block_search(
                "gls", *map(job.wildcards.get, ["scaling", "epsilon", "b", "q"])
            )
            for job in jobs
        ]
        method_names = dict.fromkeys(job.wildcards["method"] for job in spec.list_evaluation_jobs())
        runs = [run for name in method_names for run in spec.list_method_runs(name)]
        params["curves"] += [
            jobs,
            blocks,
            runs,
            spec.splitter,
            spec.search_splitter,
            spec.search_sample_sizes,
        ]
        params["curves"] += [
            build_resampling_spec(spec),
            resources.estimate_evaluate_resources(spec, runs),
        ]
        for run in runs:
            params.get(run.name, []).append(run.method_fields)
    for name in ("gls-cv", "gls-ensemble"):
        params[name] = set(map(str, params[name]))
    for experiment in resolved_plan.experiments:
        job_settings = {
            name: job_spec.settings
            for name, job_spec in plan.get_job_specs(experiment.name).items()
        }
        dependencies = list(resolved_plan.list_experiment_dependencies(experiment.name))
        # The suite's `logarithm` and `noise` jobs follow the settings of the curves.
        if experiment.name == "suite":
            for name in sorted(job_settings.keys() & {"logarithm", "noise"}):
                params["curves"].append(job_settings.pop(name))
                dependencies.remove(experiment.make_job(name))
        section = experiment.package.rpartition(".")[2]
        params.setdefault(section, []).append((dependencies, [*job_settings.values()]))
    # The chaos experiment's searches and evaluations go through the curves' rules.
    for job in resolved_plan.list_experiment_dependencies("chaos") if "chaos" in params else []:
        if job.wildcards.get("method") == "gls-random":
            spec = plan.get_evaluation_spec(job.wildcards["dataset"], job.wildcards["protocol"])
            params["chaos"] += [
                spec.list_search_jobs("gls-random"),
                spec.list_method_runs("gls-random"),
            ]
    return params


@cache
def get_full_run():
    """Return FULL_RUN's config and its job parameters."""
    config = load_config(FULL_RUN)
    return config, collect_job_params(config)


def find_changed_scopes(overlay):
    """Return the scopes (groups of jobs) whose parameters differ between `overlay` and FULL_RUN."""
    before, after = get_full_run()[1], collect_job_params(load_config(overlay))
    return {name for name in before | after if before.get(name) != after.get(name)}


@pytest.mark.parametrize(
    "key", [key for key in LEAF_KEYS if not re.match("run_exp|benchmark", key)]
)
def test_leaf_key_has_effect(key):
    config, _ = get_full_run()
    overlay = set_key(FULL_RUN, key, derive_new_value(config, key))
    if re.fullmatch(REJECTED_KEY, key):
        with pytest.raises(LurothError, match=key.rpartition(".")[2].replace("_", ".")):
            load_config(overlay)
    elif re.fullmatch(REPORT_KEY, key):
        before, after = (
            ResolvedJobPlan(JobPlan(compared_config, ROOT), {}).build_metadata()
            for compared_config in (config, load_config(overlay))
        )
        assert before != after
    else:
        assert find_changed_scopes(overlay)


@pytest.mark.parametrize("key", [key for key in LEAF_KEYS if key.startswith("benchmark.")])
def test_benchmark_key_has_effect(key):
    section = {
        "classifiers": METHODS,
        "maps": {"map": "luroth.neuron.maps:apply_logistic_map"},
        "data": {"mine": {"path": str(SEEDLINGS_PATH)}},
    }
    before = {"run": ["benchmark"], "benchmark": section}
    new_values = {
        "map": "luroth.neuron.maps:apply_skew_binary_map",
        "path": str(BUNDLED / "iris.data"),
        "read": {"ignore": ["site"]},
    }
    value = new_values.get(key.rpartition(".")[2]) or derive_new_value(load_config(before), key)
    first, second = (
        JobPlan(load_config(overlay), ROOT).get_job_specs("benchmark")
        for overlay in (before, set_key(before, key, value))
    )
    assert first != second


def test_run_experiments_enables_experiment():
    overlay = FULL_RUN | {"extended": False, "run_experiments": ["chaos"]}
    assert find_changed_scopes(overlay) == {"questions"}


NEURON_SCOPES = "curves gls-cv gls-ensemble model suite chaos questions"
SHARED_SCOPES = {
    "search.map": NEURON_SCOPES,
    "search.max_steps": NEURON_SCOPES,
    "search.epsilon": "curves gls-cv gls-ensemble model suite chaos",
    "search.b": "curves gls-cv model suite chaos",
    "search.q": "curves gls-cv model suite chaos",
    "search.scaling": "curves model chaos",
    "search.job_seconds": "curves chaos",
    "datasets.mnist.search.map": "curves gls-cv gls-ensemble chaos questions",
    "seeds.curves": "curves chaos questions",
    "seeds.search": "curves chaos",
    "seeds.long": "curves chaos",
    "seeds.above_100": "curves chaos",
    "seeds.softmax": "softmax",
    "softmax.steps": "softmax",
    "protocols": "curves",
    "tuning_cost": "curves",
    "rivals": "curves suite",
    "methods.mine.params": "curves suite",
    "extended": "chaos questions",
}


@pytest.mark.parametrize("key", SHARED_SCOPES)
def test_shared_key_scope(key):
    overlay = set_key(FULL_RUN, key, derive_new_value(get_full_run()[0], key))
    assert find_changed_scopes(overlay) == set(SHARED_SCOPES[key].split())


@pytest.mark.parametrize(
    "key",
    [
        key
        for key in LEAF_KEYS
        if re.match(r"search|seeds|softmax|protocols|rivals|tuning_cost|extended|model", key)
    ],
)
def test_suite_only_run_uses_or_rejects_key(key):
    config = load_config(SUITE_RUN)
    overlay = set_key(SUITE_RUN, key, derive_new_value(config, key))
    if key.startswith("search") and "suite" in SHARED_SCOPES[key]:
        before, after = map(collect_job_params, (config, load_config(overlay)))
        assert before["suite"] != after["suite"]
    else:
        with pytest.raises(LurothError, match=rf"{key}(=\S.* has no effect|: 'mnist' is not)"):
            load_config(overlay)


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        (SUITE_RUN | {"rivals": ["mine", "decision-tree"]}, r"\['decision-tree'\].*suite.rivals"),
        (SUITE_RUN | {"search": {"epsilon": [0.1, 0.2]}}, r"search.epsilon=\[0.1, 0.2\] has no"),
        (SUITE_RUN | {"search": {"epsilon": 0.7}}, "search.epsilon=0.7 is outside"),
        ({"run": ["follow_ups"], "search": {"map": "logistic"}}, "search.map='logistic' has no"),
        (
            {"run": ["iris"], "datasets": {"iris": {"search": {"max_steps": 200_000}}}},
            "datasets.iris.search.max_steps=200000 is outside the range of gls-ensemble",
        ),
        (
            {"search": {"map": "logistic"}, "datasets": {"iris": {"blog_cell": {"b": 0.3}}}},
            "datasets.iris.blog_cell=.*0.3.* has no effect with search.map='logistic'",
        ),
        ({"suite": {"rivals": ["logistic-same-labels"]}}, "suite.rivals has 'logistic-same"),
        ({"run": ["iris", "contrast"]}, "suits the contrast experiment. Add mnist"),
        (
            {"extended": True, "questions": {"position": {"datasets": {"pima": {"test": 5}}}}},
            "questions.position.datasets.pima: needs images",
        ),
        (
            {"run": ["iris", "chaos"], "chaos": {"protocols": ["blog"]}}
            | {"datasets": {"iris": {"blog": None}}},
            r"chaos.protocols=\['blog'\] applies to no dataset",
        ),
    ],
)
def test_unusable_value_rejected(overlay, message):
    with pytest.raises(LurothError, match=message):
        load_config(overlay)


@pytest.mark.parametrize("directory", ["workflow/studies", "tests/data/released/ad3c43d/configs"])
def test_shipped_overlays_keep_default_neuron(directory):
    expected = JobPlan(load_config({}), ROOT).get_job_specs("suite")["kernel"]
    paths = sorted((ROOT / directory).glob("*.yaml"))
    assert len(paths) == 5
    for path in paths:
        config = load_config(yaml.safe_load(path.read_text()))
        assert JobPlan(config, ROOT).get_job_specs("suite")["kernel"] == expected


def test_report_names_changed_neuron():
    def get_metadata(overlay):
        return ResolvedJobPlan(JobPlan(load_config(overlay), ROOT), {}).build_metadata()

    default = get_metadata({"extended": True})
    assert default.extras["suite"].deviations == []
    assert default.datasets["mnist"].title == "MNIST"

    search = {"map": "logistic", "max_steps": 500, "epsilon": 0.05} | GRID
    metadata = get_metadata({"extended": True, "search": search})
    neuron, grid = metadata.extras["suite"].deviations
    assert "neurons with map logistic and max_steps 500 and epsilon 0.05;" in neuron
    assert "grid of 2 by 2" in grid
    for section in (metadata, metadata.extras["chaos"], metadata.extras["contrast"]):
        assert section.datasets["mnist"].title == "MNIST with map logistic and max_steps 500"


def test_docs_state_scope_of_shared_keys():
    section = (ROOT / "docs/configuration.md").read_text().partition("## Scope")[2]
    table = section.partition("\n## ")[0]
    keys = {*WorkflowConfig.model_fields, *SHARED_SCOPES} - {"run_experiments"}
    keys = {key for key in keys if not key.startswith(("datasets.", "methods.", "softmax."))}
    assert [key for key in keys if f"`{key}" not in table] == []


@pytest.mark.parametrize("name", ["quick", "full"])
def test_preset_allowed_in_suite_only_run(name):
    preset = yaml.safe_load((ROOT / f"workflow/studies/{name}.yaml").read_text())
    raw_config = merge_configs(DEFAULT_CONFIG, preset | {"run": ["suite"]})
    reject_unused_keys(validate_config(raw_config), raw_config, DEFAULT_CONFIG, [preset])
    with pytest.raises(LurothError, match="has no effect"):
        reject_unused_keys(validate_config(raw_config), raw_config, DEFAULT_CONFIG)
