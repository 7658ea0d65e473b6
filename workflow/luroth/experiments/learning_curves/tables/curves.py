"""Build the rows of the learning-curve tables and of the tables derived from them."""

from collections.abc import Iterator

import numpy as np

from luroth.evaluation.intervals import compute_t_interval
from luroth.evaluation.protocols import HOLDOUT, PROTOCOLS
from luroth.evaluation.scoring import ModelScores
from luroth.evaluation.search_results import ScoreGrid
from luroth.experiments.learning_curves.tables.protocol_results import ProtocolResults
from luroth.experiments.metadata import DatasetMetadata, PrimaryMetadata
from luroth.reporting.tables import Row
from luroth.utils.spreadsheet import escape_csv_formula

TARGET_ACCURACIES = [percent / 100 for percent in range(5, 100)]


def list_curve_points(result: ProtocolResults) -> list[tuple[str, int, ModelScores]]:
    """Return (model, samples per class, scores) tuples, in table order."""
    order = list(result.methods)
    keys = sorted(result.scores.model_scores, key=lambda key: (order.index(key[0]), key[1]))
    return [(*key, result.scores.model_scores[key]) for key in keys]


def count_labels_used(result: ProtocolResults, model: str, samples_per_class: int) -> int:
    """Return the maximum number of labelled rows that `model` used for training and tuning."""
    metadata, method = result.metadata, result.methods[model]
    is_searched = method.tuned and not method.rival  # by GLS's grid search
    per_class = samples_per_class
    if is_searched:
        tuning_size = PROTOCOLS[result.protocol].select_tuning_size(
            metadata.search_at, samples_per_class
        )
        # Parameters shared by all seeds were selected with every search seed's training rows.
        per_class = (
            max(samples_per_class, tuning_size)
            if metadata.per_seed
            else samples_per_class + metadata.search_seeds * tuning_size
        )
    if method.tuned:
        test_per_class = metadata.search_test_per_class if is_searched else metadata.test_per_class
        per_class += (
            (test_per_class or 0) if metadata.scored_on == "test" else metadata.validation_per_class
        )
    elif method.trains_on_validation:
        per_class += metadata.validation_per_class
    return per_class * result.class_count


def build_curve_rows(result: ProtocolResults) -> Iterator[Row]:
    for model, samples_per_class, point in list_curve_points(result):
        for seed_scores in point.seed_scores:
            yield {
                **result.key_columns,
                "model": model,
                "samples_per_class": samples_per_class,
                **seed_scores,
            }


def build_summary_rows(result: ProtocolResults) -> Iterator[Row]:
    for model, samples_per_class, point in list_curve_points(result):
        yield {
            **result.key_columns,
            "model": model,
            "samples_per_class": samples_per_class,
            "labels_used": count_labels_used(result, model, samples_per_class),
            "seeds": len(point.seed_scores),
            **result.scores.estimate_accuracy(model, samples_per_class).to_columns("accuracy"),
            **{
                name: np.mean([seed_scores[name] for seed_scores in point.seed_scores])
                for name in ("macro_f1", "balanced_accuracy", "test_rows", "test_rows_in_training")
            },
        }


def build_comparison_rows(result: ProtocolResults, primary: PrimaryMetadata) -> Iterator[Row]:
    """Yield the paired accuracy difference, GLS minus baseline, on their common seeds."""
    for model, samples_per_class, point in list_curve_points(result):
        if result.methods[model].rival:
            seed_count = len(point.seed_scores)
            comparison_key = {
                "protocol": result.protocol,
                "samples_per_class": samples_per_class,
                "rival": model,
            }
            yield {
                **result.key_columns,
                **comparison_key,
                "seeds": seed_count,
                "gls_accuracy": result.scores.model_scores["gls", samples_per_class]
                .accuracies[:seed_count]
                .mean(),
                "rival_accuracy": point.accuracies.mean(),
                **result.scores.estimate_difference(
                    ("gls", samples_per_class), (model, samples_per_class)
                ).to_columns("difference"),
                "primary": comparison_key == primary.model_dump(),
                "gls_labels": count_labels_used(result, "gls", samples_per_class),
                "rival_labels": count_labels_used(result, model, samples_per_class),
            }


