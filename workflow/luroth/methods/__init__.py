"""The built-in methods. A module that defines METHOD is registered by its hyphenated name.

The Snakefile imports these modules for their metadata, so they import scikit-learn and Numba only
inside functions.
"""

from importlib import import_module
from pkgutil import iter_modules

from luroth.evaluation.method import Method


def discover_methods() -> dict[str, Method]:
    """Return the METHOD of each public module in this package, by hyphenated module name."""
    modules = (
        import_module(f"{__name__}.{module_info.name}")
        for module_info in iter_modules(__path__)
        if not module_info.name.startswith("_")
    )
    return {
        module.__name__.rpartition(".")[2].replace("_", "-"): module.METHOD
        for module in modules
        if hasattr(module, "METHOD")
    }
