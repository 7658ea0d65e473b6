"""Read the features, labels and groups of a table, for a study or for the reproduction."""

from collections import Counter
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from luroth.datasets.dataset import MIN_CLASS_SIZE, Dataset, LabelType
from luroth.datasets.readers.columns import (
    convert_to_categories,
    parse_numeric_na_values,
    resolve_case,
)
from luroth.datasets.readers.labels import check_class_count, infer_label_type
from luroth.datasets.readers.layout import HEADER_HINT, LAYOUT_HINT
from luroth.datasets.readers.options import (
    ReadOptions,
    StudyReadOptions,
    format_option,
    raise_for_problems,
)
from luroth.datasets.readers.selection import TRANSPOSED_HINT, FeatureColumn, select_features
from luroth.datasets.readers.table import InputTable, load_table
from luroth.datasets.readers.tokens import format_list, format_value, is_missing_number, is_number
from luroth.utils.arrays import Array, Bools, Floats, Ints
from luroth.utils.errors import LurothError

_MAX_CLASSES_TO_SUGGEST = 10
_DECLARED_LABEL_TYPES: dict[str, LabelType] = {
    "boolean": "boolean",
    "integer": "integer",
    "floating": "float",
    "mixed-integer-float": "float",
}


class LabelledTable(NamedTuple):
    dataset: Dataset
    table: InputTable
    row_indices: Ints  # of the dataset's rows in the table
    feature_indices: list[int]
    label_index: int


def read_labelled_table(source: Path | pd.DataFrame, options: ReadOptions) -> LabelledTable:
    """Read `source`. Only StudyReadOptions allow categories, missing values and groups."""
    is_named = isinstance(options.label, str) and not is_number(options.label)
    table = load_table(source, options, [str(options.label)] if is_named else [])
    table.notes += table.excluded_column_notes
    label_index, group_index = _find_label_and_group(table)
    candidates = [
        index for index in table.usable_indices if index not in (label_index, group_index)
    ]
    features, problems = select_features(table, candidates)
    labels = convert_to_categories(table, label_index)
    _reject_header_as_data(table, labels)
    required_columns = {label_index: labels}
    try:
        if group_index is not None:
            groups = convert_to_categories(table, group_index)
            required_columns[group_index] = resolve_case(table, group_index, groups)
        is_complete = _select_complete_rows(table, features, required_columns)
        labels[~is_complete] = np.nan
        if isinstance(options, StudyReadOptions):
            _validate_classes(table, label_index, labels, features)
        labels = resolve_case(table, label_index, labels.remove_unused_categories())
        label_name = f"{table.source_name}, label {table.names[label_index]!r}"
        check_class_count(label_name, len(labels.categories))
    except LurothError as error:
        problems.append(str(error))
    raise_for_problems(problems)

    classes = labels.categories.tolist()
    if placeholders := list(filter(is_missing_number, classes)):
        table.notes.append(
            f"Took {format_list(placeholders)} as a class. If it means unknown, set "
            f"{format_option('na_values', placeholders[0])}."
        )
    row_indices = np.flatnonzero(is_complete)
    group_codes = (
        row_indices if group_index is None else required_columns[group_index].codes[row_indices]
    )
    categories = {
        position: [*map(str, column.categories), ""]
        for position, column in enumerate(features.values())
        if isinstance(column, pd.Categorical)
    }
    na_values = *options.na_values, *map(format_value, parse_numeric_na_values(table))
    dataset = Dataset(
        values=np.column_stack(
            [_encode_column(column)[row_indices] for column in features.values()]
        ),
        labels=labels.codes[row_indices].astype(np.int64),
        classes=np.array(classes),
        columns=np.array([table.names[index] for index in features]),
        test_start=len(row_indices),
        image_shape=np.array([], dtype=np.int64),
        notes=np.array(table.notes, dtype=str),
        na_values=np.array(list(dict.fromkeys(na_values)), dtype=str),
        decimal=table.decimal or ".",
        groups=pd.factorize(group_codes)[0].astype(np.int64),
        categories=categories,
        label=table.names[label_index],
        label_type=_get_label_type(table, label_index, classes),
        group="" if group_index is None else table.names[group_index],
    )
    return LabelledTable(dataset, table, row_indices, list(features), label_index)


def _encode_column(column: FeatureColumn) -> Floats:
    """Return `column` as floats. A missing category gets the code after the last category's."""
    if not isinstance(column, pd.Categorical):
        return column
    return np.where(column.codes < 0, float(len(column.categories)), column.codes)