def build_confusion_rows(result: ProtocolResults, dataset: DatasetMetadata) -> Iterator[Row]:
    """Yield the nonzero entries of GLS's confusion matrix at the primary size, over all seeds."""
    samples_per_class, classes = dataset.primary.samples_per_class, dataset.classes
    if point := result.scores.model_scores.get(("gls", samples_per_class)):
        for true, predicted in np.argwhere(point.confusion):
            yield {
                **result.key_columns,
                "samples_per_class": samples_per_class,
                "true_index": true,
                "predicted_index": predicted,
                "true": escape_csv_formula(classes[true]),
                "predicted": escape_csv_formula(classes[predicted]),
                "rows": point.confusion[true, predicted],
            }


def build_samples_needed_rows(result: ProtocolResults) -> Iterator[Row]:
    """Yield the smallest sample size at which a model's mean reaches each target accuracy.

    Only sizes evaluated for every model count, so that a model with more sizes has no advantage.
    """
    model_scores = result.scores.model_scores
    baselines = {
        name
        for name, method in result.methods.items()
        if method.rival and not method.trains_on_validation
    }
    models = {model for model, _ in model_scores if model == "gls" or model in baselines}
    reached: set[tuple[str, float]] = set()
    for model, samples_per_class, point in list_curve_points(result):
        if model not in models or any(
            (other, samples_per_class) not in model_scores for other in models
        ):
            continue
        for target in TARGET_ACCURACIES:
            if point.accuracies.mean() >= target - 1e-12 and (model, target) not in reached:
                reached.add((model, target))
                yield {
                    **result.key_columns,
                    "model": model,
                    "accuracy": target,
                    "samples_per_class": samples_per_class,
                    "labels_used": count_labels_used(result, model, samples_per_class),
                }


def build_tuning_rows(results: dict[str, ProtocolResults], oracle: ScoreGrid) -> Iterator[Row]:
    """Yield the holdout test accuracy for each tuning set, on the same splits and test rows."""
    holdout, samples_per_class = results[HOLDOUT.name], int(oracle.counts[0])
    seed_count = min(
        len(oracle.seeds), len(holdout.scores.model_scores["gls", samples_per_class].seed_scores)
    )
    scores = oracle.accuracy[:, :seed_count, 0]
    best_accuracies = (
        np.nanmax(scores, axis=0)
        if holdout.metadata.per_seed
        else scores[np.nanargmax(scores.mean(axis=1))]
    )
    train_label_count = samples_per_class * holdout.class_count
    search_label_count = 0 if holdout.metadata.per_seed else train_label_count * len(oracle.seeds)
    results_by_tuning_set = {
        "test": (
            HOLDOUT.name,
            best_accuracies,
            train_label_count + search_label_count + int(oracle.scored[0]),
        )
    }
    for protocol, result in results.items():
        point = result.scores.model_scores.get(("gls", samples_per_class))
        if point and PROTOCOLS[protocol].split_config_key == HOLDOUT.split_config_key:
            label_count = count_labels_used(result, "gls", samples_per_class)
            results_by_tuning_set.setdefault(
                result.metadata.scored_on, (protocol, point.accuracies[:seed_count], label_count)
            )
    results_by_tuning_set["random"] = HOLDOUT.name, np.nanmean(scores, axis=0), train_label_count
    for tuning_set, (protocol, accuracies, label_count) in results_by_tuning_set.items():
        yield {
            "dataset": holdout.dataset,
            "protocol": protocol,
            "samples_per_class": samples_per_class,
            "picked_on": tuning_set,
            "labels_used": label_count,
            "seeds": seed_count,
            **compute_t_interval(accuracies).to_columns("accuracy"),
        }
