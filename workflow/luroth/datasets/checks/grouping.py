"""Assign a study's rows to the groups that no split divides, and reject unhandled dependence."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from luroth.datasets.checks.dependence import (
    Dependence,
    assign_blocks,
    find_dependence,
    measure_duplicate_effect,
)
from luroth.datasets.checks.holdout_effect import HoldoutEffect
from luroth.datasets.dataset import MIN_CLASS_SIZE, Dataset
from luroth.datasets.readers.columns import convert_to_categories
from luroth.datasets.readers.labelled import LabelledTable
from luroth.datasets.readers.options import StudyReadOptions, format_option, raise_for_problems
from luroth.datasets.readers.selection import is_date_column
from luroth.datasets.readers.tokens import format_list
from luroth.utils.arrays import Floats, Ints
from luroth.utils.errors import LurothError

_ORDERED_BLOCK_COUNT = 20
# With fewer groups, holding one out removes a large fraction of the possible values.
_MIN_GROUP_COUNT = 20
_KEEP_HINT = (
    f"If they are separate cases that happen to agree, set {format_option('repeats', 'keep')}."
)


def check_dependence(
    source_name: str,
    data: Dataset,
    row_ids: Ints,
    options: StudyReadOptions,
    source: LabelledTable | None,
) -> None:
    """Raise LurothError if rows depend on each other in a way that `options` do not cover."""
    if options.independent:
        return
    problems = []
    if options.repeats is None:
        effect = measure_duplicate_effect(data, row_ids)
        if effect and effect.is_significant():
            problems.append(
                f"{source_name}: {len(row_ids) - row_ids.max() - 1:,} of {len(row_ids):,} rows "
                f"repeat an earlier one. {_describe_effect(effect, 'equal rows together')} If they "
                f"are copies, set {format_option('repeats', 'together')}. {_KEEP_HINT}"
            )
    if options.group is None:
        columns = _collect_columns(source) if source else ({}, {})
        if dependences := find_dependence(
            data, row_ids, *columns, is_ordered=bool(options.ordered)
        ):
            problems.append(_describe_dependence(source_name, dependences, options, bool(source)))
    raise_for_problems(problems)


def assign_groups(
    source_name: str, data: Dataset, row_ids: Ints, options: StudyReadOptions
) -> Dataset:
    """Partition ordered rows into blocks, and merge the groups that share a duplicate.

    `row_ids` are equal for equal rows. They are not used with `repeats` "keep" or "drop".
    """
    if options.ordered:
        data = replace(data, is_ordered=True)
        if not data.group:
            blocks = assign_blocks(data.labels, _ORDERED_BLOCK_COUNT)
            data = replace(data, groups=np.unique(blocks, return_inverse=True)[1])
    duplicate_count = len(row_ids) - row_ids.max() - 1
    if options.repeats in ("keep", "drop") or not duplicate_count:
        return data
    joined = replace(data, groups=_join_groups(data, row_ids))
    has_lost_class = (joined.count_groups_per_class() < MIN_CLASS_SIZE) & (
        data.count_groups_per_class() >= MIN_CLASS_SIZE * (5 if options.repeats else 1)
    )
    min_group_count = min(_MIN_GROUP_COUNT, (data.groups.max() + 1) / 2)
    is_feasible = joined.groups.max() + 1 >= min_group_count and not has_lost_class.any()
    if options.repeats is None and (options.independent or options.ordered or not is_feasible):
        return data.add_note(f"{duplicate_count:,} repeated row(s) count as separate cases.")
    if not is_feasible:
        raise LurothError(
            f"{source_name}: {duplicate_count:,} of {len(row_ids):,} rows repeat an earlier one, "
            "which leaves too few to test a model on rows that it has not seen. Are they copies? "
            f"Then add other rows or columns. {_KEEP_HINT}"
        )
    note = (
        f"{duplicate_count:,} repeated row(s) stay with their duplicates on one side of every "
        "split, so that no model is tested on a row that it has learnt."
    )
    return joined.add_note(f"{note} {_KEEP_HINT}" if 10 * duplicate_count > len(row_ids) else note)


def _join_groups(data: Dataset, row_ids: Ints) -> Ints:
    """Return each row's group index, after merging groups that contain equal rows (`row_ids`)."""
    if not data.is_grouped:
        return row_ids
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = data.groups.max() + 1
    size = offset + row_ids.max() + 1
    edges = coo_array((np.ones(len(row_ids)), (data.groups, offset + row_ids)), (size, size))
    return np.asarray(connected_components(edges, directed=False)[1][data.groups], dtype=np.int64)


