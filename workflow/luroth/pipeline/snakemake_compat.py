"""Every use of Snakemake's internals. Review this module before raising the version cap.

`workflow` is the global of that name in a Snakefile. Snakemake is imported lazily, because the
interrupt handler imports this module and must be installed before any slow import.

The logger plugin uses the public plugin interface, and matches a few message texts itself: it is
loaded before the Snakefile selects which copy of `luroth` to import, so it cannot import this one.
"""

import hashlib
import io
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from luroth.utils.errors import LurothError

MAX_RECORDED_PARAM_LENGTH = 120
_LOGGER_NAME = "snakemake.logging"
_UP_TO_DATE_TEXT = "Nothing to be done"
_JOB_FAILURE_TEXTS = (
    "Error in rule",
    "Error in group",
    "CalledProcessError",
    "Exiting because a job execution failed",
    "At least one job did not complete successfully",
)
# The parser's attribute names for the options that only describe the workflow or its results.
_READ_ONLY_OPTIONS = (
    *("dryrun", "summary", "detailed_summary", "lint", "print_compilation", "containerize"),
    *("dag", "rulegraph", "filegraph", "d3dag", "archive", "generate_unit_tests"),
    *("list_rules", "list_target_rules", "list_untracked", "list_conda_envs"),
    *("list_changes", "list_input_changes", "list_params_changes"),
)


class DigestedParam(str):
    """A rule parameter that Snakemake records and prints as a digest, if it is long.

    Snakemake compares and prints a parameter's `repr`, and formats its `str` into the command.
    """

    def __repr__(self) -> str:
        if len(self) <= MAX_RECORDED_PARAM_LENGTH:
            return super().__repr__()
        digest = hashlib.sha256(self.encode()).hexdigest()[:16]
        return f"<{self[:30]}... sha256:{digest}>"


def untrack_param(value: Any) -> Callable[[Any, Any], Any]:
    """Wrap a parameter or parameter function, so that a change of its value reruns nothing."""

    # Snakemake does not record the result of a function that takes `output`.
    def get_value(wildcards: Any, output: Any) -> Any:
        return value(wildcards) if callable(value) else value

    return get_value


def load_config_file(path: Path) -> dict[str, Any]:
    """Parse `path` as the `configfile:` directive does."""
    from snakemake.common.configfile import load_configfile

    return dict(load_configfile(path))


def is_main_process(workflow: Any) -> bool:
    """Return False in a cluster job, which parses the Snakefile again."""
    return bool(workflow.is_main_process)


def is_executing(workflow: Any) -> bool:
    """Return False for a dry run, and for options that only describe the workflow."""
    return bool(workflow.executor_plugin) and not workflow.dryrun


def has_remote_executor(workflow: Any) -> bool:
    return bool(workflow.non_local_exec)


def is_conda_enabled(workflow: Any) -> bool:
    from snakemake.settings.types import DeploymentMethod

    return DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method


def apply_module_prefix(workflow: Any, path: str) -> Path:
    """Prepend the `prefix:` of the enclosing `module` directive, if any, to `path`."""
    return Path(workflow.modifier.path_modifier.replace_prefix(path))


def is_rule_output(workflow: Any, path: Path) -> bool:
    return any(pattern.match(str(path)) for rule in workflow.rules for pattern in rule.output)


def force_outputs(workflow: Any, paths: Iterable[Path]) -> None:
    """Rerun the jobs that write `paths`, as --forcerun does, but without making them targets."""
    workflow.dag.forcefiles.update(map(str, paths))


def iterate_job_outputs(workflow: Any) -> Iterator[str]:
    return (path for job in workflow.dag.jobs for path in job.output)


def iterate_job_logs(workflow: Any) -> Iterator[str]:
    return (path for job in workflow.dag.jobs for path in job.log)


def register_up_to_date_callback(callback: Callable[[], None]) -> None:
    """Call `callback` if no job needs to run. Snakemake logs that, but calls no hook."""

    def inspect_record(record: logging.LogRecord) -> bool:
        if str(record.msg).startswith(_UP_TO_DATE_TEXT):
            callback()
        return True

    logging.getLogger(_LOGGER_NAME).addFilter(inspect_record)


def suppress_job_failure_messages(is_suppressed: Callable[[], bool]) -> None:
    """Drop the log records of failed jobs while `is_suppressed()`. Other errors are still shown."""

    def filter_record(record: logging.LogRecord) -> bool:
        is_job_failure = any(text in str(record.msg) for text in _JOB_FAILURE_TEXTS)
        return not (is_job_failure and is_suppressed())

    logging.getLogger(_LOGGER_NAME).addFilter(filter_record)


def is_read_only_command(arguments: Sequence[str]) -> bool:
    """Return whether Snakemake would run no job for `arguments`."""
    parsed = _parse_arguments(arguments)
    is_report_only = (parsed.report or parsed.reporter) and not parsed.report_after_run
    return bool(is_report_only) or any(getattr(parsed, name) for name in _READ_ONLY_OPTIONS)


def load_command_config(arguments: Sequence[str]) -> dict[str, Any]:
    """Return the config that --configfile and --config in `arguments` apply to a workflow."""
    from snakemake.cli import parse_config
    from snakemake.settings.types import ConfigSettings

    parsed = _parse_arguments(arguments)
    try:
        settings = ConfigSettings(parse_config(parsed.config), parsed.configfile or ())
    except Exception as error:
        raise LurothError(f"Snakemake cannot read --config or --configfile: {error}") from None
    return dict(settings.overwrite_config)


def _parse_arguments(arguments: Sequence[str]) -> Any:
    """Run Snakemake's parser. Exit on --help, and raise LurothError for an invalid option."""
    from snakemake.cli import parse_args

    try:
        # The parser prints the profiles' names, which the real invocation prints again.
        with redirect_stderr(io.StringIO()) as stderr:
            _, parsed = parse_args(list(arguments))
    except SystemExit as exit_request:
        if exit_request.code:
            raise LurothError(stderr.getvalue().strip().rpartition("\n")[2]) from None
        raise
    except Exception as error:
        raise LurothError(f"Snakemake rejects these options: {error}") from None
    return parsed
