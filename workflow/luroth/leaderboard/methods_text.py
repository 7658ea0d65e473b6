"""The methods paragraph, for a paper that reports a study."""

from collections.abc import Iterator

from luroth.leaderboard.summary import StudySummaryFormatter
from luroth.reporting.charts.specs import TextSpec
from luroth.reporting.citation import format_software_versions
from luroth.reporting.formatting import format_count, format_percent, format_score_interval


def build_methods_text(dataset_name: str, formatter: StudySummaryFormatter) -> TextSpec:
    return TextSpec(
        name=f"methods-{dataset_name}",
        title="Methods paragraph",
        caption="Add how the data were collected, and which rows and columns were dropped.",
        text=" ".join(_format_sentences(formatter)),
    )


def _format_sentences(formatter: StudySummaryFormatter) -> Iterator[str]:
    findings = formatter.findings
    recommended, saved = findings.recommended, formatter.saved_model
    design = f"{findings.folds}-fold cross-validation"
    if findings.is_ordered:
        design += f" over {findings.groups:,} blocks of contiguous rows"
    else:
        design = f"stratified {design}" + f", repeated {findings.rounds} times" * (
            findings.rounds > 1
        )
    yield (
        f"We compared {len(findings.standings)} classifiers with {format_software_versions()}, on "
        f"{findings.rows:,} rows with {format_count(findings.columns, 'feature')} and "
        f"{len(findings.class_sizes):,} classes, by balanced accuracy in {design}."
    )
    if findings.groups < findings.rows and not findings.is_ordered:
        groups = f"“{findings.group}”" if findings.group else "equal rows"
        yield f"Each of the {findings.groups:,} groups ({groups}) was kept within one fold."
    yield (
        "Preprocessing, hyperparameters, decision thresholds and the temperature scaling of "
        "probabilities were fitted on the training folds."
    )
    if capped_count := sum(row.capped for row in findings.standings):
        yield f"The training rows of {format_count(capped_count, 'classifier')} were subsampled."
    yield (
        "Of the classifiers that store neither training rows nor code, we selected the simplest "
        "that was tied with the best by a paired bootstrap, or else the highest-scoring: "
        f"{recommended.phrase}, with a cross-validated score of "
        f"{format_percent(recommended.cross_validated)}."
    )
    if findings.leakage:
        yield "Target leakage was suspected and has not been ruled out."
    else:
        yield (
            "After bootstrap correction for selection bias (Tsamardinos, Greasidou and "
            f"Borboudakis, 2018), the estimate was {format_percent(recommended.score.value)} "
            f"(95% interval {format_score_interval(recommended.score)})."
        )
    if saved is not recommended:
        yield f"The final model was instead {saved.phrase} ({saved.cross_validated:.1%})."
    if findings.rounds > 1:
        yield "Per-class scores, ROC AUC, log loss and calibration use the first repetition."
