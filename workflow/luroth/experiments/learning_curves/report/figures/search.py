"""Grid search scores under each dataset's least strict protocol, which scores the most rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from luroth.experiments.learning_curves.report.comparisons import collect_dataset_comparisons
from luroth.experiments.result_tables import ResultTables
from luroth.neuron.grid import NeuronParams
from luroth.reporting.charts.specs import AxisSpec, Heatmap, TableSpec
from luroth.reporting.formatting import format_count, format_percent, format_range
from luroth.utils.arrays import Floats

MAX_B_VALUES, MAX_Q_VALUES = 25, 100


@dataclass(frozen=True)
class ScoreSurface:
    """One search's mean scores over b and q, at the best candidate's epsilon and scaling."""

    protocol: str
    samples_per_class: int
    best_params: NeuronParams[str]
    b: list[float]
    q: list[float]
    scores: Floats  # b by q; NaN for a silent parameter setting

    def subsample_axes(self, max_q_count: int = MAX_Q_VALUES) -> Self:
        """Return a copy with evenly subsampled b and q axes that include the best candidate."""

        def compute_subsample_slice(
            values: list[float], required_value: float, max_count: int
        ) -> slice:
            """Return a slice of at most `max_count` of `values` that has `required_value`."""
            step = math.ceil(len(values) / max_count)
            return slice(values.index(required_value) % step, None, step)

        rows, columns = (
            compute_subsample_slice(self.b, self.best_params.b, MAX_B_VALUES),
            compute_subsample_slice(self.q, self.best_params.q, max_q_count),
        )
        return replace(self, b=self.b[rows], q=self.q[columns], scores=self.scores[rows, columns])


def load_score_surface(result_tables: ResultTables, dataset_name: str) -> ScoreSurface:
    """Load the least strict protocol's search scores, at the size nearest the primary one."""
    protocol = next(iter(result_tables.datasets[dataset_name].protocols))
    samples_per_class = result_tables.find_nearest_searched_size(dataset_name, protocol)
    filters = {
        "dataset": dataset_name,
        "protocol": protocol,
        "samples_per_class": samples_per_class,
    }
    row = result_tables.select_records("best_cells", **filters)[0]
    best = NeuronParams(b=row.b, q=row.q, epsilon=row.epsilon, scaling=row.scaling)
    rows = result_tables.select_rows(
        "search", **filters, epsilon=best.epsilon, scaling=best.scaling
    )
    scores = rows.pivot(index="b", columns="q", values="accuracy_mean")
    b, q = (sorted(set(rows[axis])) for axis in "bq")
    return ScoreSurface(protocol, samples_per_class, best, b, q, scores.to_numpy())


def format_score(score: float) -> str:
    """Format `score` as a percentage. NaN means a silent neuron: some input never fires."""
    return "silent" if math.isnan(score) else format_percent(score)


def build_figures(result_tables: ResultTables) -> Iterator[Heatmap | TableSpec]:
    for dataset_name in collect_dataset_comparisons(result_tables):
        yield _build_heatmap(result_tables, dataset_name)
        yield _build_best_candidates_table(result_tables, dataset_name)


def _build_heatmap(result_tables: ResultTables, dataset_name: str) -> Heatmap:
    dataset, surface = (
        result_tables.datasets[dataset_name],
        load_score_surface(result_tables, dataset_name),
    )
    best, scores, shown = surface.best_params, surface.scores, surface.subsample_axes()
    caption = (
        f"Mean accuracy on the {dataset.protocols[surface.protocol].scored_on} rows, under the "
        f"{surface.protocol} protocol. The best parameter setting (ringed), b = {best.b:g} and q "
        f"= {best.q:g}, scores {format_percent(np.nanmax(scores))}; the median is "
        f"{format_percent(np.nanmedian(scores))}. Hatched squares are silent: "
        f"{np.isnan(scores).sum():,} of {format_count(scores.size, 'parameter setting')}."
    )
    if (setting_count := len(dataset.search.epsilon) * len(dataset.search.scaling)) > 1:
        caption += (
            f" Shown at the best of {setting_count} settings: epsilon {best.epsilon:g}, "
            f"{best.scaling} scaling."
        )
    if shown.scores.size < scores.size:
        caption += (
            f" An even sample of {shown.scores.size:,} parameter settings is drawn; search.csv "
            "has them all."
        )
    return Heatmap(
        name=f"search-{dataset_name}",
        title=f"{dataset.title}: every parameter setting's accuracy, at "
        f"{surface.samples_per_class:,} per class",
        caption=caption,
        x="q",
        y="b",
        value=AxisSpec(label="accuracy", unit="percent"),
        columns=[f"{q:g}" for q in shown.q],
        rows=[f"{b:g}" for b in shown.b[::-1]],
        values=shown.scores[::-1].tolist(),
        texts=[list(map(format_score, row)) for row in shown.scores[::-1]],
        highlighted_cell=(shown.b[::-1].index(best.b), shown.q.index(best.q)),
    )


def _build_best_candidates_table(result_tables: ResultTables, dataset_name: str) -> TableSpec:
    """Tabulate each protocol's three best parameter settings."""
    dataset, rows, ties = result_tables.datasets[dataset_name], [], []
    for protocol in dataset.protocols:
        samples_per_class, filters = (
            result_tables.find_nearest_searched_size(dataset_name, protocol),
            {"dataset": dataset_name, "protocol": protocol},
        )
        for candidate in result_tables.select_records(
            "best_cells", **filters, samples_per_class=samples_per_class
        )[:3]:
            numbers = (f"{number:g}" for number in (candidate.epsilon, candidate.b, candidate.q))
            label = f"{protocol}, {samples_per_class} per class"
            rows.append(
                [label, candidate.scaling, *numbers, format_percent(candidate.accuracy_mean)]
            )
        tie_counts = result_tables.select_rows(
            "selected", **filters, role="selected", searched_at=samples_per_class
        )["tied"]
        ties.append(f"{format_range(tie_counts)} under {protocol}")
    return TableSpec(
        name=f"best-cells-{dataset_name}",
        title=f"{dataset.title}: the best parameter settings, by their mean over splits",
        caption="Each score is from the rows that selected the parameters, so it is optimistic. "
        f"Settings with the top score when one was selected: {'; '.join(ties)}.",
        columns=["Protocol", "Scaling", "Epsilon", "b", "q", "Score"],
        rows=rows,
        text_column_count=2,
    )
