"""Format the report's conclusion. Every verdict follows from a confidence interval."""

from collections import Counter
from dataclasses import dataclass

from luroth.experiments.learning_curves.report.comparisons import (
    BaselineComparison,
    DatasetComparisons,
)
from luroth.experiments.result_tables import ResultTables
from luroth.reporting.formatting import (
    format_absolute_difference,
    format_count,
    format_interval,
    format_list,
    format_percentage_points,
    format_range,
    to_sentence_case,
)

_LABEL_USAGE_PHRASES = {
    "training": "and no other labels",
    "validation": "and validation rows to tune on",
    "test": "and parameters selected on the test rows, which biases GLS's score upwards",
}


@dataclass(frozen=True)
class ReportConclusion:
    question: str
    headline: str
    effect_size: str
    secondary_results: str  # what the secondary comparisons add
    limitations: str


def build_conclusion(
    result_tables: ResultTables, datasets: list[DatasetComparisons]
) -> ReportConclusion:
    question = "Do chaotic neurons reduce data hunger?"
    if not result_tables.is_blog_reproduction and datasets:
        question = (
            f"Do chaotic neurons help on {format_list(dataset.title for dataset in datasets)}?"
        )
    if not datasets:
        return ReportConclusion(
            question, "This run cannot say: no dataset was studied.", "", "", ""
        )
    effect_size = _format_effect_sizes(datasets)
    if result_tables.is_blog_reproduction:
        headline = _format_headline(datasets)
    else:
        headline = " ".join(
            _format_dataset_verdict(
                dataset, "here" if len(datasets) == 1 else f"on {dataset.title}"
            )
            for dataset in datasets
        )
        effect_size = f"The primary comparison: {effect_size[0].lower()}{effect_size[1:]}"
    return ReportConclusion(
        question,
        headline,
        effect_size,
        _format_secondary_results(datasets),
        _format_limitations(result_tables, datasets),
    )


def _format_headline(datasets: list[DatasetComparisons]) -> str:
    """Answer in one sentence whether GLS beats its primary baseline across `datasets`."""
    outcomes = {dataset.primary_comparison.outcome for dataset in datasets}
    if outcomes == {"untested"}:
        return "This run cannot say: a single seed gives no interval."
    ahead_of_primary = [
        dataset for dataset in datasets if dataset.primary_comparison.outcome == "ahead"
    ]
    behind_titles = [
        dataset.title for dataset in datasets if dataset.primary_comparison.outcome == "behind"
    ]
    # Tuning on a few rows can harm a baseline, so GLS must also beat the untuned ablation.
    if ahead_of_both := [
        dataset for dataset in ahead_of_primary if dataset.ablation_comparison.outcome == "ahead"
    ]:
        titles = format_list(dataset.title for dataset in ahead_of_both)
        if any(dataset.primary_comparison.scored_on != "training" for dataset in ahead_of_both):
            return (
                f"Perhaps: GLS is ahead on {titles}, but it had more labels to select its "
                "parameters by."
            )
        if ahead_of_both == datasets:
            return f"Yes, on {titles}."
        return f"It depends on the data: GLS is clearly ahead only on {titles}."
    loss_clause = f", and does worse on {format_list(behind_titles)}" if behind_titles else ""
    if ahead_of_primary:
        baselines = format_list(
            dict.fromkeys(dataset.primary_comparison.method.phrase for dataset in ahead_of_primary)
        )
        titles = format_list(dataset.title for dataset in ahead_of_primary)
        return (
            f"Not clearly: GLS beats {baselines} on {titles}, but not the plain ablation "
            f"there{loss_clause}."
        )
    if outcomes == {"behind"}:
        return f"No: GLS does worse on {format_list(behind_titles)}."
    if behind_titles:
        return f"GLS shows no clear gain in this study{loss_clause}."
    return "This study finds no clear gain, and no clear loss."


def _format_dataset_verdict(dataset: DatasetComparisons, location: str) -> str:
    """Compare GLS with its strongest baseline. `location` is "here" or "on TITLE"."""
    # Take the worst outcome for GLS, and among those the strongest baseline.
    order = ("behind", "unclear", "untested", "ahead")
    best = min(
        dataset.non_neuron_comparisons, key=lambda comparison: order.index(comparison.outcome)
    )
    baseline, difference_text = best.method.phrase, format_absolute_difference(best.difference)
    return {
        "behind": f"{to_sentence_case(baseline)} is {difference_text} better than GLS {location}.",
        "unclear": f"Neither GLS nor {baseline} is clearly better {location}.",
        "untested": f"One seed cannot say whether GLS or {baseline} is better {location}.",
        "ahead": f"GLS is {difference_text} better {location} than its strongest baseline, "
        f"{baseline}.",
    }[best.outcome]


