"""Run one job: `python -m luroth.pipeline.job MODULE --output FILE --NAME VALUE ...`.

Each flag is a parameter of the module's `run`, and is parsed by that parameter's type as a path, a
string or JSON. The value - is read from standard input, which has no length limit.
"""

import gc
import os
import sys
import time
import traceback
from argparse import ArgumentParser
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from luroth.pipeline import job_manifests, manifest
from luroth.utils import user_code
from luroth.utils.errors import LurothError
from luroth.utils.paths import get_launch_directory

# A source file modified after this timestamp no longer matches the workflow's code digest.
CODE_TIMESTAMP_VARIABLE = "LUROTH_CODE_CHANGED_AT"
# Used if the installation and the home directory are read-only, or every job would recompile.
NUMBA_CACHE_DIRECTORY = Path(".snakemake/luroth/compiled")


def main(module: str, *flags: str) -> int:
    """Call `luroth.<module>.run` with `flags`, write its manifests, and return an exit code."""
    start_time = time.time()
    # A single thread makes the summation order deterministic, and keeps the job to its one core.
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # The last two also bind a library that counts the cores itself, as LightGBM does. Otherwise two
    # such jobs busy-wait on each other's cores, and take many times longer.
    for variable in ("VECLIB_MAXIMUM_THREADS", "OMP_THREAD_LIMIT", "LOKY_MAX_CPU_COUNT"):
        os.environ[variable] = "1"
    if not any(os.access(directory, os.W_OK) for directory in (Path(__file__).parent, Path.home())):
        os.environ.setdefault("NUMBA_CACHE_DIR", str(NUMBA_CACHE_DIRECTORY.resolve()))
    user_code.extend_import_path()
    try:
        run = import_module(f"luroth.{module}").run
        arguments = _parse_arguments(run, flags)
        inputs = {name: _extract_paths(value) for name, value in arguments.items()}
        outputs = inputs.pop("output")
        job_manifests.delete_job_manifests(outputs)
        run(**arguments)
        _check_code_unchanged()
        files = {output: manifest.list_job_files(output) for output in outputs}
        job_manifests.write_job_manifests(
            files, [path for paths in inputs.values() for path in paths], module, start_time
        )
    except KeyboardInterrupt:
        # 128 + SIGINT, as shells report it.
        return 130
    except Exception as error:
        print(f"Error: {_format_error(error)}", file=sys.stderr)
        return 1
    return 0


def _parse_arguments(run: Callable[..., None], flags: tuple[str, ...]) -> dict[str, Any]:
    """Parse `flags` into keyword arguments for `run`, according to its type hints."""

    def make_json_parser(annotation: Any) -> Callable[[str], Any]:
        return lambda text: TypeAdapter(annotation).validate_json(
            sys.stdin.read() if text == "-" else text
        )

    parser = ArgumentParser(allow_abbrev=False)
    for name, annotation in get_type_hints(run, include_extras=True).items():
        flag = "--" + name.replace("_", "-")
        if annotation == list[Path]:
            parser.add_argument(flag, type=Path, nargs="*", default=[])
        elif name != "return":
            parser.add_argument(
                flag, type=annotation if annotation in (Path, str) else make_json_parser(annotation)
            )
    return vars(parser.parse_args(flags))


def _extract_paths(value: object) -> list[Path]:
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, Path)
    ]


def _check_code_unchanged() -> None:
    """Raise LurothError if a module changed during the run: the code digest would be wrong."""
    code_timestamp = int(os.environ.get(CODE_TIMESTAMP_VARIABLE, sys.maxsize))
    user_prefixes = (f"{get_launch_directory()}/", f"{Path.cwd()}/")
    for name, file in user_code.list_module_files().items():
        is_installed = file.startswith((sys.prefix, sys.base_prefix))
        is_user_code = file.startswith(user_prefixes) and not is_installed
        if (is_user_code or name.startswith("luroth.")) and Path(
            file
        ).stat().st_ctime_ns > code_timestamp:
            raise LurothError(f"{file} changed during the run. Run again.")


def _format_error(error: Exception) -> str:
    if isinstance(error, LurothError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Fix the cause, then run again: finished jobs are kept."
    return "".join(traceback.format_exception(error)).rstrip()


if __name__ == "__main__":
    # A short job would spend much of its time in garbage collection over the libraries' objects,
    # both during the imports and at exit.
    gc.set_threshold(200_000)
    exit_code = main(*sys.argv[1:])
    gc.freeze()
    sys.exit(exit_code)