def _find_label_and_group(table: InputTable) -> tuple[int, int | None]:
    """Return the indices of the label column (default: the last) and any group column."""
    options, source_name = table.options, table.source_name
    if len(table.names) < 2:
        raise LurothError(f"{source_name} has only one column. {LAYOUT_HINT}")
    # In Parquet, pandas stores an unnamed index after the columns.
    data_names = table.names[: table.data_column_count]
    last_position = max(
        position
        for position, name in enumerate(data_names, 1)
        if position == 1 or not name.startswith("__index_")
    )
    label_index = table.find_column(
        last_position if options.label is None else options.label, "label"
    )
    if label_index not in table.usable_indices or len(table.usable_indices) < 2:
        raise LurothError(
            f"{source_name}: a label ({table.names[label_index]!r}) and at least one more column "
            f"must be left. Change {format_option('ignore', 'NAME')} or "
            f"{format_option('label', 'NAME')}."
        )
    [(name, count)] = Counter(table.names[index] for index in table.usable_indices).most_common(1)
    if count > 1:
        raise LurothError(
            f"{source_name}: {count} columns are named {name!r}. Rename them, or leave some out "
            f"with {format_option('ignore', 'POSITION')}. {LAYOUT_HINT}"
        )
    group = getattr(options, "group", None)
    group_index = None if group is None else table.find_column(group, "group")
    if group_index == label_index:
        raise LurothError(
            f"{source_name}: {table.names[label_index]!r} cannot be both label and group."
        )
    return label_index, group_index


def _reject_header_as_data(table: InputTable, labels: pd.Categorical) -> None:
    """Detect an unrecognised header of numbers, such as wavelengths, by its unique label."""
    codes = labels.codes
    is_unique = codes[0] >= 0 and (codes == codes[0]).sum() == 1
    is_unexpected = is_unique and len(labels.categories) <= len(codes) / 2
    if is_unexpected and not table.has_header and table.options.header is None:
        raise LurothError(
            f"{table.source_name}, row {table.row_numbers[0]} is unlike the rows below. "
            f"{HEADER_HINT}"
        )


def _select_complete_rows(
    table: InputTable,
    features: dict[int, FeatureColumn],
    required_columns: dict[int, pd.Categorical],
) -> Bools:
    """Apply the `missing` option. With `impute`, only the `required_columns` need a value."""
    policy: str = table.options.missing
    columns = {**({} if policy == "impute" else features), **required_columns}
    indices = list(columns)
    is_missing: Array = np.column_stack([pd.isna(column) for column in columns.values()])
    is_complete = np.asarray(~is_missing.any(axis=1))
    if is_complete.all():
        return is_complete
    if policy == "error" or not is_complete.any():
        row_index = int(is_complete.argmin())
        hint = f"such rows with {format_option('missing', 'drop-rows')}"
        if not is_complete.any():
            hint = f"columns with {format_option('ignore', 'NAME')}, since each row lacks a value"
        cause = table.describe_missing_value(row_index, indices[is_missing[row_index].argmax()])
        raise LurothError(f"{cause}, or leave out {hint}.")
    dropped_numbers = list(compress(table.row_numbers, ~is_complete))
    if policy == "drop-rows" and 10 * is_complete.sum() < len(is_complete):
        sparsest_index = indices[is_missing.sum(axis=0).argmax()]
        raise LurothError(
            f"{table.source_name}: {len(dropped_numbers):,} of {len(is_complete):,} rows have "
            f"missing values, too many to drop. Most are in {table.names[sparsest_index]!r}: fill "
            f"it in, or leave it out with {format_option('ignore', sparsest_index + 1)}."
        )
    names = [table.names[indices[position]] for position in np.flatnonzero(is_missing.any(axis=0))]
    table.notes.append(
        f"Left out {len(dropped_numbers):,} row(s) with no {format_list(names, 5)}: "
        f"{format_list(dropped_numbers, 10)}."
    )
    return is_complete


def _validate_classes(
    table: InputTable, label_index: int, labels: pd.Categorical, features: dict[int, FeatureColumn]
) -> None:
    """Reject a label that is a measurement or an identifier."""
    sizes = np.unique(labels.codes[labels.codes >= 0], return_counts=True)[1]
    is_measurement = len(sizes) > 20 and any(
        is_number(name) and "." in name.rstrip(".0") for name in labels.categories
    )
    is_mostly_rare = 2 * sizes[sizes < MIN_CLASS_SIZE].sum() > sizes.sum()
    if len(sizes) >= 2 and not is_measurement and not is_mostly_rare:
        return
    message = (
        f"{table.source_name}: {table.names[label_index]!r} has {len(sizes):,} different value(s) "
        f"in {sizes.sum():,} rows, but a study needs 2 or more classes, with at least "
        f"{MIN_CLASS_SIZE} rows of each. Which column holds the classes? Name it with "
        f"{format_option('label', 'NAME')}."
    )
    suggestions = [
        table.names[index]
        for index, column in features.items()
        if 2 <= len(pd.unique(column)) <= min(_MAX_CLASSES_TO_SUGGEST, len(labels) / 2)
    ]
    if suggestions:
        message += f" These might: {format_list(suggestions)}."
    if table.extra_header_rows or (is_measurement and not suggestions):
        message += f" If a row holds them, the table is transposed. {TRANSPOSED_HINT}"
    raise LurothError(message)


def _get_label_type(table: InputTable, label_index: int, classes: list[str]) -> LabelType:
    if not table.has_declared_types:
        return infer_label_type(classes, table.decimal or ".")
    values = np.asarray(table.columns[label_index].dropna().astype(object))
    return _DECLARED_LABEL_TYPES.get(pd.api.types.infer_dtype(values), "string")