def _format_comparison(title: str, comparison: BaselineComparison) -> str:
    """Return the phrase "DIFFERENCE ahead (or behind) on `title` (INTERVAL)"."""
    side = "ahead" if comparison.difference > 0 else "behind"
    difference_text = (
        f"{format_absolute_difference(comparison.difference)} {side}"
        if abs(comparison.difference) > 1e-9
        else "level"
    )
    caveat = ", so not clear" if comparison.outcome == "unclear" else ""
    return (
        f"{difference_text} on {title} "
        f"({format_interval(comparison.ci_low, comparison.ci_high)}{caveat})"
    )


def _format_effect_sizes(datasets: list[DatasetComparisons]) -> str:
    """Return one sentence per kind of primary comparison; usually there is one kind."""
    groups: dict[tuple[int, str, str], list[str]] = {}
    for dataset in datasets:
        primary = dataset.primary_comparison
        key = primary.samples_per_class, primary.scored_on, primary.method.phrase
        groups.setdefault(key, []).append(_format_comparison(dataset.title, primary))
    sentences = [
        f"With {format_count(samples_per_class, 'training example')} per class "
        f"{_LABEL_USAGE_PHRASES[scored_on]}, against {baseline}, GLS is {format_list(parts)}."
        for (samples_per_class, scored_on, baseline), parts in groups.items()
    ]
    if not any(dataset.primary_comparison.outcome == "untested" for dataset in datasets):
        max_gain = max(dataset.primary_comparison.ci_high for dataset in datasets)
        bound = (
            f"; by those, GLS gains at most {format_absolute_difference(max_gain)}"
            if max_gain > 0
            else ""
        )
        sentences.append(f"Ranges are 95% intervals{bound}.")
    return " ".join(sentences)


def _format_secondary_results(datasets: list[DatasetComparisons]) -> str:
    """Summarise the comparisons with other baselines, and those that use validation rows."""
    sentences = []
    outcome_counts = Counter(
        row.outcome
        for dataset in datasets
        for row in dataset.non_neuron_comparisons
        if row != dataset.primary_comparison
    )
    if tested_count := outcome_counts.total() - outcome_counts["untested"]:
        total_count = sum(len(dataset.all_comparisons) for dataset in datasets)
        sentences.append(
            f"The tables of baselines have {format_count(total_count, 'comparison')} at that "
            f"sample size. In the {tested_count:,} secondary ones against a model with no neuron, "
            f"GLS is clearly ahead in {outcome_counts['ahead']} and clearly behind in "
            f"{outcome_counts['behind']}."
        )
    tuned_phrases = [
        f"{row.outcome.replace('unclear', 'not clearly different')} on {dataset.title} "
        f"({format_percentage_points(row.difference)}, with "
        f"{format_count(row.gls_labels, 'label')} in all)"
        for dataset in datasets
        if (row := dataset.validation_tuned_comparison) and row.outcome != "untested"
    ]
    if tuned_phrases:
        sentences.append(f"With validation rows to tune on, it is {format_list(tuned_phrases)}.")
    if same_labels := [
        (dataset.title, row) for dataset in datasets if (row := dataset.same_labels_comparison)
    ]:
        comparison_text = format_list(_format_comparison(title, row) for title, row in same_labels)
        sentences.append(
            "A baseline could train on those rows, too. Against "
            f"{same_labels[0][1].method.phrase}, GLS is {comparison_text}."
        )
    return " ".join(sentences)


def _format_limitations(result_tables: ResultTables, datasets: list[DatasetComparisons]) -> str:
    searches = [
        result_tables.datasets[dataset.primary_comparison.dataset].search for dataset in datasets
    ]
    candidate_counts = [len(search.b) * len(search.q) for search in searches]
    epsilons = [epsilon for search in searches for epsilon in search.epsilon]
    scalings = sorted({scaling for search in searches for scaling in search.scaling})
    seed_counts = [dataset.primary_comparison.seeds for dataset in datasets]
    text = (
        f"The learning curves cover {format_count(len(datasets), 'dataset')}, "
        f"{format_range(seed_counts)} {'splits' if max(seed_counts) > 1 else 'split'} of the "
        "data, and one form of the method: firing times, cosine to class means, "
        f"{format_range(candidate_counts)} (b, q) "
        f"{'settings' if max(candidate_counts) > 1 else 'setting'}, epsilon "
        f"{format_range(epsilons)}, {format_list(scalings)} scaling. Each dataset has one primary "
        "comparison, at one sample size; none of their intervals is corrected for multiplicity."
    )
    if substituted_titles := [
        dataset.title for dataset in datasets if not dataset.primary_comparison.primary
    ]:
        text += (
            f" The config's primary comparison was not run on {format_list(substituted_titles)}, "
            "so the nearest one stands in for it."
        )
    return text
