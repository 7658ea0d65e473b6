"""Select the comparisons that the report's conclusion uses for each dataset."""

from dataclasses import dataclass

from luroth.experiments.metadata import MethodMetadata
from luroth.experiments.method_styles import assign_method_styles
from luroth.experiments.result_tables import NO_NEURON_ABLATION, ResultTables
from luroth.reporting.charts.styles import SeriesStyle
from luroth.reporting.formatting import classify_interval
from luroth.utils.sizes import find_nearest_size

# The methods that the experiments' charts show by default, beside GLS.
_HIGHLIGHTED_METHODS = (
    "no-neuron-tuned",
    "gls-ensemble",
    "extra-trees",
    NO_NEURON_ABLATION,
    "no-neuron-matched",
)


@dataclass(frozen=True)
class BaselineComparison:
    """A row of comparisons.csv: GLS minus a baseline, on their common seeds."""

    dataset: str
    protocol: str
    samples_per_class: int
    rival: str
    seeds: int
    gls_accuracy: float
    rival_accuracy: float
    difference: float
    ci_low: float
    ci_high: float
    primary: bool
    gls_labels: int  # labels used for training and tuning
    scored_on: str  # the tuning set
    method: MethodMetadata  # of the baseline

    @property
    def outcome(self) -> str:
        return classify_interval(self.ci_low, self.ci_high)


@dataclass(frozen=True)
class DatasetComparisons:
    title: str
    # The config's primary comparison, or the nearest one that was run.
    primary_comparison: BaselineComparison
    # At the same protocol and sample size, the strongest baseline first.
    all_comparisons: list[BaselineComparison]
    # The primary comparison under a protocol that tunes on validation rows.
    validation_tuned_comparison: BaselineComparison | None
    # Against a baseline that also trains on those validation rows.
    same_labels_comparison: BaselineComparison | None

    @property
    def ablation_comparison(self) -> BaselineComparison:
        return next(
            comparison
            for comparison in self.all_comparisons
            if comparison.rival == NO_NEURON_ABLATION
        )

    @property
    def non_neuron_comparisons(self) -> list[BaselineComparison]:
        """The comparisons with baselines that are not GLS variants, which alone test the neuron."""
        return [
            comparison for comparison in self.all_comparisons if not comparison.method.has_neuron
        ]

    @property
    def highlighted_comparisons(self) -> list[BaselineComparison]:
        """The comparisons with the primary baseline, GLS variants and the strongest other one."""
        return [
            self.primary_comparison,
            *(comparison for comparison in self.all_comparisons if comparison.method.has_neuron),
            self.non_neuron_comparisons[0],
        ]

    @property
    def overview_rows(self) -> list[tuple[str, BaselineComparison]]:
        """The (role, comparison) pairs of the overview figure."""
        others = [
            comparison
            for comparison in self.non_neuron_comparisons
            if comparison != self.primary_comparison
        ]
        roles = {
            "primary" if self.primary_comparison.primary else "stand-in": [self.primary_comparison],
            "plain ablation": [
                comparison for comparison in others if comparison.rival == NO_NEURON_ABLATION
            ],
            "best other": [
                comparison for comparison in others if comparison.rival != NO_NEURON_ABLATION
            ],
            "validation-tuned": [self.validation_tuned_comparison]
            if self.validation_tuned_comparison
            else [],
            "same labels": [self.same_labels_comparison] if self.same_labels_comparison else [],
        }
        return [(role, matches[0]) for role, matches in roles.items() if matches]


def collect_dataset_comparisons(result_tables: ResultTables) -> dict[str, DatasetComparisons]:
    return {
        name: _select_comparisons(result_tables, name)
        for name, dataset in result_tables.datasets.items()
        if dataset.protocols
    }


def build_method_styles(result_tables: ResultTables) -> dict[str, SeriesStyle]:
    """Return the styles for every chart of a run. Methods shown by default get distinct colours."""
    highlighted_methods = [
        row.rival
        for comparisons in collect_dataset_comparisons(result_tables).values()
        for row in comparisons.highlighted_comparisons
    ]
    priority = [
        name
        for name in (*_HIGHLIGHTED_METHODS, *highlighted_methods)
        if name in result_tables.methods
    ]
    return assign_method_styles(result_tables.methods, priority)


def load_comparisons(
    result_tables: ResultTables, dataset: str, protocol: str, samples_per_class: int
) -> list[BaselineComparison]:
    """Return the matching rows of comparisons.csv, the strongest baseline first."""
    filters = {"dataset": dataset, "protocol": protocol, "samples_per_class": samples_per_class}
    comparisons = [
        BaselineComparison(
            **{
                name: getattr(row, name)
                for name in BaselineComparison.__annotations__
                if name in row._fields
            },
            scored_on=result_tables.protocols[protocol].scored_on,
            method=result_tables.methods[row.rival],
        )
        for row in result_tables.select_records("comparisons", **filters)
    ]
    return sorted(comparisons, key=lambda comparison: comparison.difference)


def _select_comparisons(result_tables: ResultTables, dataset_name: str) -> DatasetComparisons:
    """Select the dataset's primary comparison, or the nearest one run, and the related ones."""
    dataset = result_tables.datasets[dataset_name]
    requested, protocols = dataset.primary, dataset.protocols
    # The protocols are listed from least to most strict.
    protocol = requested.protocol if requested.protocol in protocols else list(protocols)[-1]
    samples_per_class = find_nearest_size(protocols[protocol].counts, requested.samples_per_class)
    comparisons = [
        comparison
        for comparison in load_comparisons(result_tables, dataset_name, protocol, samples_per_class)
        if comparison.rival in result_tables.baselines
    ]
    by_baseline = {comparison.rival: comparison for comparison in comparisons}
    primary = by_baseline.get(requested.rival) or by_baseline[NO_NEURON_ABLATION]
    validation_protocols = [name for name in protocols if protocols[name].validation_per_class]
    validation_comparisons = [
        comparison
        for name in validation_protocols
        for comparison in load_comparisons(result_tables, dataset_name, name, samples_per_class)
    ]
    validation_tuned = next(
        (
            comparison
            for comparison in validation_comparisons
            if comparison.rival == primary.rival and comparison != primary
        ),
        None,
    )
    same_labels = next(
        (
            comparison
            for comparison in validation_comparisons
            if comparison.method.trains_on_validation
        ),
        None,
    )
    return DatasetComparisons(dataset.title, primary, comparisons, validation_tuned, same_labels)
