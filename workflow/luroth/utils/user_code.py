"""Import objects that a config names as "module:name". A saved model cannot name any."""

import sys
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from luroth.utils.errors import LurothError
from luroth.utils.paths import get_launch_directory, resolve_path


def extend_import_path() -> None:
    """Search the launch directory and the output directory, after the installed packages."""
    for directory in map(str, (get_launch_directory(), Path.cwd())):
        if directory not in sys.path:
            sys.path.append(directory)


def list_module_files() -> dict[str, str]:
    """Return the source file of each imported module, by the module's name."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
    }
    return {name: file for name, file in files.items() if file}


def validate_imported_modules() -> None:
    """Raise LurothError for a module that both directories have, with different content."""
    prefixes = (f"{get_launch_directory()}/", f"{Path.cwd()}/")
    for (name, file), prefix in product(list_module_files().items(), prefixes):
        if file.startswith(prefix + name.replace(".", "/")):
            resolve_path(file.removeprefix(prefix))


def import_object(name: str) -> Any:
    try:
        return resolve_name(name)
    except Exception as error:
        validate_imported_modules()  # The other directory's module may be the one that is meant.
        raise LurothError(
            f"cannot import {name} ({type(error).__name__}: {error}). Write it as 'module:name', "
            "and install the module or put it in the directory that you run from"
        ) from None


def find_object_modules(name: str) -> list[str]:
    """Return the module in `name`, and the module that defines the object."""
    return [name.partition(":")[0], getattr(import_object(name), "__module__", None) or "builtins"]
