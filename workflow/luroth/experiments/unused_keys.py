"""Reject a config that sets a key which no job of the run would use."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from luroth.config.base import ConfigSection, format_config_errors
from luroth.config.schema import WorkflowConfig
from luroth.experiments.base import discover_experiments
from luroth.experiments.validation import build_config_model
from luroth.utils.errors import LurothError

# The shared keys that apply to datasets, and the key that has the same role in the suite.
_DATASET_KEYS = {
    "search": None,
    "seeds": "suite.seeds",
    "rivals": "suite.rivals",
    "protocols": None,
    "tuning_cost": None,
    "softmax": None,
    "extended": None,
}


def reject_unused_keys(
    config: WorkflowConfig,
    raw_config: Mapping[str, Any],
    defaults: Mapping[str, Any],
    presets: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Raise LurothError if `raw_config` overrides a value of `defaults` to no effect.

    `config` is `validate_config(raw_config)`, and `defaults` is the content of config.yaml.
    `presets` are the shipped overlays, which serve any `run`, so their values are never errors.
    """
    errors = list(_find_unused_blog_params(config, raw_config, defaults))
    if not config.run:
        errors += _find_unused_dataset_keys(
            config, build_config_model().model_validate(defaults), raw_config, presets
        )
    if errors:
        raise LurothError(format_config_errors(errors))


def _find_unused_blog_params(
    config: WorkflowConfig, raw_config: Mapping[str, Any], defaults: Mapping[str, Any]
) -> Iterator[str]:
    """Yield an error for each overridden `blog_cell` that the dataset's map cannot use."""
    for name in config.run:
        dataset, blog_params = config.datasets[name], raw_config["datasets"][name].get("blog_cell")
        default_params = defaults["datasets"].get(name, {}).get("blog_cell")
        if (
            isinstance(blog_params, Mapping)
            and blog_params != default_params
            and not dataset.blog_cell
        ):
            yield (
                f"datasets.{name}.blog_cell={blog_params} has no effect with search.map="
                f"{dataset.search.map!r}. Remove it, or use skew-tent or skew-binary."
            )


def _find_unused_dataset_keys(
    config: WorkflowConfig,
    defaults: WorkflowConfig,
    raw_config: Mapping[str, Any],
    presets: Sequence[Mapping[str, Any]],
) -> Iterator[str]:
    """Yield an error for each override whose default gives the experiments the same jobs.

    A value that one of `presets` also sets is exempt.
    """
    enabled = [
        experiment
        for experiment in discover_experiments().values()
        if experiment.is_enabled(config)
    ]
    job_specs = [experiment.build_job_specs(config) for experiment in enabled]
    method_names = {name for experiment in enabled for name in experiment.describe_methods(config)}
    for key, value, restored_config in _list_overrides(config, defaults):
        if _get_raw_value(raw_config, key) in (_get_raw_value(preset, key) for preset in presets):
            continue
        is_unused = job_specs == [
            experiment.build_job_specs(restored_config) for experiment in enabled
        ]
        if key == "rivals" and (omitted := [name for name in value if name not in method_names]):
            is_unused, value = True, omitted
        if is_unused:
            suite_key = _DATASET_KEYS[key.partition(".")[0]]
            hint = f"Set {suite_key}" if suite_key and "suite" in config.run_experiments else None
            yield (
                f"{key}={value!r} has no effect on run={config.run_experiments}. "
                f"{hint + ' instead' if hint else 'Remove it'}, or add a dataset to run."
            )


def _get_raw_value(raw_config: Mapping[str, Any], key: str) -> Any:
    section, _, field = key.partition(".")
    return raw_config.get(section, {}).get(field) if field else raw_config.get(section)


def _list_overrides(
    config: WorkflowConfig, defaults: WorkflowConfig
) -> Iterator[tuple[str, Any, WorkflowConfig]]:
    """Yield each overridden key, its value, and `config` with that key's default restored."""
    for key in _DATASET_KEYS:
        value, default = getattr(config, key), getattr(defaults, key)
        if isinstance(value, ConfigSection):
            for field, field_default in default:
                if getattr(value, field) != field_default:
                    section = value.model_copy(update={field: field_default})
                    restored_config = config.model_copy(update={key: section})
                    yield f"{key}.{field}", getattr(value, field), restored_config
        elif value != default:
            yield key, value, config.model_copy(update={key: default})
