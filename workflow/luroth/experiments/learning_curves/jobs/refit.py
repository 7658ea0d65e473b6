"""Fit one classifier on all of a dataset's rows, for use on new ones."""

from pathlib import Path

import numpy as np

from luroth.config.schema import SearchSpace
from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.labels import infer_label_type
from luroth.evaluation.training_data import FeatureBounds
from luroth.neuron.cosine import compute_class_sums
from luroth.neuron.firing import Neuron
from luroth.neuron.grid import ParameterGrid, parse_grid
from luroth.neuron.parameters import Scaling
from luroth.neuron.selection import select_best_candidate
from luroth.neuron.tuning import tune_neuron
from luroth.persistence.inputs import InputSchema, OutlierHandling
from luroth.persistence.predictors import (
    CosinePredictor,
    MinMaxScaling,
    NeuronParamsConfig,
    Predictor,
)
from luroth.persistence.schema import ModelFile
from luroth.utils import seeds
from luroth.utils.arrays import Ints

# Parameters are tuned on about this many values at most. The class sums always use every row.
_MAX_TUNING_VALUES = 1_000_000
_MIN_ROWS_PER_CLASS = 10


def run(output: Path, dataset: Path, search: SearchSpace) -> None:
    grid = parse_grid(**search.grid._asdict())
    fit_final_model(Dataset.load(dataset), grid, search.max_steps, search.map).save(output)


def fit_final_model(
    data: Dataset, grid: ParameterGrid[Scaling], max_steps: int, map: str
) -> ModelFile:
    """Select the parameters and the scaling by leave-one-out, then fit on all rows."""
    class_count, feature_count = len(data.classes), data.values.shape[1]
    ranges = {
        name: FeatureBounds.from_rows(data.values).get_range(str(name)) for name in grid.scaling
    }
    tuning_indices = _sample_tuning_rows(
        data.labels, max(_MIN_ROWS_PER_CLASS, _MAX_TUNING_VALUES // (class_count * feature_count))
    )
    # Scale before tuning, so that the subsample has the feature range of the final model.
    tuning_results = {
        name: tune_neuron(
            feature_range.apply(data.values[tuning_indices]),
            data.labels[tuning_indices],
            grid._replace(scaling=(None,)),
            None,
            max_steps,
            map,
        )
        for name, feature_range in ranges.items()
    }
    accuracy, margin = (
        np.array(
            [getattr(tuning, score).flat[tuning.best_index] for tuning in tuning_results.values()]
        )
        for score in ("accuracy", "margin")
    )
    best_index = select_best_candidate(accuracy, margin)[0]
    scaling = grid.scaling[best_index]
    best_params, feature_range = tuning_results[scaling].best_params, ranges[scaling]
    neuron = Neuron.from_params(best_params.b, best_params.q, best_params.epsilon, max_steps, map)
    batch_size = max(1, _MAX_TUNING_VALUES // feature_count)
    batches = (slice(start, start + batch_size) for start in range(0, len(data.labels), batch_size))
    class_sums = sum(
        compute_class_sums(
            neuron.extract_features(data.values[batch], feature_range),
            data.labels[batch],
            class_count,
        )
        for batch in batches
    )
    params = NeuronParamsConfig(
        b=best_params.b, q=best_params.q, epsilon=best_params.epsilon, max_steps=max_steps, map=map
    )
    low, high = np.atleast_1d(feature_range.low), np.atleast_1d(feature_range.high)
    return ModelFile(
        model="gls",
        balanced_accuracy=round(accuracy[best_index], 9),
        holds_rows=False,
        label="",
        label_type=infer_label_type(data.classes.tolist()),
        classes=data.classes.tolist(),
        class_sizes=np.bincount(data.labels).tolist(),
        temperature=None,
        inputs=_describe_inputs(data),
        predictor=Predictor(
            scaling=MinMaxScaling(scope=str(scaling), low=low, high=high),
            classifier=CosinePredictor(neuron=params, class_sums=np.asarray(class_sums)),
        ),
    )


def _describe_inputs(data: Dataset) -> InputSchema:
    """Return the model file's input schema: columns, value ranges and outlier handling."""
    outliers = OutlierHandling.from_bounds(data.outlier_policy, data.outlier_bounds)
    is_replaced = outliers is not None and outliers.policy == "replace"
    return InputSchema(
        columns=data.columns.tolist(),
        na_values=data.na_values.tolist(),
        decimal=data.decimal,
        low=data.values.min(axis=0).tolist(),
        high=data.values.max(axis=0).tolist(),
        fill=np.median(data.values, axis=0).tolist() if is_replaced else None,
        outliers=outliers,
    )


def _sample_tuning_rows(labels: Ints, rows_per_class: int) -> Ints:
    shuffled = seeds.generate_permutation(len(labels), "refit")
    indices_by_class = [
        shuffled[labels[shuffled] == label][:rows_per_class] for label in range(labels.max() + 1)
    ]
    return np.sort(np.concatenate(indices_by_class))
