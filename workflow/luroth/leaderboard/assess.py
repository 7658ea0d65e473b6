"""Compute a study's findings from the out-of-fold predictions of every model."""

from collections.abc import Mapping

import numpy as np

from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.findings import LeaderboardRow, StudyCurvePoint, StudyFindings
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import ModelSpec
from luroth.leaderboard.out_of_fold import OutOfFoldResult, select_predictions
from luroth.leaderboard.ranking import ModelRanking
from luroth.leaderboard.scores import BootstrapScores
from luroth.utils.arrays import Ints

_TRAINING_FRACTIONS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
# On more values than this, GLS gets a learning curve only if it is recommended.
_MAX_VALUES_FOR_GLS_CURVE = 50_000


def compute_findings(
    cv: CrossValidation,
    model_specs: Mapping[str, ModelSpec],
    results: Mapping[str, OutOfFoldResult],
) -> StudyFindings:
    """Rank the models, and compute the learning curve and the comparison of GLS with a baseline."""
    dataset, predictions = cv.data, select_predictions(results)
    ranking = ModelRanking(dataset, model_specs, predictions)
    scores, recommended = ranking.scores, ranking.recommended
    means = dict(zip(scores.names, scores.means.tolist(), strict=True))
    ranked_names = sorted(model_specs, key=lambda name: -round(means[name], 9))
    best_gls = next(name for name in ranked_names if model_specs[name].method.has_neuron)
    best_baseline = next(
        (name for name in ranked_names if not model_specs[name].method.has_neuron), None
    )

    curve, halving_difference = _compute_learning_curve(
        cv, model_specs[recommended], predictions[recommended]
    )
    if (
        best_gls != recommended
        and len(dataset.labels) * cv.encoded_feature_count <= _MAX_VALUES_FOR_GLS_CURVE
    ):
        curve += _compute_learning_curve(cv, model_specs[best_gls], predictions[best_gls])[0]
    classes = dataset.classes.tolist()
    return StudyFindings(
        label=dataset.label,
        group=dataset.group,
        rows=len(dataset.labels),
        columns=dataset.values.shape[1],
        groups=int(dataset.groups.max()) + 1,
        class_sizes=dict(zip(classes, np.bincount(dataset.labels).tolist(), strict=True)),
        notes=dataset.notes.tolist(),
        leakage=dataset.leakage,
        is_ordered=dataset.is_ordered,
        is_image=not dataset.columns.size,
        categorical_columns=dataset.columns[list(dataset.categories)].tolist(),
        folds=cv.config.folds,
        rounds=cv.round_count,
        standings=[
            LeaderboardRow(
                model=spec.name,
                title=spec.title,
                phrase=spec.inline_title,
                description=spec.method.description,
                tier=spec.complexity,
                has_neuron=spec.method.has_neuron,
                score=ranking.estimate_corrected_score(spec.name),
                raw_score=scores.estimate_score(spec.name),
                roc_auc=float(results[spec.name].compute_class_aucs(dataset.labels).mean()),
                log_loss=results[spec.name].compute_log_loss(dataset.labels),
                tied_with_best=spec.name in ranking.tied_models,
                trained_on=cv.compute_mean_training_size(spec),
                capped=cv.is_subsampled(spec),
            )
            for spec in (model_specs[name] for name in dict.fromkeys([recommended, *ranked_names]))
        ],
        best=ranking.best,
        best_leads_by=scores.estimate_difference(ranking.best, recommended),
        curve=curve,
        halving_costs=halving_difference,
        gls=best_gls,
        rival=best_baseline,
        gls_leads_by=scores.estimate_difference(best_gls, best_baseline) if best_baseline else None,
    )


def _compute_learning_curve(
    cv: CrossValidation, spec: ModelSpec, full_predictions: Ints
) -> tuple[list[StudyCurvePoint], Estimate | None]:
    """Return the curve's points, and the score difference between all training rows and half.

    All points are evaluated on the same test rows. The difference is None if the training set is
    too small to halve.
    """
    sizes, predictions = [cv.compute_mean_training_size(spec)], [full_predictions]
    for fraction in _TRAINING_FRACTIONS[1:]:
        # Stop when the minimum class sizes keep the training set from shrinking by a quarter.
        if (size := cv.compute_mean_training_size(spec, fraction)) > 0.75 * sizes[-1]:
            break
        sizes.append(size)
        predictions.append(cv.predict_out_of_fold(spec, fraction))
    scores = BootstrapScores(cv.data, dict(zip(map(str, sizes), predictions, strict=True)))
    points = [
        StudyCurvePoint(model=spec.name, rows=size, score=scores.estimate_score(str(size)))
        for size in sizes
    ]
    return points[::-1], scores.estimate_difference(*scores.names[:2]) if len(sizes) > 1 else None
