# The reproduction's validated config, and its input, parameter and resource functions.

import json
import re
from functools import cache

from snakemake.utils import update_config

from luroth.evaluation.protocols import PROTOCOLS_WITH_ORACLE
from luroth.experiments.base import discover_experiments
from luroth.experiments.job_plan import SOFTMAX_DATASET, JobPlan, ResolvedJobPlan
from luroth.experiments.learning_curves import resources as resource_estimates
from luroth.experiments.learning_curves.resampling import build_resampling_spec
from luroth.experiments.learning_curves.resources import ResourceEstimate
from luroth.experiments.unused_keys import reject_unused_keys
from luroth.experiments.validation import validate_config
from luroth.pipeline import terminal
from luroth.pipeline.blocks import partition_seeds, select_in_range
from luroth.pipeline.data_files import build_network_options
from luroth.pipeline.snakemake_compat import load_config_file

# ---- Config

# A workflow that uses this one as a module passes only the keys that it overrides.
raw_config = load_config_file(ROOT / "config.yaml")
update_config(raw_config, config)

with terminal.handle_user_errors():
    CONFIG = validate_config(raw_config)
    overlays = list(map(load_config_file, (ROOT / "workflow/studies").glob("*.yaml")))
    reject_unused_keys(CONFIG, raw_config, load_config_file(ROOT / "config.yaml"), overlays)
    PLAN = JobPlan(CONFIG, ROOT)
    NETWORK = build_network_options(CONFIG, ROOT)


wildcard_constraints:
    dataset="|".join(map(re.escape, PLAN.data_files)),
    protocol="|".join(PROTOCOLS_WITH_ORACLE),
    experiment="|".join(discover_experiments()),
    method=r"[\w-]+",
    seeds=r"\d+\.\.\d+",


# To keep every core busy: first the jobs that others depend on, then the long jobs, and last those
# that can run while the tables are aggregated.
BLOCKING_PRIORITY, LONG_JOB_PRIORITY, BACKGROUND_PRIORITY = 2, 1, -1


# ---- The job plan


def resolve_job_plan():
    """Return the plan without the unavailable optional datasets. May wait for `try_optional`."""
    missing = [
        name
        for name, dataset in PLAN.optional_data_files.items()
        if not dataset.is_available_locally
    ]
    if not missing or CONFIG.offline:
        reasons = {name: PLAN.data_files[name].unavailable_reason for name in missing}
    else:
        with checkpoints.try_optional.get().output[0].open() as file:
            failures = json.load(file)
        reasons = {name: failures.get(name, "its files have been removed") for name in missing}
    return build_job_plan(tuple(reasons.items()))


@cache
def build_job_plan(missing_datasets=()):
    """`missing_datasets` holds pairs of a dataset's name and the reason why it is unavailable."""
    return ResolvedJobPlan(PLAN, dict(missing_datasets))


def await_optional_datasets(wildcards):
    """Return the checkpoint's output: a required input wherever `params` use `resolve_job_plan`."""
    resolve_job_plan()
    return rules.try_optional.output


def get_planned_jobs(wildcards):
    return resolve_job_plan().jobs


def get_required_jobs(wildcards):
    """Return the jobs that use no optional dataset, and so can start before the checkpoint."""
    return build_job_plan(tuple((name, "") for name in PLAN.optional_data_files)).jobs


def collect_outputs(rule_name, get_jobs):
    """Return an input function for the outputs of the `rule_name` jobs in `get_jobs(wildcards)`."""

    @terminal.handle_user_errors()
    def expand_outputs(wildcards):
        jobs = [job for job in get_jobs(wildcards) if job.rule == rule_name]
        # A rule that has no jobs may be undefined, as `refit` is without the `model` key.
        patterns = getattr(rules, rule_name).output if jobs else []
        paths = (path for job in jobs for path in expand(patterns, **job.wildcards))
        return list(dict.fromkeys(paths))

    return expand_outputs


# ---- data.smk


