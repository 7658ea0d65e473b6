"""Validate a config before any job runs."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import create_model

from luroth.config.base import validate_methods, validate_names
from luroth.config.schema import WorkflowConfig
from luroth.experiments.base import discover_experiments, discover_plan_modules
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec, list_evaluation_specs
from luroth.methods import discover_methods
from luroth.methods.gls_ensemble import GLSEnsembleMethod
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME
from luroth.neuron.maps import MAPS
from luroth.utils.errors import LurothError
from luroth.utils.validation import format_suggestion

MAX_CANDIDATE_COUNT = 1_000_000
# One experiment's scores are joined in memory, at about 40 bytes each.
MAX_SCORE_COUNT = 50_000_000
# These names have a fixed meaning in the result tables or in paths.
_RESERVED_METHOD_NAMES = (
    "gls",
    "gls-blog",
    "gls-worst",
    "no-neuron",
    MATCHED_ABLATION_NAME,
    "fixed-rivals",
    "tuned-rivals",
)


@cache
def build_config_model() -> type[WorkflowConfig]:
    """Return WorkflowConfig extended by a section for each experiment package."""
    sections: dict[str, Any] = {
        key: (plan.CONFIG_SECTION, ...) for key, plan in discover_plan_modules().items()
    }
    return create_model("Config", __base__=WorkflowConfig, **sections)


def validate_config(raw_config: Mapping[str, Any]) -> WorkflowConfig:
    """Parse and check `raw_config`, raising LurothError if it is invalid.

    In the result, `run` has only datasets: its experiments are moved to `run_experiments`.
    """
    config = build_config_model().parse(raw_config)
    validate_names("run", "dataset", config.run, [*config.datasets, *discover_experiments()])
    experiment_names = [
        *config.run_experiments,
        *(name for name in config.run if name not in config.datasets),
    ]
    validate_names("run_experiments", "experiment", experiment_names, discover_experiments())
    datasets = [name for name in config.run if name in config.datasets]
    config = config.model_copy(update={"run": datasets, "run_experiments": experiment_names})
    validate_names("rivals", "method", config.rivals, config.available_methods)
    ablation_names = [name for name in config.methods if name.startswith("gls-random")]
    validate_methods(
        config.methods, [*_RESERVED_METHOD_NAMES, *discover_methods(), *ablation_names]
    )
    for name in config.run:
        if not (specs := list_evaluation_specs(config, name)):
            config_key = "protocols" if config.protocols else f"datasets.{name}.protocols"
            raise LurothError(
                f"{config_key}={config.get_protocol_names(name)}: none applies to {name}. "
                "Add holdout, which suits any dataset."
            )
        for spec in specs:
            _validate_evaluation_spec(spec)
        if "gls-ensemble" in config.rivals:
            search = config.datasets[name].search
            search_key = "search" if search == config.search else f"datasets.{name}.search"
            ensemble = GLSEnsembleMethod().apply_search(search.grid_search)
            ensemble.validate_limits(search_key, "remove gls-ensemble from rivals")
        baseline = config.datasets[name].primary.rival
        method_names = ["no-neuron", *config.available_methods]
        validate_names(f"datasets.{name}.primary.rival", "method", [baseline], method_names)
        if blog := config.datasets[name].blog:
            validate_names(
                f"datasets.{name}.blog.rivals", "method", blog.rivals or [], method_names
            )
            validate_names(
                f"datasets.{name}.blog.extra_baselines",
                "method",
                blog.extra_baselines,
                config.available_methods,
            )
    if config.model and config.model not in config.run:
        raise LurothError(
            f"model: '{config.model}' is not among the datasets in run. "
            + format_suggestion(config.model, config.run)
        )
    if config.model and config.datasets[config.model].search.map not in MAPS:
        raise LurothError(
            "model: a saved model cannot import code, so its map must be one of "
            f"{', '.join(MAPS)}, but search.map={config.datasets[config.model].search.map!r}. "
            "Set model to null, or change search.map."
        )
    for experiment in discover_experiments().values():
        experiment.validate_references(config)
        if experiment.is_enabled(config):
            experiment.validate_config(config)
    for name in config.run_experiments:
        discover_experiments()[name].require_dependencies(config, config.run)
    return config


def _validate_evaluation_spec(spec: EvaluationSpec) -> None:
    """Raise LurothError if the grid is too large, or the sample sizes are invalid."""
    config_key, dataset = f"datasets.{spec.dataset_name}", spec.dataset
    for size, limit, unit in (
        (dataset.search.grid.size, MAX_CANDIDATE_COUNT, "parameter settings"),
        (spec.score_count, MAX_SCORE_COUNT, "scores (parameter settings x seeds x counts)"),
    ):
        if size > limit:
            raise LurothError(
                f"search: the grid for {spec.dataset_name} has {size:,} {unit}, and the limit is "
                f"{limit:,}. Use fewer values, or split them over runs in separate directories."
            )
    if dataset.long_counts and dataset.long_counts[0] <= dataset.counts[-1]:
        raise LurothError(
            f"{config_key}.long_counts={dataset.long_counts}: each must be above the maximum of "
            f"counts, {dataset.counts[-1]}."
        )
    if min_class_size := dataset.size.smallest_class:
        spec.splitter.validate_class_size(
            spec.sample_sizes[-1], min_class_size, "its smallest class"
        )
        spec.search_splitter.validate_class_size(
            spec.search_sample_sizes[-1], min_class_size, "its smallest class"
        )
