"""The evaluation loop, which trains and tests any method on any splits under any protocol."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from luroth.evaluation.method import Method, Params
from luroth.evaluation.protocols import FEW_SHOT, Protocol
from luroth.evaluation.results import EvaluationResult
from luroth.evaluation.splitters import Split
from luroth.evaluation.training_data import TrainingData


def evaluate_method(
    name: str,
    method: Method,
    protocol: Protocol,
    splits: Iterable[Split],
    tuning_sizes: Mapping[int, int] | None = None,
    select_params: Callable[[TrainingData], Params] | None = None,
) -> Iterator[EvaluationResult]:
    """Select parameters, fit and predict, for each split and each of its training sizes.

    `tuning_sizes` maps a training size to the size whose selected parameters it reuses.
    `select_params` replaces `method.select_params`, for example with a search job's result.
    """
    # A method that trains on validation rows must never receive test rows as its tuning set.
    if method.is_training_only or (
        method.is_trained_on_validation and protocol.tuning_set != "validation"
    ):
        protocol = FEW_SHOT
    uses_validation = protocol.tuning_set == "validation" and (
        method.is_tuned or method.is_trained_on_validation
    )
    select_params = select_params or method.select_params
    # Models are fitted lazily, as `predict` consumes them, so that few are in memory at once.
    pending_fits: deque[tuple[Split, int, Params]] = deque()

    def fit_models(splits: Iterable[Split]) -> Iterator[Any]:
        """Yield a model for each split and size, and queue its metadata in `pending_fits`."""
        for split in splits:
            params_by_size: dict[int, Params] = {}
            for training_size in split.training_sizes:
                training_data = protocol.build_training_data(split, training_size)
                tuning_size = (tuning_sizes or {}).get(training_size, training_size)
                if tuning_size not in params_by_size:
                    tuning_data = (
                        training_data
                        if tuning_size == training_size
                        else protocol.build_training_data(split, tuning_size)
                    )
                    params_by_size[tuning_size] = select_params(tuning_data)
                pending_fits.append((split, training_size, params_by_size[tuning_size]))
                yield method.fit(training_data, params_by_size[tuning_size])

    for held_out, split_group in groupby(splits, lambda split: split.held_out):
        test_indices, (values, labels) = held_out.test_indices, held_out.test
        is_test = np.zeros(len(held_out.data.labels), dtype=bool)
        is_test[test_indices] = True
        for predictions in method.predict(fit_models(split_group), values):
            split, training_size, params = pending_fits.popleft()
            train_indices = split.select_training_indices(training_size)
            overlap_count = len(set(train_indices[is_test[train_indices]].tolist()))
            pool_fraction = split.compute_pool_fraction(training_size, uses_validation)
            yield EvaluationResult(
                name,
                split.seed,
                training_size,
                params,
                overlap_count,
                test_indices,
                labels,
                predictions,
                pool_fraction,
            )