def get_downloads(wildcards):
    return PLAN.data_files[wildcards.dataset].downloads


def has_downloads(wildcards):
    return bool(get_downloads(wildcards))


def get_optional_downloads(wildcards):
    return {name: dataset.downloads for name, dataset in PLAN.optional_data_files.items()}


def find_checksum_mismatches(wildcards):
    return [dataset.checksum_mismatches for dataset in PLAN.optional_data_files.values()]


def get_dataset_format(wildcards):
    return PLAN.data_files[wildcards.dataset].source.format


def get_dataset_files(wildcards):
    """Include each file's checksum, so that new content causes a rerun whatever its timestamp."""
    return PLAN.data_files[wildcards.dataset].files


def get_read_options(wildcards):
    return PLAN.data_files[wildcards.dataset].source.read_options.model_dump(exclude_defaults=True)


def estimate_read_cost(wildcards):
    return resource_estimates.estimate_read_resources(PLAN.data_files[wildcards.dataset].source)


# ---- search.smk


def get_evaluation_spec(wildcards):
    """Return the splits, sample sizes and seeds of the dataset under the protocol."""
    return PLAN.get_evaluation_spec(wildcards.dataset, wildcards.protocol)


def get_search_splitter(wildcards):
    return get_evaluation_spec(wildcards).search_splitter


def get_search_seeds(wildcards):
    return select_in_range(wildcards.seeds, range(get_evaluation_spec(wildcards).search_seed_count))


def get_search_sample_sizes(wildcards):
    return get_evaluation_spec(wildcards).search_sample_sizes


def get_block_search(wildcards):
    spec = get_evaluation_spec(wildcards)
    return spec.build_block_search(
        wildcards.method, wildcards.scaling, wildcards.epsilon, wildcards.b, wildcards.q
    )


def needs_best_scores_only(wildcards):
    spec = get_evaluation_spec(wildcards)
    return spec.is_per_seed and not spec.should_select_worst


def get_map_modules(wildcards):
    return (
        get_evaluation_spec(wildcards).build_gls_method(wildcards.get("method", "gls")).map_modules
    )


def get_search_jobs(wildcards):
    return get_evaluation_spec(wildcards).list_search_jobs(wildcards.method)


def get_selection_options(wildcards):
    spec = get_evaluation_spec(wildcards)
    return {"per_seed": spec.is_per_seed, "worst": spec.should_select_worst}


def estimate_search_cost(wildcards):
    return resource_estimates.estimate_search_resources(
        get_evaluation_spec(wildcards), get_block_search(wildcards)
    )


def estimate_selection_cost(wildcards):
    return resource_estimates.estimate_select_resources(get_evaluation_spec(wildcards))


# ---- evaluate.smk


def get_splitter(wildcards):
    return get_evaluation_spec(wildcards).splitter


def get_method_runs(wildcards):
    """Return the methods that the job trains, each with its seeds and sample sizes."""
    spec = get_evaluation_spec(wildcards)
    return spec.list_method_runs(wildcards.get("method", "gls"), wildcards.get("seeds"))


def needs_grid_search(wildcards):
    """GLS takes its parameters from `select`. Other methods tune themselves during training."""
    return bool(get_method_runs(wildcards)[0].role)


def get_method_modules(wildcards):
    return [module for run in get_method_runs(wildcards) for module in run.method.modules]


def get_resampling_spec(wildcards):
    return build_resampling_spec(get_evaluation_spec(wildcards))


def get_refit_grid(wildcards):
    return CONFIG.datasets[CONFIG.model].search.model_dump(exclude={"job_seconds"})


def get_refit_map_modules(wildcards):
    return PLAN.get_evaluation_spec(CONFIG.model, "holdout").build_gls_method("gls").map_modules


def estimate_evaluation_cost(wildcards):
    return resource_estimates.estimate_evaluate_resources(
        get_evaluation_spec(wildcards), get_method_runs(wildcards)
    )


