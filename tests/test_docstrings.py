"""The public API and the core types have complete docstrings in the numpydoc format."""

import inspect
import re
from dataclasses import is_dataclass
from typing import NoReturn

import pytest

import luroth
from luroth.datasets.dataset import Dataset
from luroth.evaluation.method import Method
from luroth.evaluation.protocols import Protocol
from luroth.evaluation.results import EvaluationResult
from luroth.evaluation.splitters import Split
from luroth.experiments.base import Experiment

CORE_TYPES = [Dataset, Split, Protocol, Method, EvaluationResult, Experiment]
EXPORTS = {name: getattr(luroth, name) for name in luroth.__all__}
CLASSES = {name: export for name, export in EXPORTS.items() if inspect.isclass(export)}


def is_luroth_function(member):
    return inspect.isfunction(member) and member.__module__.startswith("luroth.")


FUNCTIONS = {name: export for name, export in EXPORTS.items() if name not in CLASSES} | {
    f"{class_name}.{name}": method
    for class_name, cls in CLASSES.items()
    for name, method in inspect.getmembers(cls, is_luroth_function)
    if not name.startswith("_")
}


def parse_section(documented, title):
    """Return the names in section `title`, in order, and assert that each has a description."""
    # Unlike inspect.getdoc, __doc__ does not fall back on a base class's docstring.
    docstring = inspect.cleandoc(documented.__doc__ or "")
    summary, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    assert summary.strip(), "the docstring has no summary"
    section = dict(zip(parts[::2], parts[1::2], strict=True)).get(title, "")
    names = []
    for header, description in re.findall(r"^(\S.*)(\n +\S)?", section, re.MULTILINE):
        assert description, f"{title}: {header!r} has no description"
        names += header.partition(" : ")[0].split(", ")
    return names


def list_parameters(function):
    """Return the parameter names as numpydoc lists them: with * or **, and without self."""
    prefixes = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        prefixes.get(parameter.kind, "") + name
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self"
    ]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_parameters_documented(name):
    assert parse_section(FUNCTIONS[name], "Parameters") == list_parameters(FUNCTIONS[name])


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_returns_documented(name):
    has_return_value = inspect.signature(FUNCTIONS[name]).return_annotation not in (None, NoReturn)
    assert bool(parse_section(FUNCTIONS[name], "Returns")) == has_return_value


@pytest.mark.parametrize("name", CLASSES)
def test_constructor_parameters_documented(name):
    cls = CLASSES[name]
    expected = list_parameters(cls.__init__) if inspect.isfunction(cls.__init__) else []
    assert parse_section(cls, "Attributes" if is_dataclass(cls) else "Parameters") == expected


@pytest.mark.parametrize("cls", CORE_TYPES, ids=lambda cls: cls.__name__)
def test_core_type_attributes_documented(cls):
    annotated = {name for base in cls.__mro__ for name in inspect.get_annotations(base)}
    required = {name for name in annotated if not name.startswith("_")}
    documented = set(parse_section(cls, "Attributes"))
    assert required - documented == set(), "undocumented attributes"
    assert documented - required - set(dir(cls)) == set(), "documented attributes do not exist"
