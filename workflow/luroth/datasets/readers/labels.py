"""Encode labels as class indices, and infer and restore their type."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from luroth.datasets.dataset import LabelType
from luroth.datasets.readers.limits import INPUT_LIMITS
from luroth.datasets.readers.options import format_option
from luroth.datasets.readers.tokens import parse_exact_number
from luroth.utils.arrays import Array, Ints
from luroth.utils.errors import LurothError


def sort_categories(names: Iterable[str], decimal: str = ".") -> tuple[list[str], dict[str, int]]:
    """Return the sorted categories, and each name's index among them.

    If all names are numbers they compare as numbers, and 1 and 1.0 share the shorter name.
    """
    unique_names = sorted(set(names), key=lambda name: (len(name), name), reverse=True)
    keys: dict[str, Any] = {name: name for name in unique_names}
    if all(parse_exact_number(name, decimal) is not None for name in unique_names):
        keys = {name: parse_exact_number(name, decimal) for name in unique_names}
    shortest_names = {key: name for name, key in keys.items()}
    indices = {key: index for index, key in enumerate(sorted(shortest_names))}
    return [shortest_names[key] for key in indices], {
        name: indices[key] for name, key in keys.items()
    }


def encode_labels(source_name: Path | str, labels: Array) -> tuple[Ints, Array]:
    """Return each row's index among the sorted class names, and those names."""
    names = list(map(str, labels.tolist()))
    classes, indices = sort_categories(names)
    check_class_count(source_name, len(classes))
    return np.array([indices[name] for name in names], dtype=np.int64), np.array(classes)


def check_class_count(source_name: Path | str, class_count: int) -> None:
    if not 2 <= class_count <= INPUT_LIMITS["classes"]:
        raise LurothError(
            f"{source_name}: the labels take {class_count:,} different value(s), but there must be "
            f"2 to {INPUT_LIMITS['classes']:,} classes. Are these the labels? In a table or .npz "
            f"file, choose them with {format_option('label', 'NAME')}."
        )


def infer_label_type(classes: Sequence[str], decimal: str = ".") -> LabelType:
    """Return the type that pandas.read_csv would give these labels."""
    if all(name.lower() in ("false", "true") for name in classes):
        return "boolean"
    if any(parse_exact_number(name, decimal) is None for name in classes):
        return "string"
    if all(name.lstrip("+-").isdecimal() for name in classes):
        return "integer" if all(abs(int(name)) < 2**63 for name in classes) else "string"
    return "float"


def parse_labels(classes: Sequence[str], label_type: LabelType) -> Array:
    """Return the class names as values of `label_type`, or as strings if they no longer fit it."""
    try:
        if label_type == "boolean":
            return np.array([("false", "true").index(name.lower()) == 1 for name in classes])
        if label_type == "integer":
            return np.array(list(map(int, classes)))
        if label_type == "float":
            return np.array([float(name.replace(",", ".")) for name in classes])
    except ValueError:  # users may rename the classes in model.json
        pass
    return np.array(classes)
