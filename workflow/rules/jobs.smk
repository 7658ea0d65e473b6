# Job commands, parameters and hooks, shared by the reproduction and by `luroth study`.
#
# A job sees only its `params`, and Snakemake reruns it when one changes. So each rule passes only
# the config values that its job uses, and a digest of the job's code.

import atexit
import gc
import os
import re
import sys
from functools import cache, partial

from pydantic_core import to_json

# Garbage collection over the libraries' objects, now and at exit, would slow every short run.
gc.freeze()
atexit.register(gc.freeze)

# The package beside these rules takes precedence over an installed one, so their versions match.
sys.path.insert(0, str(ROOT / "workflow"))

from luroth.pipeline import code_digest, manifest, output_directory, snakemake_compat, terminal
from luroth.pipeline.interrupt import install_interrupt_handler
from luroth.pipeline.job import CODE_TIMESTAMP_VARIABLE
from luroth.pipeline.snakemake_compat import DigestedParam, untrack_param
from luroth.utils import user_code
from luroth.utils.errors import LurothError
from luroth.utils.paths import LAUNCH_DIRECTORY_VARIABLE

if snakemake_compat.is_main_process(workflow):
    install_interrupt_handler()
    os.environ[CODE_TIMESTAMP_VARIABLE] = str(code_digest.compute_code_timestamp())

# With --directory, Snakemake has already left the launch directory, but PWD still names it.
os.environ.setdefault(LAUNCH_DIRECTORY_VARIABLE, os.environ.get("PWD", ""))
user_code.extend_import_path()


# A cluster job parses this file again, in another directory.
envvars:
    LAUNCH_DIRECTORY_VARIABLE,


# ---- Commands

# Used with --sdm conda. Otherwise a job runs in Snakemake's own environment.
ENVIRONMENT = str(ROOT / "workflow/envs/luroth.yaml")
# Snakemake reruns a job whose command changes, so machine-specific paths are environment variables.
os.environ.update(
    LUROTH_PYTHON="python" if snakemake_compat.is_conda_enabled(workflow) else sys.executable,
    LUROTH_PYTHONPATH=os.pathsep.join(
        filter(None, [str(ROOT / "workflow"), os.getenv("PYTHONPATH")])
    ),
)
# By default glibc returns each freed array to the system, and the next allocation page-faults.
for threshold in ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"):
    os.environ.setdefault(threshold, str(2**27))
PYTHON = 'PYTHONPATH="$LUROTH_PYTHONPATH" "$LUROTH_PYTHON" -P'


def build_python_command(module, *arguments, is_quiet=False):
    """Return a command that runs `module`, and prints to its log and, unless quiet, the terminal.

    A quiet job's error still reaches the terminal, through the `onerror` hook.
    """
    redirection = "> {log:q} 2>&1" if is_quiet else "2>&1 | tee {log:q}"
    return " ".join([PYTHON, "-m", module, *arguments, redirection])


def build_job_command(module, *arguments, is_quiet=False):
    """Return a command that calls `run` in luroth.`module`: "--name X" becomes run(name=X).

    The value - is read from standard input, which has no length limit.
    """
    return build_python_command("luroth.pipeline.job", module, *arguments, is_quiet=is_quiet)


# ---- Parameters and resources: each of these returns a function of the wildcards


def encode_json(value):
    """Pass `value`, or `value(wildcards)`, as JSON. A dry run prints a long one as a digest."""

    def get_json(wildcards):
        with terminal.handle_user_errors():
            return DigestedParam(to_json(value(wildcards) if callable(value) else value).decode())

    return get_json


def config_provider(*keys):
    """Pass the value at `keys` in the validated CONFIG as JSON. A key may be a "{wildcard}"."""

    def get_config_value(wildcards):
        value = CONFIG
        for key in keys:
            name = key.format(**wildcards)
            value = value[name] if isinstance(value, dict) else getattr(value, name)
        return value

    return encode_json(get_config_value)


def digest_code(module, get_dynamic_imports=None):
    """Rerun the job when luroth.`module`, its imports or their library versions change.

    `get_dynamic_imports` returns the modules that it imports by name, such as a user's method.
    """

    def compute_digest(wildcards):
        name = module(wildcards) if callable(module) else module
        dynamic_imports = get_dynamic_imports(wildcards) if get_dynamic_imports else ()
        return code_digest.compute_code_digest(f"luroth.{name}", *sorted(set(dynamic_imports)))

    return compute_digest


def request_memory(estimate_cost):
    return lambda wildcards, attempt: estimate_cost(wildcards).compute_mem_mb(attempt)


def request_runtime(estimate_cost):
    return lambda wildcards, attempt: estimate_cost(wildcards).compute_runtime_minutes(attempt)


# ---- The output directory: see workflow/luroth/pipeline/output_directory.py

RESULTS = snakemake_compat.apply_module_prefix(workflow, "results")


def get_run_marker(wildcards):
    """Return the first rules' input, which reruns outputs for which Snakemake has no metadata.

    Every DAG has it, so the output directory is prepared here: hooks are optional and run too late.
    """
    if snakemake_compat.is_main_process(workflow):
        prepare_output_directory()
    return local(str(output_directory.MARKER_PATH))


def validate_interpreter_path():
    if re.search(r"[\s\"'$&();<>\\|`]", sys.executable):
        raise LurothError(
            f"Snakemake's job script cannot quote this interpreter's path: {sys.executable}. "
            "Install Luroth where the path has no spaces, quotes or brackets."
        )


@cache
@terminal.handle_user_errors()
def prepare_output_directory():
    is_executing = snakemake_compat.is_executing(workflow)
    if is_executing and snakemake_compat.has_remote_executor(workflow):
        validate_interpreter_path()
    user_code.validate_imported_modules()
    output_directory.create_marker()
    if is_executing:
        output_directory.prepare_output_directory(
            RESULTS, partial(snakemake_compat.is_rule_output, workflow)
        )
        snakemake_compat.register_up_to_date_callback(print_summaries_at_exit)
    output_directory.register_exit_handler(RESULTS, is_executing)
    snakemake_compat.force_outputs(
        workflow, output_directory.find_stale_outputs(RESULTS, is_executing)
    )


def flag_figures_for_report(wildcards):
    """Return the input by which `snakemake --report` finds Luroth's PNG files, and no others."""
    get_run_marker(wildcards)
    directory = RESULTS / "figures"
    if snakemake_compat.is_executing(workflow):
        directory.mkdir(exist_ok=True)
    files = manifest.select_directory(manifest.load_manifest(RESULTS), directory)
    names = "|".join(re.escape(file.stem) for file in files if file.suffix == ".png")
    flagged = report("results/figures", patterns=[f"{{name,({names})}}.png"], category="Figures")
    return [ancient(flagged)] if directory.exists() else []


# ---- Hooks


def print_summaries_at_exit():
    terminal.print_summaries_at_exit(snakemake_compat.iterate_job_outputs(workflow))


onsuccess:
    print_summaries_at_exit()


onerror:
    terminal.print_job_errors_at_exit(snakemake_compat.iterate_job_logs(workflow))
