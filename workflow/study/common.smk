# The study's validated config, and its input, parameter and resource functions.

import atexit
import re

from luroth.leaderboard import dataset_cache
from luroth.leaderboard.plan import StudyJobPlan

if snakemake_compat.is_main_process(workflow):
    atexit.register(dataset_cache.clear_cache, Path.cwd())

with terminal.handle_user_errors():
    PLAN = StudyJobPlan.from_config(config)
CONFIG = PLAN.config

# With several datasets, each has its own subdirectory of results/.
IS_SINGLE_DATASET = len(CONFIG.data) == 1
DATASET_RESULTS = "results" if IS_SINGLE_DATASET else "results/{data}"
DATASET_WORK = DATASET_RESULTS.replace("results", "results/work")
DATASET_LOGS = DATASET_RESULTS.replace("results", "results/logs")


wildcard_constraints:
    data="|".join(map(re.escape, CONFIG.data)),
    batch=r"[\w-]+",


def expand_datasets(patterns):
    return list(patterns) if IS_SINGLE_DATASET else expand(patterns, data=CONFIG.data)


def get_dataset_name(wildcards):
    return wildcards.get("data", next(iter(CONFIG.data)))


def get_samples(wildcards):
    return expand(rules.read.output, data=get_dataset_name(wildcards))


def get_predictions(wildcards):
    name = get_dataset_name(wildcards)
    return expand(rules.cross_validate.output, data=name, batch=PLAN.group_methods(name))


def get_checksums(wildcards):
    return PLAN.compute_checksums(wildcards.data)


def get_all_checksums(wildcards):
    return {name: PLAN.compute_checksums(name) for name in CONFIG.data}


def get_batch_methods(wildcards):
    return PLAN.build_methods_config(wildcards.data, wildcards.batch)


def get_batch_method_names(wildcards):
    return PLAN.group_methods(wildcards.data)[wildcards.batch]


def get_method_modules(wildcards):
    """Return the modules of the batch's methods, or of all methods without a `batch` wildcard."""
    return PLAN.list_modules(
        PLAN.group_methods(get_dataset_name(wildcards)).get(wildcards.get("batch"))
    )


def estimate_memory(wildcards, attempt):
    return PLAN.estimate_memory_mb(get_dataset_name(wildcards)) * attempt


def estimate_runtime(wildcards, attempt):
    return PLAN.estimate_runtime_minutes(get_dataset_name(wildcards)) * attempt
