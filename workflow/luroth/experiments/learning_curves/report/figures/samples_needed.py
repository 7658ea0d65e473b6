"""How many samples per class each model needs to reach a given accuracy."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from luroth.experiments.learning_curves.report.comparisons import collect_dataset_comparisons
from luroth.experiments.result_tables import GLS_METHOD_NAME, ResultTables
from luroth.reporting.charts.specs import AxisSpec, Heatmap
from luroth.reporting.formatting import format_list

MAX_COLUMNS = 6


def build_figures(result_tables: ResultTables) -> Iterator[Heatmap]:
    for name, comparisons in collect_dataset_comparisons(result_tables).items():
        protocol = comparisons.primary_comparison.protocol
        models = [
            GLS_METHOD_NAME,
            *(
                model
                for model in result_tables.baselines
                if model in {comparison.rival for comparison in comparisons.all_comparisons}
            ),
        ]
        rows_by_model = result_tables.select_rows(
            "summary", dataset=name, protocol=protocol
        ).groupby("model")
        common_sizes = sorted(
            set.intersection(
                *(set(rows_by_model.get_group(model)["samples_per_class"]) for model in models)
            )
        )
        required_sizes = _build_sample_size_table(
            result_tables.select_rows("samples_needed", dataset=name, protocol=protocol)
        )
        required_sizes = required_sizes.reindex(models).dropna(axis="columns", how="all")
        if required_sizes.empty:
            continue
        required_sizes = required_sizes[_select_target_percentages(required_sizes, common_sizes[0])]
        sizes = required_sizes.to_numpy()
        yield Heatmap(
            name=f"hunger-{name}",
            title=f"{comparisons.title}: examples per class that each method needs",
            caption=f"A stronger blue is fewer. Under the {protocol} protocol, every method was "
            f"tried at {format_list(common_sizes)} per class; a dot means that none of these was "
            "enough. These are means without intervals, so a difference of one step can be chance.",
            x="mean test accuracy to reach",
            y="method",
            value=AxisSpec(label="examples per class", log=True),
            columns=[f"{target}%" for target in required_sizes.columns],
            rows=[result_tables.methods[model].title for model in models],
            values=sizes.tolist(),
            texts=[["·" if np.isnan(size) else f"{size:.0f}" for size in row] for row in sizes],
            is_annotated=True,
            reverse_colormap=True,
        )


def _build_sample_size_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Return samples per class, with models as rows and target percentages as columns."""
    if rows.empty:
        return pd.DataFrame()
    percent = (100 * rows["accuracy"]).round().astype(int)
    table = rows.assign(percent=percent)
    return table.pivot(index="model", columns="percent", values="samples_per_class").astype(float)


def _select_target_percentages(required_sizes: pd.DataFrame, min_size: int) -> list[int]:
    """Return round targets, from GLS's accuracy at `min_size` to the best of any model."""
    reached = [int(target) for target in required_sizes.columns]
    first_target = max(
        (target for target in reached if required_sizes.at[GLS_METHOD_NAME, target] == min_size),
        default=reached[0],
    )
    first_target = min(first_target, reached[-1] - MAX_COLUMNS + 1)
    for step in (1, 2, 5, 10, 20):
        targets = [
            target for target in reached if target > first_target - step and target % step == 0
        ]
        if len(targets) <= MAX_COLUMNS:
            break
    return targets
