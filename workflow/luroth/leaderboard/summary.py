"""Format a study's findings as sentences, for the terminal, the report and notebooks."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from luroth.datasets.readers.tokens import format_list
from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.findings import LeaderboardRow, ModelDiagnostics, StudyFindings
from luroth.leaderboard.importance import FeatureImportance
from luroth.leaderboard.importance_report import describe_importance
from luroth.leaderboard.model_specs import ComplexityLevel
from luroth.leaderboard.sample_size import SampleSizePlan, build_sample_size_plan
from luroth.reporting.formatting import (
    format_difference,
    format_percent,
    format_score_interval,
    to_sentence_case,
)

_MAX_NAMED_COLUMNS = 5
_MAX_INTERVAL_WIDTH = 0.2  # a wider interval gets a warning
_MIN_DISPLAYED_DIFFERENCE = 0.0005  # a smaller difference rounds to 0.0 points
_MIN_PRECISION = 0.6  # a lower precision gets a warning
_MIN_USEFUL_GAIN = 0.02  # the smallest score gain that justifies more labels
_LEARNED_VALUES = {
    **dict.fromkeys(["decision-tree", "extra-trees"], "thresholds between individual rows"),
    **dict.fromkeys(["nearest-centroid", "no-neuron-tuned", "gls"], "each class's mean"),
}


@dataclass(frozen=True)
class StudySummaryFormatter:
    findings: StudyFindings
    diagnostics: ModelDiagnostics  # of the saved model
    requested_model: str | None = None  # the model that the user named
    importances: Sequence[FeatureImportance] = ()  # of the saved model; none for images

    @property
    def sample_size_plan(self) -> SampleSizePlan:
        return build_sample_size_plan(self.findings, self.findings.recommended.score)

    @property
    def saved_model(self) -> LeaderboardRow:
        return self.findings.get_row(self.requested_model or self.findings.recommended.model)

    @property
    def is_above_chance(self) -> bool:
        return self.findings.recommended.score.low > self.findings.chance_accuracy

    @property
    def has_wide_interval(self) -> bool:
        return (
            self.findings.recommended.score.high - self.findings.recommended.score.low
            > _MAX_INTERVAL_WIDTH
        )

    def describe_leakage(self) -> str:
        """Return the leakage warning, or "" if there is none. The caller appends how to rerun."""
        if not (leakage := list(self.findings.leakage.items())):
            return ""
        evidence = [f"{name!r} {phrase}" for name, phrase in leakage[:_MAX_NAMED_COLUMNS]]
        if other_count := len(leakage) - len(evidence):
            evidence.append(f"{other_count:,} more column(s) are suspect too")
        return (
            f"Possible target leakage: {'; '.join(evidence)}. If such a column is a true "
            "measurement that is known before the class is, confirm it with --keep. "
            "Otherwise, rerun without it."
        )

    def describe_recommendation(self) -> str:
        model = self.findings.recommended
        if self.findings.leakage:
            return (
                f"Recommended, if nothing leaks: {model.phrase}. It scored "
                f"{format_percent(model.cross_validated)} with the suspect column(s), "
                "which says nothing about new rows until leakage is ruled out."
            )
        return (
            f"Recommended: {model.phrase}. Expect a balanced accuracy of "
            f"{format_percent(model.score.value)} on new rows (95% interval "
            f"{format_score_interval(model.score)}); chance is "
            f"{format_percent(self.findings.chance_accuracy)}."
        )

    def list_warnings(self) -> list[str]:
        findings, lines = self.findings, []
        rarest_class, size = min(findings.class_sizes.items(), key=itemgetter(1))
        if not self.is_above_chance:
            lines.append("That is not clearly better than chance, so do not rely on this model.")
        if self.has_wide_interval:
            sample_description = f"{size:,} rows of {rarest_class!r}"
            if findings.group or findings.is_ordered:
                sample_description = (
                    f"{findings.groups:,} {'groups' if findings.group else 'blocks of rows'}"
                )
            lines.append(
                f"The data are too few to decide much: there are only {sample_description}."
            )
        return [*lines, *filter(None, [self._describe_low_precision()])]

    def _describe_low_precision(self) -> str:
        """Return a warning about the class with the lowest precision, or "" if none is low."""
        class_metrics, confusion = self.diagnostics.class_metrics, self.diagnostics.confusion
        low_classes = [
            (scores.precision, index, name)
            for index, (name, scores) in enumerate(class_metrics.items())
            if scores.precision < _MIN_PRECISION
        ]
        if not low_classes:
            return ""
        precision, index, name = min(low_classes)
        model, prediction_count = self.saved_model.phrase, sum(row[index] for row in confusion)
        text = (
            f"when {model} predicts {name!r}, it is correct {precision:.0%} of the time "
            f"({confusion[index][index]:,} of {prediction_count:,} rows)"
            if prediction_count
            else f"{model} never predicts {name!r}"
        )
        if len(low_classes) > 1:
            text += f"; {len(low_classes):,} classes have a precision below {_MIN_PRECISION:.0%}"
        return f"Low precision: {text}."

    def describe_commonest_confusion(self) -> str:
        classes, confusion = list(self.diagnostics.class_metrics), self.diagnostics.confusion
        errors = (
            (row_count, true_index, predicted_index)
            for true_index, row_counts in enumerate(confusion)
            for predicted_index, row_count in enumerate(row_counts)
            if true_index != predicted_index
        )
        row_count, true_index, predicted_index = max(errors, key=itemgetter(0))
        if not row_count:
            return f"{to_sentence_case(self.saved_model.phrase)} misclassified no row."
        return (
            f"The commonest confusion is {classes[true_index]!r} predicted as "
            f"{classes[predicted_index]!r}: {row_count:,} of its "
            f"{sum(confusion[true_index]):,} rows."
        )

    def describe_importance(self) -> str:
        return describe_importance(self.importances)

    def describe_correction(self) -> str:
        """Return a sentence that relates the recommended model's raw and corrected scores."""
        model = self.findings.recommended
        return (
            f"{to_sentence_case(model.phrase)} scored {format_percent(model.cross_validated)} in "
            f"cross-validation; corrected for its selection from {len(self.findings.standings)} "
            f"models, the estimate is {format_percent(model.score.value)}."
        )

    def describe_selection(self) -> str:
        """Return sentences on how the recommended model compares with the highest-scoring one."""
        findings = self.findings
        recommended, best = findings.recommended, findings.get_row(findings.best)
        tied_models = [row for row in findings.standings if row.tied_with_best]
        if not recommended.tied_with_best:
            return (
                f"{to_sentence_case(best.phrase)} scores higher, by "
                f"{format_difference(findings.best_leads_by)}, but "
                f"{self._describe_limitation(best)}. The recommended model is the best that can "
                "be saved without a copy of your rows."
            )
        if len(tied_models) == 1:
            return "It is clearly ahead of every other model."
        text = (
            f"{len(tied_models)} of the {len(findings.standings)} models are tied for best. "
            f"Of the simplest of those, {recommended.phrase} scores highest."
        )
        if best.cross_validated - recommended.cross_validated < _MIN_DISPLAYED_DIFFERENCE:
            return text
        text += (
            f" {to_sentence_case(best.phrase)} exceeds its uncorrected score of "
            f"{format_percent(recommended.cross_validated)} by "
            f"{format_difference(findings.best_leads_by)}"
        )
        return (
            f"{text}, but {self._describe_limitation(best)}."
            if best.tier >= ComplexityLevel.INSTANCE_BASED
            else f"{text}."
        )

    def describe_learning_curve(self) -> str:
        """Return sentences on whether more labels would help, from the effect of halving them."""
        difference, model = self.findings.halving_costs, self.findings.recommended
        if difference is None:
            return "There are too few labels to halve, so more are likely to help."
        difference_text = (
            format_difference(difference)
            if difference.value >= _MIN_DISPLAYED_DIFFERENCE
            else "nothing measurable"
        )
        text = f"Half as many labels would cost {difference_text}."
        if model.capped:
            text = (
                f"To save time this model was trained on {model.trained_on:,} rows; half of those "
                f"would cost {difference_text}."
            )
        if model.score.value > 1 - _MIN_USEFUL_GAIN / 2:
            return f"{text} There is little left for more to gain."
        if difference.low > 0 and difference.value >= _MIN_USEFUL_GAIN / 2 and self.is_above_chance:
            more_labels = "more (all_rows: true in the config)" if model.capped else "more"
            return f"{text} The curve is still rising, so {more_labels} are likely to help."
        if difference.high < _MIN_USEFUL_GAIN and not self.has_wide_interval:
            return f"{text} The curve is nearly flat, so more are unlikely to help this model much."
        return f"{text} Whether more would help is unclear, but they would narrow the interval."

    def describe_gls_comparison(self) -> str:
        """Return a sentence that compares the best GLS model with the best baseline."""
        findings, difference = self.findings, self.findings.gls_leads_by
        gls = findings.get_row(findings.gls)
        if difference is None or findings.rival is None:
            return "No model without a neuron was run, so the study cannot say whether GLS helps."
        baseline = f"{findings.get_row(findings.rival).phrase}, the best model with no neuron,"
        if findings.recommended.has_neuron and difference.low <= 0:
            return (
                f"GLS is recommended, but is not clearly more accurate than {baseline.rstrip(',')}."
            )
        if abs(difference.value) < _MIN_DISPLAYED_DIFFERENCE:
            return (
                f"GLS does not help here: {gls.phrase} scores the same as {baseline.rstrip(',')}."
            )
        if difference.value > 0:
            verdict = (
                "GLS helps here"
                if difference.low > 0 and self.is_above_chance
                else "GLS does not clearly help here"
            )
            return (
                f"{verdict}: {gls.phrase} scores above {baseline} by "
                f"{format_difference(difference)}."
            )
        negated_difference = Estimate(abs(difference.value), -difference.high, -difference.low)
        return (
            f"GLS does not help here: {gls.phrase} scores below {baseline} by "
            f"{format_difference(negated_difference)}."
        )

    def describe_saved_model(self) -> str:
        saved = self.saved_model
        text = f"The saved model is {saved.phrase} ({saved.model})"
        if saved is not self.findings.recommended:
            text += ", as you asked"
            if not self.findings.leakage:
                text += (
                    f": {format_percent(saved.score.value)} ({format_score_interval(saved.score)})"
                )
        rows = "a sample of the rows" if saved.capped else "all the rows"
        return f"{text}, fitted on {rows}. {self._describe_contents()}".rstrip()

    def _describe_contents(self) -> str:
        """Return a sentence on what model.json reveals of the data."""
        findings, saved = self.findings, self.saved_model
        if saved.tier == ComplexityLevel.CODE:
            return ""
        if saved.tier == ComplexityLevel.INSTANCE_BASED:
            return "It holds rows of your data, so keep it as private as they are."
        contents = []
        if findings.categorical_columns:
            contents.append(f"the categories of {format_list(findings.categorical_columns, 5)}")
        if findings.is_image:
            contents.append("each pixel's range")
        elif len(findings.categorical_columns) < findings.columns:
            contents.append("each numeric column's minimum, quartiles and maximum")
        contents.append(_LEARNED_VALUES.get(saved.model, "the weights that it learned"))
        return f"model.json reveals {'; '.join(contents[:-1])}; and {contents[-1]}."

    def build_summary(self) -> list[str]:
        """Return the summary's sentences. With suspected leakage they predict no accuracy."""
        if self.findings.leakage:
            return [self.describe_recommendation(), self.describe_saved_model()]
        opening_sentences = [
            self.describe_recommendation(),
            *self.list_warnings(),
            f"{self.describe_selection()} {self.describe_correction()}",
            self.describe_commonest_confusion(),
        ]
        return [
            *opening_sentences,
            *([self.describe_importance()] if self.importances else []),
            self.describe_learning_curve(),
            f"GLS models are built from chaotic neurons. {self.describe_gls_comparison()}",
            self.describe_saved_model(),
        ]

    @staticmethod
    def _describe_limitation(model: LeaderboardRow) -> str:
        """Return why a user-defined or instance-based `model` is never recommended."""
        if model.tier == ComplexityLevel.CODE:
            return "it is code, which model.json cannot hold"
        return f"it holds rows of your data, so it is saved only with --model {model.model}"
