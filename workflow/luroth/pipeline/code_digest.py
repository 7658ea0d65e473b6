"""Hash the source files and library versions that a job depends on.

Both are found by static analysis of the job's imports, so no list is maintained by hand.
"""

import ast
import hashlib
import json
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from luroth.utils.exports import EXPORT_MODULES

PACKAGE_DIRECTORY = Path(__file__).parents[1]

# These call one another, so a job that uses any of them depends on them all.
_NUMERIC_LIBRARIES = {"llvmlite", "numba", "numpy", "pandas", "scipy", "sklearn"}
_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn", "yaml": "pyyaml", "PIL": "pillow"}


@cache
def compute_code_digest(*modules: str) -> str:
    """Return a hash of the source files and library versions that `modules` depend on."""
    content = json.dumps([hash_source_files(*modules), collect_library_versions(*modules)])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def hash_source_files(*modules: str) -> dict[str, str]:
    """Return the SHA-256 of each file that `modules` depend on, by path from its source root."""
    checksums = {
        name: _hash_file(file)
        for module in _collect_transitive_imports(modules)
        for name, file in _scan_module(module)[1]
    }
    return dict(sorted(checksums.items()))


def collect_library_versions(*modules: str) -> dict[str, str]:
    """Return the versions of Python and of the libraries that `modules` transitively import."""
    imported = {
        name.partition(".")[0] for name in _collect_transitive_imports(modules)
    } - sys.stdlib_module_names
    libraries = {name for name in imported if not _find_source_root(name)}
    if libraries & _NUMERIC_LIBRARIES:
        libraries |= _NUMERIC_LIBRARIES
    versions = {
        _DISTRIBUTION_NAMES.get(name, name): _get_library_version(name)
        for name in sorted(libraries)
    }
    return {"python": "{}.{}".format(*sys.version_info), **versions}


def compute_code_timestamp() -> int:
    """Return the time in ns, or the package's latest ctime if a file server's clock is ahead."""
    return max(
        time.time_ns(), *(file.stat().st_ctime_ns for file in PACKAGE_DIRECTORY.rglob("*.py"))
    )


@cache
def _hash_file(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@cache
def _get_library_version(library: str) -> str:
    with suppress(PackageNotFoundError):
        return version(_DISTRIBUTION_NAMES.get(library, library))
    # This lookup is slow, so it is only a fallback for a distribution with a different name.
    distributions = packages_distributions().get(library, []) if find_spec(library) else []
    return " ".join(map(version, distributions)) or "not installed"


@cache
def _find_source_root(top_level_name: str) -> Path | None:
    """Return the parent directory of a Luroth or user module, or None for an installed library."""
    if top_level_name == "luroth":
        return PACKAGE_DIRECTORY.parent
    if top_level_name in sys.stdlib_module_names or not (spec := find_spec(top_level_name)):
        return None
    path = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
    return None if {"site-packages", "dist-packages"} & set(path.parts) else path.parent


def _collect_transitive_imports(modules: tuple[str, ...]) -> set[str]:
    visited, pending = set(), list(modules)
    while pending:
        if (name := pending.pop()) and name not in visited:
            visited.add(name)
            pending += _scan_module(name)[0]
    return visited


@cache
def _scan_module(module: str) -> tuple[list[str], list[tuple[str, Path]]]:
    """Return the names that `module` imports, and its files.

    The files are its source and, for a Luroth module, any sibling file or directory whose name is a
    string literal in that source.
    """
    parent, _, name = module.rpartition(".")
    if parent == "luroth" and name in EXPORT_MODULES:
        return [EXPORT_MODULES[name]], []
    if not (source_root := _find_source_root(module.partition(".")[0])):
        return [], []
    module_path = source_root.joinpath(*module.split("."))
    source = module_path / "__init__.py" if module_path.is_dir() else module_path.with_suffix(".py")
    if not source.is_file():
        return [], []
    imports, files = [parent], [source]
    # The pattern excludes __pycache__, which changes on every compilation.
    sibling_paths = source.parent.glob("[!_]*") if source.is_relative_to(PACKAGE_DIRECTORY) else ()
    siblings = {path.name: path for path in sibling_paths if not (path / "__init__.py").exists()}
    for node in _iter_runtime_nodes(ast.parse(source.read_bytes(), source)):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = module if module_path.is_dir() else parent
            imported_module = resolve_name("." * node.level + (node.module or ""), package)
            imports += [
                imported_module,
                *(f"{imported_module}.{alias.name}" for alias in node.names),
            ]
        elif isinstance(node, ast.Constant) and (resource := siblings.get(str(node.value))):
            files += [path for path in (resource, *resource.rglob("[!.]*")) if path.is_file()]
    return imports, [(file.relative_to(source_root).as_posix(), file) for file in files]


def _iter_runtime_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield every node outside `if TYPE_CHECKING:` blocks."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
            yield node
            pending += ast.iter_child_nodes(node)