def estimate_resampling_cost(wildcards):
    return resource_estimates.estimate_evaluate_resources(
        get_evaluation_spec(wildcards), get_resampling_spec(wildcards).runs
    )


def estimate_refit_cost(wildcards):
    return resource_estimates.estimate_refit_resources(CONFIG.datasets[CONFIG.model])


# ---- softmax.smk


def get_softmax_seeds(wildcards):
    return select_in_range(wildcards.seeds, range(CONFIG.seeds.softmax))


def estimate_softmax_cost(wildcards):
    return resource_estimates.estimate_softmax_resources(CONFIG.datasets[SOFTMAX_DATASET], CONFIG)


# ---- tables.smk and report.smk. Without an `experiment` wildcard, the report is the main one.


def get_evaluation_directories(wildcards):
    return resolve_job_plan().list_evaluation_directories()


def get_report_metadata(wildcards):
    return resolve_job_plan().build_metadata(wildcards.get("experiment"))


def get_provenance(wildcards):
    return resolve_job_plan().collect_provenance_inputs(wildcards.get("experiment"))


def get_enabled_experiment_tables(wildcards):
    enabled = resolve_job_plan().experiments
    return [
        f"results/tables/{table}.csv" for experiment in enabled for table in experiment.table_names
    ]


def get_optional_result_patterns(wildcards):
    """Return glob patterns, relative to results/, of the files that only some configs produce."""
    tables = [
        table for experiment in discover_experiments().values() for table in experiment.table_names
    ]
    return [
        *(f"tables/{table}.csv" for table in tables),
        *(f"features/*-{protocol}.npz" for protocol in PROTOCOLS_WITH_ORACLE),
        "softmax/seed-*.log",
        "model.json",
    ]


def get_all_map_modules(wildcards):
    return [
        name
        for spec in build_job_plan().evaluation_specs
        for name in spec.build_gls_method("gls").map_modules
    ]


def get_report_modules(wildcards):
    """The report imports the experiments' sections by name, and plots the datasets' maps."""
    sections = [
        f"luroth.{experiment.package}.section" for experiment in discover_experiments().values()
    ]
    return sections + get_all_map_modules(wildcards)


def estimate_aggregation_cost(wildcards):
    grid_megabytes = (
        resource_estimates.estimate_select_resources(spec).memory_mb
        for spec in build_job_plan().evaluation_specs
    )
    return ResourceEstimate(500 + max(grid_megabytes, default=0), 60)


# ---- experiments.smk


def get_experiment_job_spec(wildcards):
    return PLAN.get_job_specs(wildcards.experiment)[wildcards.case]


def get_experiment_job_module(wildcards):
    package = discover_experiments()[wildcards.experiment].package
    return f"{package}.{get_experiment_job_spec(wildcards).module}"


def get_experiment_job_settings(wildcards):
    return get_experiment_job_spec(wildcards).settings


def get_experiment_job_imports(wildcards):
    return get_experiment_job_spec(wildcards).extra_modules


def get_experiment_job_dependencies(wildcards):
    return get_experiment_job_spec(wildcards).dependencies


def get_experiment_job_inputs(wildcards):
    return [
        path
        for rule_name in ("fetch", "read", "select", "experiment")
        for path in collect_outputs(rule_name, get_experiment_job_dependencies)(wildcards)
    ]


def estimate_experiment_job_cost(wildcards):
    spec = get_experiment_job_spec(wildcards)
    return ResourceEstimate(spec.memory_mb, spec.runtime_seconds)


def get_experiment_tables(wildcards):
    tables = discover_experiments()[wildcards.experiment].table_names
    return [f"results/{wildcards.experiment}/tables/{table}.csv" for table in tables]


def get_experiment_dependencies(experiment_name, wildcards):
    return resolve_job_plan().list_experiment_dependencies(experiment_name)


def get_experiment_metadata(experiment_name, wildcards):
    return resolve_job_plan().build_metadata(experiment_name).extras[experiment_name]
