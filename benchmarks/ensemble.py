"""The ensemble against extra trees. They are different models, so only times are compared."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from threadpoolctl import threadpool_limits

from benchmarks.estimators import make_dataset
from benchmarks.timing import format_comparison, time_call
from luroth import GLSEnsembleClassifier
from luroth.utils.arrays import Floats, Ints

SAMPLES_PER_CLASS = 5


def run_benchmarks() -> Iterator[str]:
    """Yield a Markdown row per dataset size, timing the ensemble against extra trees."""
    with threadpool_limits(1, "blas"):
        for row_count, column_count, class_count in (
            (1000, 10, 3),
            (1000, 100, 10),
            (10_000, 100, 10),
        ):
            values, labels = make_dataset(row_count, column_count, class_count)
            luroth_time, reference_time = (
                time_call(partial(_fit_and_predict, model, values, labels))[1]
                for model in (GLSEnsembleClassifier(), ExtraTreesClassifier(random_state=0))
            )
            workload = (
                f"the ensemble, {SAMPLES_PER_CLASS} x {class_count} classes, "
                f"predicting {row_count:,} x {column_count}"
            )
            yield format_comparison(workload, "100 extra trees", reference_time, luroth_time)


def _fit_and_predict(model: Any, values: Floats, labels: Ints) -> Any:
    """Fit on the first SAMPLES_PER_CLASS rows of each class, and predict every row."""
    train_indices = np.concatenate(
        [np.flatnonzero(labels == label)[:SAMPLES_PER_CLASS] for label in np.unique(labels)]
    )
    return model.fit(values[train_indices], labels[train_indices]).predict(values)
