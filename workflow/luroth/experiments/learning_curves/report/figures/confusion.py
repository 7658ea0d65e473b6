"""GLS's confusion matrix on each dataset."""

from collections.abc import Iterator

import numpy as np

from luroth.experiments.learning_curves.report.comparisons import collect_dataset_comparisons
from luroth.experiments.result_tables import ResultTables
from luroth.reporting.charts.confusion import build_confusion_heatmap, compute_row_fractions
from luroth.reporting.charts.specs import Heatmap
from luroth.reporting.formatting import format_percent

MAX_CLASSES = 12


def build_figures(result_tables: ResultTables) -> Iterator[Heatmap]:
    for name, comparisons in collect_dataset_comparisons(result_tables).items():
        primary, classes = comparisons.primary_comparison, result_tables.datasets[name].classes
        rows = result_tables.select_rows("confusion", dataset=name, protocol=primary.protocol)
        if rows.empty:
            continue
        counts = np.zeros((len(classes), len(classes)))
        counts[rows["true_index"], rows["predicted_index"]] = rows["rows"]
        recalls = compute_row_fractions(counts).diagonal()
        hardest_indices = recalls.argsort(kind="stable")[:MAX_CLASSES]
        caption = (
            "Each row shows the predictions for one class, in percent, over all splits under the "
            f"{primary.protocol} protocol. The hardest class is “{classes[hardest_indices[0]]}”, "
            f"with {format_percent(recalls.min())} correct."
        )
        if len(classes) > MAX_CLASSES:
            caption += f" Only the {MAX_CLASSES} hardest of {len(classes):,} classes are shown."
        shown_indices = sorted(hardest_indices.tolist())
        class_names = [classes[index] for index in shown_indices]
        yield build_confusion_heatmap(
            counts,
            shown_indices,
            name=f"confusion-{name}",
            title=f"{comparisons.title}: GLS's predictions, at {primary.samples_per_class} per "
            "class",
            caption=caption,
            value_label="fraction of the true class",
            row_labels=class_names,
            column_labels=class_names,
        )
