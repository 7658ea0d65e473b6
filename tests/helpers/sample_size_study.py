"""The error of the sample-size plan, on subsamples of the suite's large datasets.

`python -m tests.helpers.sample_size_study` prints the results in docs/diagnostics.md. Each dataset
gives nested samples of about 100 to 1,600 rows. The plans of the three smallest are compared with
the models fitted on two and four times the rows, which are scored on rows outside every sample.
"""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from luroth.datasets.dataset import Dataset
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.splitters import ALL_ROWS
from luroth.leaderboard.assess import _compute_learning_curve
from luroth.leaderboard.config import CrossValidationConfig
from luroth.leaderboard.decision import BalancedMethod
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import build_builtin_specs
from luroth.leaderboard.sample_size import build_sample_size_plan
from luroth.leaderboard.scores import BootstrapScores
from luroth.utils.arrays import count_earlier_occurrences
from tests.helpers.paths import BUNDLED, SUITE_CATALOGUE

MODEL_NAMES = ("logistic-regression", "decision-tree")
SCALES, PLANNED_SCALES = (1, 2, 4, 8, 16), (1, 2, 4)  # in units of about 100 rows
MIN_DATASET_ROWS, MIN_CLASS_ROWS, MAX_TEST_ROWS_PER_CLASS = 3_500, 130, 2_000


def load_shuffled_dataset(name):
    """Return the distinct rows of the classes that have at least MIN_CLASS_ROWS."""
    frame = pd.read_csv(BUNDLED / f"{name}.tsv.gz", sep="\t").drop_duplicates()
    frame = frame[frame.groupby("target")["target"].transform("size") >= MIN_CLASS_ROWS]
    frame = frame.sample(frac=1, random_state=0)
    classes, labels = np.unique(frame.pop("target"), return_inverse=True)
    values, columns = frame.to_numpy(float), frame.columns.to_numpy(str)
    return Dataset(values, labels, classes.astype(str), columns, len(labels), labels[:0])


def plan_sample_size(cv, spec, predictions, score):
    """Return the plan of a study whose only model is `spec`."""
    curve, halving_difference = _compute_learning_curve(cv, spec, predictions)
    findings = SimpleNamespace(
        rows=len(cv.data.labels),
        group="",
        leakage={},
        chance_accuracy=1 / len(cv.data.classes),
        recommended=SimpleNamespace(model=spec.name, capped=False),
        curve=curve,
        halving_costs=halving_difference,
    )
    return build_sample_size_plan(findings, score)


def measure_errors(dataset, spec):
    """Yield the errors of each projection, and those of predicting no change."""
    class_sizes = np.maximum(5, np.round(100 * np.bincount(dataset.labels) / len(dataset.labels)))
    ranks, unit_sizes = count_earlier_occurrences(dataset.labels), class_sizes[dataset.labels]
    test_ranks = ranks - SCALES[-1] * unit_sizes
    is_test = (test_ranks >= 0) & (test_ranks < MAX_TEST_ROWS_PER_CLASS)
    method, plans, true_scores, widths = BalancedMethod.from_model_spec(spec), {}, {}, {}
    for scale in SCALES:
        sample = dataset.select_rows(np.flatnonzero(ranks < scale * unit_sizes))
        cv = CrossValidation(sample, CrossValidationConfig())
        predictions = cv.predict_out_of_fold(spec)
        score = BootstrapScores(sample, {spec.name: predictions}).estimate_score(spec.name)
        split, preprocessor = cv.build_full_split(spec)
        training_data = FEW_SHOT.build_training_data(split, ALL_ROWS)
        predictor = method.fit(training_data, method.select_params(training_data))
        true_scores[scale] = balanced_accuracy_score(
            dataset.labels[is_test],
            predictor.predict(preprocessor.transform(dataset.values[is_test])),
        )
        widths[scale] = score.high - score.low
        if scale in PLANNED_SCALES:
            plans[scale] = plan_sample_size(cv, spec, predictions, score)
    for scale, plan in plans.items():
        current, *projections = plan.rows
        for multiple, projection in zip((2, 4), projections, strict=True):
            true_score, width = true_scores[multiple * scale], widths[multiple * scale]
            true_gain = true_score - true_scores[scale]
            yield {
                "multiple": multiple,
                "score": projection.balanced_accuracy - true_score,
                "score, no change": current.balanced_accuracy - true_score,
                "gain": projection.balanced_accuracy - current.balanced_accuracy - true_gain,
                "gain, no change": -true_gain,
                "width": projection.interval_width - width,
                "width, no change": current.interval_width - width,
            }


if __name__ == "__main__":
    names = pd.read_csv(SUITE_CATALOGUE).query("rows >= @MIN_DATASET_ROWS")["name"]
    model_specs = build_builtin_specs()
    errors = pd.DataFrame(
        record
        for dataset in map(load_shuffled_dataset, names)
        for model_name in MODEL_NAMES
        for record in measure_errors(dataset, model_specs[model_name])
    ).set_index("multiple")
    extrapolated = 100 * errors.dropna()
    print(
        f"{len(names)} datasets; {len(extrapolated) // 2} of {len(errors) // 2} plans extrapolate."
    )
    for title, table in {
        "Mean absolute error": extrapolated.abs().groupby("multiple").mean(),
        "90th percentile": extrapolated.abs().groupby("multiple").quantile(0.9),
        "Mean error": extrapolated.groupby("multiple").mean(),
    }.items():
        print(f"\n{title}, in points:\n{table.round(1).to_string()}")
