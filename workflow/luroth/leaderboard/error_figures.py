"""The charts and tables of the saved model's errors. Each name ends in the dataset's name."""

from collections.abc import Iterator

import numpy as np

from luroth.leaderboard.findings import Curve, ModelDiagnostics
from luroth.reporting.charts.confusion import build_confusion_heatmap
from luroth.reporting.charts.specs import AxisSpec, Heatmap, LineChart, SeriesSpec, TableSpec
from luroth.reporting.charts.styles import BLUE, GREY, SeriesStyle
from luroth.reporting.formatting import format_percent

_MAX_TABLE_CLASSES, _MAX_MATRIX_CLASSES = 30, 20
# With more classes or longer names, the matrix identifies a class by its number in the table.
_MAX_NAMED_CLASSES, _MAX_NAME_LENGTH = 6, 16
_MAX_CHARACTERS_PER_ROW = 30  # above it, the matrix omits the row counts


def build_error_specs(
    dataset_name: str, diagnostics: ModelDiagnostics, model_title: str
) -> Iterator[TableSpec | Heatmap | LineChart]:
    yield _build_confusion_matrix(f"confusion-{dataset_name}", diagnostics)
    yield _build_class_table(f"classes-{dataset_name}", diagnostics)
    positive_class, diagonal = diagnostics.positive_class, Curve([0, 1], [0, 1])

    def build_chart(
        stem: str,
        title: str,
        caption: str,
        axis_labels: tuple[str, str],
        curve: Curve,
        reference: tuple[str, Curve],
    ) -> LineChart:
        x, y = (AxisSpec(label=label, unit="percent") for label in axis_labels)
        styles = (
            SeriesStyle(label=model_title, color=BLUE, marker="square"),
            SeriesStyle(label=reference[0], color=GREY),
        )
        series = [
            SeriesSpec(
                style=style,
                x=list(points.x),
                y=list(points.y),
                texts=[
                    f"{style.label}: {x.label} {x_value:.1%}, {y.label} {y_value:.1%}"
                    for x_value, y_value in zip(*points, strict=True)
                ],
                plot_type="line" if points is curve else "dashed",
            )
            for style, points in zip(styles, (curve, reference[1]), strict=True)
        ]
        return LineChart(
            name=f"{stem}-{dataset_name}", title=title, caption=caption, x=x, y=y, series=series
        )

    if positive_class is not None and diagnostics.roc and diagnostics.precision_recall:
        caption = f"Each point is a threshold on the probability of “{positive_class}”."
        auc = diagnostics.class_metrics[positive_class].roc_auc
        yield build_chart(
            "roc",
            "ROC curve",
            f"{caption} The area under the curve is {auc:.3f}.",
            ("false positive rate", "recall"),
            diagnostics.roc,
            ("chance", diagonal),
        )
        class_sizes = diagnostics.class_sizes
        prevalence = class_sizes[positive_class] / sum(class_sizes.values())
        yield build_chart(
            "precision-recall",
            "Precision-recall curve",
            f"{caption} That class has {format_percent(prevalence)} of the rows.",
            ("recall", "precision"),
            diagnostics.precision_recall,
            ("chance", Curve([0, 1], [prevalence] * 2)),
        )
    event = "the most probable class" if positive_class is None else f"“{positive_class}”"
    yield build_chart(
        "calibration",
        "Calibration of the probabilities",
        f"Rows are binned by the quantiles of the probability of {event}. Below the diagonal, that "
        "probability is too high.",
        ("predicted probability", "observed frequency"),
        diagnostics.calibration,
        ("perfect calibration", diagonal),
    )


def _rank_classes(diagnostics: ModelDiagnostics) -> list[int]:
    """Return the class indices in ascending order of F1."""
    f1_scores = [scores.f1 for scores in diagnostics.class_metrics.values()]
    return sorted(range(len(f1_scores)), key=f1_scores.__getitem__)


def _should_number_classes(diagnostics: ModelDiagnostics) -> bool:
    classes = diagnostics.class_metrics
    max_length = _MAX_NAME_LENGTH if len(classes) <= _MAX_NAMED_CLASSES else 2
    return max(map(len, classes)) > max_length


def _build_confusion_matrix(name: str, diagnostics: ModelDiagnostics) -> Heatmap:
    confusion, classes = np.array(diagnostics.confusion), list(diagnostics.class_metrics)
    indices = sorted(_rank_classes(diagnostics)[:_MAX_MATRIX_CLASSES])
    max_count = confusion[np.ix_(indices, indices)].max()
    show_counts = len(f"100% ({max_count})") * len(indices) <= _MAX_CHARACTERS_PER_ROW
    hide_zeros = len(indices) > _MAX_NAMED_CLASSES
    rows = columns = [classes[index] for index in indices]
    caption = "Each cell is a percentage of the true class's rows."
    if show_counts:
        caption += " The number of rows is in brackets."
    if hide_zeros:
        caption += " A blank cell has no rows."
    if _should_number_classes(diagnostics):
        columns = [str(index + 1) for index in indices]
        rows = [f"class {number}" for number in columns]
        caption += " Classes are numbered as in the table of scores by class."
    if len(indices) < len(classes):
        caption += f" These {len(indices)} of {len(classes):,} classes have the lowest F1."
    return build_confusion_heatmap(
        confusion,
        indices,
        name=name,
        title="Confusion matrix",
        caption=caption,
        value_label="rows of the true class",
        row_labels=rows,
        column_labels=columns,
        show_counts=show_counts,
        hide_zeros=hide_zeros,
    )


def _build_class_table(name: str, diagnostics: ModelDiagnostics) -> TableSpec:
    class_metrics, class_sizes = diagnostics.class_metrics, diagnostics.class_sizes
    names, is_numbered = list(class_metrics), _should_number_classes(diagnostics)
    classes = {
        names[index]: f"{index + 1}. " * is_numbered + names[index]
        for index in _rank_classes(diagnostics)[:_MAX_TABLE_CLASSES]
    }
    caption = (
        "Precision is the fraction of a class's predictions that are correct, and recall the "
        "fraction of its rows that are found. F1 is their harmonic mean; the lowest comes first."
    )
    if len(classes) < len(class_metrics):
        caption += f" The table has {len(classes)} of {len(class_metrics):,} classes."
    return TableSpec(
        name=name,
        title="Scores by class",
        caption=caption,
        columns=["Class", "Rows", "Precision", "Recall", "F1", "ROC AUC"],
        rows=[
            [
                label,
                f"{class_sizes[class_name]:,}",
                *map(format_percent, class_metrics[class_name][:3]),
                f"{class_metrics[class_name].roc_auc:.3f}",
            ]
            for class_name, label in classes.items()
        ],
        is_multipage=is_numbered,
    )