def _collect_columns(source: LabelledTable) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return the columns that may hold groups, and those that hold times.

    Ignored columns are included: removing a subject ID does not make its rows independent.
    """
    table, dataset = replace(source.table, notes=[]), source.dataset
    positions = {index: position for position, index in enumerate(source.feature_indices)}
    group_columns, time_columns = dict[str, Floats](), dict[str, Floats]()
    for index, name in enumerate(table.names):
        if index == source.label_index or index in table.keep_option_indices:
            continue
        if index in positions:
            group_columns[name] = dataset.values[:, positions[index]]
            continue
        column = convert_to_categories(table, index)
        codes = column.codes[source.row_indices]
        group_columns[name] = np.where(codes < 0, np.nan, codes)
        if is_date_column(table, index, column):
            time_columns[name] = _rank_dates(column.categories)[codes]
        elif all(category.isdecimal() for category in column.categories):  # a counter, in order
            time_columns[name] = group_columns[name]
    return group_columns, time_columns


def _rank_dates(names: pd.Index) -> Floats:
    """Rank date strings, parsed month first or day first, whichever fails on fewer."""
    with warnings.catch_warnings(action="ignore"):  # about the format that pandas infers
        parsed = [
            pd.to_datetime(names, errors="coerce", utc=True, dayfirst=is_day_first)
            for is_day_first in (False, True)
        ]
    ranks = [dates.to_series().rank().to_numpy(np.float64) for dates in parsed]
    return np.asarray(min(ranks, key=lambda values: np.isnan(values).sum()))


def _describe_effect(effect: HoldoutEffect, held_out: str) -> str:
    return (
        f"Holding out {held_out} lowers a quick model's balanced accuracy from "
        f"{effect.shuffled_score:.0%} to {effect.grouped_score:.0%}."
    )


def _describe_dependence(
    source_name: str, dependences: list[Dependence], options: StudyReadOptions, has_columns: bool
) -> str:
    """Return the error message for `dependences`. `has_columns` is true for a table's rows."""
    kind, column, effect = dependences[0]
    independent_hint = f"If every row is a separate case, set {format_option('independent', True)}."
    if options.ordered:
        independent_hint = f"If that is no concern, set {format_option('keep', str(column))}."
    if kind == "group":
        other_columns = format_list([dependence.column for dependence in dependences[1:]])
        other_columns_text = f" (so do those of {other_columns})" if other_columns else ""
        return (
            f"{source_name}: rows with the same {column!r} depend on each "
            f"other{other_columns_text}. {_describe_effect(effect, 'whole groups')} If new rows "
            "will come from new groups, such as new subjects, set "
            f"{format_option('group', str(column))}. {independent_hint}"
        )
    rows_text = "neighbouring rows" if column is None else f"rows that are close in {column!r}"
    sort_hint = "" if column is None else f"sort the rows by {column!r} and "
    group_hint = (
        " If a column identifies the subjects, name it with --group." if has_columns else ""
    )
    return (
        f"{source_name}: {rows_text} depend on each other. "
        f"{_describe_effect(effect, 'contiguous blocks')} For a sequence, such as a time series, "
        f"{sort_hint}set {format_option('ordered', True)}.{group_hint} {independent_hint}"
    )
