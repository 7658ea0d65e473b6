"""Aggregate the suite's scores into summaries, paired comparisons and the plans' verdicts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, get_args

import numpy as np
import pandas as pd

from luroth.datasets.dataset import Dataset
from luroth.evaluation.intervals import compute_t_interval
from luroth.experiments.suite.analysis import (
    ENSEMBLE_MODEL,
    PRIMARY_BASELINE,
    PRIMARY_SAMPLES_PER_CLASS,
    AnalysisPlan,
    PrimaryQuestion,
    Verdict,
)
from luroth.experiments.suite.analysis_plans import PLAN_BY_PART, SECOND_PLAN
from luroth.experiments.suite.metadata import SuiteMetadata
from luroth.experiments.suite.statistics import (
    POWER_REPLICATE_COUNT,
    apply_holm_correction,
    compute_wilcoxon_p_value,
    estimate_label_ratio,
    simulate_verdicts,
    summarise_differences,
)
from luroth.reporting.tables import Row

SAMPLE_SIZE_COLUMN, SCORE_COLUMN = "samples_per_class", "balanced_accuracy"
# The power analysis simulates a study of this many datasets, with each of these true differences.
_SIMULATED_DATASET_COUNT, _SIMULATED_DIFFERENCES = 100, (0, 0.005, 0.01, 0.02)
# The means over seeds, as a dataset-by-model frame for each part and sample size.
MeanScores = dict[tuple[str, int], pd.DataFrame]


def compute_mean_scores(scores: pd.DataFrame) -> MeanScores:
    groups: Iterable[tuple[Any, pd.DataFrame]] = scores.groupby(
        ["part", SAMPLE_SIZE_COLUMN], sort=False
    )
    return {
        key: rows.pivot_table(SCORE_COLUMN, "table", "model")[rows["model"].unique()]
        for key, rows in groups
    }


def build_summary_rows(mean_scores: MeanScores) -> Iterator[Row]:
    """Yield each model's mean score and rank over datasets, by part and sample size."""
    for (part, samples_per_class), means in mean_scores.items():
        ranks = means.round(9).rank(axis="columns", ascending=False).mean()
        for model in means.columns:
            score = compute_t_interval(means[model].to_numpy())
            yield {
                "part": part,
                SAMPLE_SIZE_COLUMN: samples_per_class,
                "model": model,
                **replace(score, low=np.maximum(score.low, 0)).to_columns(SCORE_COLUMN),
                "mean_rank": ranks[model],
                "tables": len(means),
            }


def build_comparison_rows(
    mean_scores: MeanScores, models: list[str], get_plan: Callable[[str], AnalysisPlan]
) -> Iterator[Row]:
    """Yield the paired difference between each of `models` and every other model.

    A pair is compared on the datasets that both have. Holm's correction covers one model's
    comparisons at one sample size in one part. `get_plan(part)` has the rule for the verdict.
    """
    for (part, samples_per_class), means in mean_scores.items():
        for model in means.columns.intersection(models):
            differences_by_baseline = {
                baseline: differences
                for baseline in means.columns.drop(model)
                if len(differences := (means[model] - means[baseline]).dropna().to_numpy())
            }
            p_values = np.array([*map(compute_wilcoxon_p_value, differences_by_baseline.values())])
            for (baseline, differences), p_value in zip(
                differences_by_baseline.items(), apply_holm_correction(p_values), strict=True
            ):
                yield {
                    "part": part,
                    SAMPLE_SIZE_COLUMN: samples_per_class,
                    "model": model,
                    "rival": baseline,
                    **summarise_differences(differences, get_plan(part)),
                    "p_holm": p_value,
                }


def summarise_question(means: pd.DataFrame, question: PrimaryQuestion, plan: AnalysisPlan) -> Row:
    """Return the test of `question` on the datasets of `means`, at the plan's confidence level."""
    differences = (means[question.model] - means[question.baseline]).to_numpy()
    return {
        "model": question.model,
        "rival": question.baseline,
        **summarise_differences(differences, plan, plan.confidence),
    }


