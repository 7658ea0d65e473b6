"""Read a study's dataset in any format, and check for causes of optimistic scores."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from luroth.datasets.checks.grouping import assign_groups, check_dependence
from luroth.datasets.checks.leakage import find_target_leakage
from luroth.datasets.dataset import MIN_CLASS_SIZE, Dataset
from luroth.datasets.duplicates import assign_row_ids, drop_duplicates
from luroth.datasets.outliers import find_out_of_bounds, fit_fences, fit_isolation_bounds
from luroth.datasets.readers.dispatch import (
    check_options,
    check_readable,
    describe_outliers,
    read_dataset,
)
from luroth.datasets.readers.labelled import LabelledTable, read_labelled_table
from luroth.datasets.readers.labels import infer_label_type, parse_labels
from luroth.datasets.readers.lookup import find_index
from luroth.datasets.readers.options import StudyReadOptions, format_option
from luroth.datasets.readers.tokens import format_list, format_value
from luroth.utils.arrays import Ints
from luroth.utils.errors import LurothError

_MAX_QUOTED_COLUMNS = 5


def read_study_dataset(
    format: str, files: Mapping[str, Path], options: StudyReadOptions
) -> Dataset:
    if format == "table" and "table" in files:
        return read_study_table(files["table"], options)
    # The study applies these itself, and the reader of this format accepts or rejects the rest.
    study_options = {"ordered", "independent", "keep", "repeats", "wild_cells"}
    file_options = options.model_dump(exclude_defaults=True, exclude=study_options)
    check_options(format, next(iter(files.values())), file_options)
    data = read_dataset(format, files, file_options | {"repeats": "keep", "wild_cells": "keep"})
    row_indices, classes = np.arange(len(data.labels)), data.classes.tolist()
    label_type = infer_label_type(classes)
    is_typed = list(map(str, parse_labels(classes, label_type).tolist())) == classes  # unlike "01"
    data = replace(
        data, test_start=len(row_indices), label_type=label_type if is_typed else "string"
    )
    return _validate_and_clean(
        str(next(iter(files.values()))), data, row_indices + 1, options, None
    )


def read_study_table(source: Path | pd.DataFrame, options: StudyReadOptions) -> Dataset:
    if isinstance(source, Path):
        check_readable(source)
    labelled = read_labelled_table(source, options)
    row_numbers = np.array(labelled.table.row_numbers)[labelled.row_indices]
    return _validate_and_clean(
        labelled.table.source_name, labelled.dataset, row_numbers, options, labelled
    )


def _validate_and_clean(
    source_name: str,
    data: Dataset,
    row_numbers: Ints,
    options: StudyReadOptions,
    labelled: LabelledTable | None,
) -> Dataset:
    """Check for dependent rows and leakage, assign groups, drop rare classes and add notes.

    `row_numbers` are the rows' numbers in the file. `labelled` is None unless it is a table.
    """
    if all(np.array_equal(row, data.values[0], equal_nan=True) for row in data.values):
        raise LurothError(
            f"{source_name}: every row has the same values. Check that it is the right file."
        )
    row_ids = assign_row_ids(data.values)
    check_dependence(source_name, data, row_ids, options, labelled)
    if options.repeats == "drop":
        data = drop_duplicates(data, row_numbers)
    data = _remove_rare_classes(source_name, assign_groups(source_name, data, row_ids, options))
    if not data.columns.size:
        return data
    if labelled:
        keep_names = labelled.table.keep_option_names
    else:
        names = data.columns.tolist()
        keep_names = {
            names[find_index(source_name, names, column, "keep")] for column in options.keep
        }
    data = replace(
        data,
        leakage=find_target_leakage(data, keep_names),
        outlier_policy=options.wild_cells,
    )
    return _add_outlier_notes(_add_preprocessing_notes(data))


def _remove_rare_classes(source_name: str, data: Dataset) -> Dataset:
    sizes = data.count_groups_per_class()
    if not (is_rare := sizes < MIN_CLASS_SIZE).any():
        return data
    units, hint = (
        "different rows",
        f"Add rows, or name another column with {format_option('label', 'NAME')}.",
    )
    if data.group:
        units = f"values of {data.group!r}"
    elif data.is_ordered:
        units = f"of the {data.groups.max() + 1} contiguous blocks of rows"
    elif data.image_shape.size:
        units, hint = "different images", "Add images of those classes."
    rare_descriptions = [
        f"{str(data.classes[label])!r} has {sizes[label]}" for label in np.flatnonzero(is_rare)
    ]
    reason = (
        f"a class needs at least {MIN_CLASS_SIZE} {units}, but {', '.join(rare_descriptions[:20])}"
    )
    reason += f" (and {len(rare_descriptions) - 20:,} more)" if len(rare_descriptions) > 20 else ""
    if (~is_rare).sum() < 2:
        raise LurothError(f"{source_name}: {reason}. {hint}")
    note = f"Set aside {len(rare_descriptions):,} class(es), which no model will predict: {reason}."
    return data.select_classes(~is_rare).add_note(note)


def _add_preprocessing_notes(data: Dataset) -> Dataset:
    if categories := data.columns[list(data.categories)].tolist():
        data = data.add_note(f"Categorical columns: {format_list(categories)}.")
    if (counts := np.isnan(data.values).sum(axis=0)).any():
        data = data.add_note(
            f"Imputed {counts.sum():,} missing value(s) with the median of the training rows, in "
            f"{format_list(data.columns[counts > 0].tolist())}."
        )
    return data


def _add_outlier_notes(data: Dataset) -> Dataset:
    """Describe what a fit on all rows will change, and quote the probable sentinel values.

    A sentinel is a code such as 9999, far from its column's other values. Notes that quote one go
    to `private_notes`, which the report excludes.
    """
    if data.outlier_policy == "keep":
        return data
    values = np.delete(data.values, list(data.categories), axis=1)
    names = np.delete(data.columns, list(data.categories))
    is_isolated = is_changed = find_out_of_bounds(values, fit_isolation_bounds(values))
    if data.outlier_policy == "clip":
        is_changed = find_out_of_bounds(values, fit_fences(values))
    if is_changed.any():
        data = data.add_note(describe_outliers(is_changed, names, data.outlier_policy))
    private_notes = []
    for index in np.flatnonzero(is_isolated.any(axis=0))[:_MAX_QUOTED_COLUMNS]:
        distinct, counts = np.unique(values[is_isolated[:, index], index], return_counts=True)
        token = format_value(distinct[counts.argmax()].item())
        private_notes.append(
            f"{token}, in {counts.max():,} row(s) of {str(names[index])!r}, lies far from that "
            "column's other values. If it means a missing value, set "
            f"{format_option('na_values', token)}."
        )
    return replace(data, private_notes=np.array(private_notes, dtype=str))
