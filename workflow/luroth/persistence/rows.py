"""Read new rows for a model, from a file or a DataFrame."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from luroth.datasets.readers.columns import NonNumericError, convert_to_numbers, factorize_names
from luroth.datasets.readers.dispatch import check_readable, infer_format, read_unlabelled_array
from luroth.datasets.readers.images import read_unlabelled_images
from luroth.datasets.readers.matching import match_columns
from luroth.datasets.readers.options import ReadOptions, format_option, raise_for_problems
from luroth.datasets.readers.table import InputTable, load_table
from luroth.datasets.readers.tokens import (
    casefold_name,
    format_list,
    is_missing_number,
    parse_exact_number,
)
from luroth.persistence.inputs import InputSchema
from luroth.utils.arrays import Array, Ints
from luroth.utils.errors import LurothError

_UNSEEN_CATEGORY_CODE = -1


class PredictionRows(NamedTuple):
    values: Array  # the input of InputSchema.transform
    notes: list[str]
    ids: list[str] | None = None


def read_rows(
    inputs: InputSchema,
    source: Path | pd.DataFrame,
    options: ReadOptions,
    id_column: str | None = None,
) -> PredictionRows:
    """Read `source` as the model's columns. No row is dropped, so predictions stay aligned."""
    if isinstance(source, pd.DataFrame):
        return _read_table_rows(inputs, source, options, id_column)
    check_readable(source)
    format = infer_format(source)
    if format == "table":
        rows = _read_table_rows(inputs, source, options, id_column)
    elif format == "images":
        rows = _read_image_rows(inputs, source, id_column)
    elif id_column or inputs.categories:
        raise LurothError(f"{source} has no names and no categories. Give a table with a header.")
    else:
        rows = PredictionRows(read_unlabelled_array(source, options), [])
    check_width(inputs, rows.values, str(source))
    return rows


def check_width(inputs: InputSchema, values: Array, source_name: str) -> None:
    if values.shape[1] != len(inputs.low):
        raise LurothError(
            f"{source_name} has {values.shape[1]:,} values in each row, but the model takes "
            f"{len(inputs.low):,}. Give the columns, or the size of image, that it was fitted on."
        )


def _read_table_rows(
    inputs: InputSchema, source: Path | pd.DataFrame, options: ReadOptions, id_column: str | None
) -> PredictionRows:
    """Convert a table's columns to the model's inputs: numbers, or category indices.

    A missing number stays NaN. The values of `id_column` are returned as the rows' IDs.
    """
    options = options.model_copy(update={"na_values": (*inputs.na_values, *options.na_values)})
    table = load_table(source, options, inputs.columns)
    table.expects_decimal_comma |= inputs.decimal == ","
    id_index = None if id_column is None else table.find_column(id_column, "id")
    if (
        id_index in table.usable_indices
        and len(table.usable_indices) > len(inputs.low)
        and not table.has_header
    ):
        table.usable_indices.remove(id_index)
    indices = match_columns(table, inputs.columns)
    values, problems = np.empty((len(table.row_numbers), len(indices))), []
    for position, index in enumerate(indices):
        categories = inputs.categories.get(inputs.columns[position]) if inputs.columns else None
        try:
            if categories is None:
                values[:, position] = convert_to_numbers(table, index)
            else:
                values[:, position] = _encode_categories(table, index, categories)
        except NonNumericError as error:
            hint = f"if it means a missing value, set {format_option('na_values', error.token)}"
            problems.append(f"{error} Correct it, or {hint}.")
    raise_for_problems(problems)
    if (is_missing := np.isnan(values)).any():
        if inputs.fill is None:
            row_index, position = np.argwhere(is_missing)[0]
            cause = table.describe_missing_value(row_index, indices[position])
            raise LurothError(f"{cause}, or remove the row.")
        names = [table.names[indices[position]] for position in np.flatnonzero(is_missing.any(0))]
        table.notes.append(
            f"Imputed {is_missing.sum():,} missing value(s) with medians: {format_list(names)}."
        )
    return PredictionRows(
        values, table.notes, None if id_index is None else table.format_column(id_index)
    )


def _encode_categories(table: InputTable, index: int, categories: list[str]) -> Ints:
    """Return each row's index in `categories`, matching names as the study compared them."""
    codes, names = factorize_names(table, index)
    codes_by_name = {name: code for code, name in enumerate(categories)}
    is_numeric = all(
        parse_exact_number(name.replace(",", ".")) is not None for name in filter(None, categories)
    )

    def normalize_name(name: str) -> object:
        return parse_exact_number(name.replace(",", ".")) if is_numeric else casefold_name(name)

    key_counts = Counter(map(normalize_name, categories))
    codes_by_key = {
        normalize_name(name): codes_by_name[name]
        for name in categories
        if name and key_counts[normalize_name(name)] == 1
    }
    names = ["" if is_numeric and is_missing_number(name) else name for name in names]
    encoded = np.array(
        [
            codes_by_name.get(name, codes_by_key.get(normalize_name(name), _UNSEEN_CATEGORY_CODE))
            for name in names
        ]
    )

    column = table.names[index]
    inexact_codes = {
        name: code
        for name, code in zip(names, encoded, strict=True)
        if name and name not in codes_by_name
    }
    if unseen_names := [
        name for name, code in inexact_codes.items() if code == _UNSEEN_CATEGORY_CODE
    ]:
        table.notes.append(
            f"Column {column!r} has categories that the model does not know, and ignores: "
            f"{format_list(unseen_names, 10)}."
        )
    if not is_numeric and (
        case_variants := [name for name in inexact_codes if name not in unseen_names]
    ):
        table.notes.append(
            f"Column {column!r} has categories that differ in case from the model's, and were "
            f"matched to them: {format_list(case_variants, 10)}."
        )
    missing_count = int(np.array([not name for name in names])[codes].sum())
    na_like_categories = [name for name in categories if name and is_missing_number(name)]
    if missing_count and ("" not in codes_by_name or na_like_categories):
        note = f"Column {column!r} has {missing_count:,} missing value(s)"
        note += (
            "." if "" in codes_by_name else ", which are ignored, as the training rows had none."
        )
        if na_like_categories:
            note += (
                f" The model takes {format_list(na_like_categories)} as a category: with "
                "pandas.read_csv, set keep_default_na=False to keep it."
            )
        table.notes.append(note)
    return np.asarray(encoded[codes])


def _read_image_rows(inputs: InputSchema, path: Path, id_column: str | None) -> PredictionRows:
    shape = inputs.image_shape
    if len(shape) < 2 or shape[2:] not in ([], [3]):
        raise LurothError(f"{path}: this model was not fitted on images. Give a table.")
    if id_column not in (None, "file"):
        raise LurothError(f"{path} holds images, whose one column is their name: give --id file.")
    files, pixels, notes = read_unlabelled_images(path, shape)
    return PredictionRows(
        pixels.reshape(len(files), -1), notes, list(map(str, files)) if id_column else None
    )