class SuiteResults:
    def __init__(self, scores: pd.DataFrame, metadata: SuiteMetadata) -> None:
        self.metadata = metadata
        self.mean_scores = compute_mean_scores(scores)
        self.primary_means = {
            part: means
            for (part, samples_per_class), means in self.mean_scores.items()
            if samples_per_class == PRIMARY_SAMPLES_PER_CLASS
        }

    def describe_dataset(self, name: str, dataset: Dataset) -> Row:
        """Return the dataset's row of suite_tables.csv.

        "correlation" is the mean absolute correlation between numeric features. "lead" is the
        ensemble's score minus the primary baseline's.
        """
        dataset_metadata = self.metadata.tables[name]
        numeric = pd.DataFrame(dataset.values).drop(columns=list(dataset.categories))
        correlations = numeric.corr().to_numpy()[np.triu_indices(numeric.shape[1], 1)]
        means = self.primary_means[dataset_metadata.part]
        return {
            "table": name,
            "part": dataset_metadata.part,
            "rows": len(dataset.labels),
            "features": len(dataset.columns),
            "classes": len(dataset.classes),
            "coded_categories": dataset_metadata.coded_categories,
            "correlation": round(float(pd.Series(correlations).abs().mean()), 6),
            "lead": (means[ENSEMBLE_MODEL] - means[PRIMARY_BASELINE])[name],
        }

    def build_summary_rows(self) -> Iterator[Row]:
        return build_summary_rows(self.mean_scores)

    def build_comparison_rows(self) -> Iterator[Row]:
        return build_comparison_rows(
            self.mean_scores, self.metadata.gls_models, PLAN_BY_PART.__getitem__
        )

    def build_verdict_rows(self) -> Iterator[Row]:
        """Yield each part's verdict on each question of its plan."""
        for part, means in self.primary_means.items():
            plan = PLAN_BY_PART[part]
            for question in plan.questions:
                summary = summarise_question(means, question, plan)
                yield {
                    "part": part,
                    "question": question.name,
                    SAMPLE_SIZE_COLUMN: PRIMARY_SAMPLES_PER_CLASS,
                    **summary,
                    "sentence": question.sentences[summary["verdict"]],
                    "confidence": plan.confidence,
                }

    def build_label_ratio_rows(self) -> Iterator[Row]:
        """Yield how many times as many labels each baseline needs to match each GLS model.

        This uses the primary sample size, since the baseline's curve extends to both sides of it.
        """
        for part, means in self.primary_means.items():
            sample_sizes = [size for size_part, size in self.mean_scores if size_part == part]
            gls_models = means.columns.intersection(self.metadata.gls_models)
            for model in gls_models if len(sample_sizes) > 1 else ():
                for baseline in means.columns.drop(gls_models):
                    baseline_curves = np.column_stack(
                        [self.mean_scores[part, size][baseline] for size in sample_sizes]
                    )
                    ratio = estimate_label_ratio(
                        means[model].to_numpy(),
                        baseline_curves,
                        sample_sizes,
                        PRIMARY_SAMPLES_PER_CLASS,
                    )
                    yield {
                        "part": part,
                        SAMPLE_SIZE_COLUMN: PRIMARY_SAMPLES_PER_CLASS,
                        "model": model,
                        "rival": baseline,
                        **ratio.to_columns("ratio"),
                    }

    def build_subgroup_rows(self, datasets: pd.DataFrame) -> Iterator[Row]:
        """Yield the plan's subgroup tests, for each non-empty subgroup of `datasets`."""
        for part, means in self.primary_means.items():
            plan, part_datasets = PLAN_BY_PART[part], datasets[datasets["part"] == part]
            for question in plan.questions[: plan.subgroup_question_count]:
                for subgroup, query in plan.subgroup_queries.items():
                    if len(names := part_datasets.query(query)["table"]):
                        yield {
                            "part": part,
                            "kind": subgroup,
                            "tables": len(names),
                            **summarise_question(means.loc[names], question, plan),
                            "confidence": plan.confidence,
                        }

    def build_power_rows(self) -> Iterator[Row]:
        """Yield each verdict's probability under the second plan, from the other parts' scores."""
        first_plan_means = [
            means
            for part, means in self.primary_means.items()
            if PLAN_BY_PART[part] is not SECOND_PLAN
        ]
        if sum(map(len, first_plan_means)) < 2:
            return
        means = pd.concat(first_plan_means)
        for question in SECOND_PLAN.questions:
            differences = (means[question.model] - means[question.baseline]).to_numpy()
            for true_difference in _SIMULATED_DIFFERENCES:
                counts = simulate_verdicts(
                    differences, true_difference, _SIMULATED_DATASET_COUNT, SECOND_PLAN
                )
                for verdict in get_args(Verdict):
                    yield {
                        "question": question.name,
                        "tables": len(differences),
                        "true_difference": true_difference,
                        "verdict": verdict,
                        "probability": counts[verdict] / POWER_REPLICATE_COUNT,
                    }


def build_control_rows(scores: pd.DataFrame) -> Iterator[Row]:
    """Yield the second plan's tests on the positive control, for the models that `scores` has."""
    for means, question in product(compute_mean_scores(scores).values(), SECOND_PLAN.questions):
        if question.baseline in means:
            yield {
                "question": question.name,
                "tables": len(means),
                **summarise_question(means, question, SECOND_PLAN),
            }


def build_epsilon_rows(model: str, scores: pd.DataFrame) -> Iterator[Row]:
    """Yield the mean score by part and epsilon. The "model" column of `scores` holds epsilon."""
    for (part, _), means in compute_mean_scores(scores).items():
        for epsilon in means:
            mean = compute_t_interval(means[epsilon].to_numpy()).to_columns(SCORE_COLUMN)
            yield {"part": part, "model": model, "epsilon": epsilon, **mean}
