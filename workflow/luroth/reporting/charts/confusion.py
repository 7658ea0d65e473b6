"""The heatmap of a confusion matrix."""

from collections.abc import Sequence

import numpy as np

from luroth.reporting.charts.specs import AxisSpec, Heatmap
from luroth.utils.arrays import Array, Floats


def compute_row_fractions(counts: Array) -> Floats:
    """Return each row of `counts` divided by its sum. A row of zeros stays zero."""
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def build_confusion_heatmap(
    counts: Array,
    class_indices: Sequence[int],
    *,
    name: str,
    title: str,
    caption: str,
    value_label: str,
    row_labels: list[str],
    column_labels: list[str],
    show_counts: bool = False,
    hide_zeros: bool = False,
) -> Heatmap:
    """Return the classes `class_indices` of `counts[true, predicted]`, as row percentages.

    `row_labels` and `column_labels` are parallel to `class_indices`. `show_counts` appends each
    cell's count to its text, and `hide_zeros` omits the text of a cell whose count is 0.
    """
    cell_indices = np.ix_(class_indices, class_indices)
    fractions = compute_row_fractions(counts)[cell_indices]
    texts = np.char.mod("%.0f", 100 * fractions)
    if show_counts:
        texts = texts + np.char.mod("%% (%d)", counts[cell_indices])
    if hide_zeros:
        texts = np.where(counts[cell_indices] > 0, texts, "")
    return Heatmap(
        name=name,
        title=title,
        caption=caption,
        x="predicted class",
        y="true class",
        value=AxisSpec(label=value_label, unit="percent"),
        columns=column_labels,
        rows=row_labels,
        values=fractions.tolist(),
        texts=texts.tolist(),
        is_annotated=True,
    )
