"""The interface of a method, which the evaluation loop trains and tests."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from luroth.evaluation.metrics import compute_balanced_accuracy, compute_confusion_matrix
from luroth.evaluation.training_data import TrainingData
from luroth.neuron.cosine import find_argmax
from luroth.utils.arrays import Array, Ints

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Method:
    """A classification method: its candidate parameters, their selection, and the fit.

    A subclass implements `fit`. Its dataclass fields are the values that the config may set.

    Attributes
    ----------
    title : str
        The name in the report's tables and legends.
    description : str
        The model and its hyperparameters, as the report states them.
    inline_title : str
        The name inside a sentence, or an empty string to use `title`.
    is_tuned : bool
        Whether it selects among candidates, and therefore uses the labels of the tuning set.
    is_training_only : bool
        Whether it uses only the training rows, so that protocols with the same splits share a run.
    is_trained_on_validation : bool
        Whether it also trains on the validation rows. It runs only under protocols that have them.
    has_neuron : bool
        Whether the model contains GLS neurons.
    has_internal_search : bool
        Whether `fit` runs a search for balanced accuracy, so that the decision scores of two fits
        are not comparable.
    """

    title: ClassVar[str]
    description: ClassVar[str]
    inline_title: ClassVar[str] = ""
    is_tuned: ClassVar[bool] = False
    is_training_only: ClassVar[bool] = False
    is_trained_on_validation: ClassVar[bool] = False
    has_neuron: ClassVar[bool] = False
    has_internal_search: ClassVar[bool] = False

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        """Return the parameter settings that `select_params` compares."""
        return [{}]

    def fit(self, training_data: TrainingData, params: Params) -> Any:
        """Return a fitted model with a scikit-learn style `predict`."""
        raise NotImplementedError

    def predict_leave_one_out(self, training_data: TrainingData, params: Params) -> Ints:
        """Return each training row's leave-one-out prediction. Only tuned methods need it."""
        raise NotImplementedError

    def predict(self, models: Iterable[Any], rows: Array) -> Iterator[Ints]:
        """Yield each model's predictions. Override it if models can share computation."""
        return (model.predict(rows) for model in models)

    def score(self, training_data: TrainingData, params: Params) -> float:
        """Return the balanced accuracy on the tuning set, or else by cross-validation."""
        return compute_balanced_accuracy(self._compute_tuning_confusion(training_data, params))

    def _compute_tuning_confusion(self, training_data: TrainingData, params: Params) -> Ints:
        """Return the confusion matrix of the tuning set, else inner folds, else leave-one-out."""
        if training_data.tuning is not None:
            labels = training_data.tuning.labels
            (predictions,) = self.predict(
                [self.fit(training_data, params)], training_data.tuning.values
            )
        elif splits := training_data.list_inner_splits():
            return np.asarray(
                sum(
                    self._compute_tuning_confusion(training_data.select_inner_split(*split), params)
                    for split in splits
                )
            )
        else:
            labels, predictions = (
                training_data.train.labels,
                self.predict_leave_one_out(training_data, params),
            )
        return compute_confusion_matrix(labels, predictions, training_data.class_count)

    def select_params(self, training_data: TrainingData) -> Params:
        """Return the candidate with the highest score; ties go to the first."""
        candidates = self.list_candidates(training_data)
        if len(candidates) == 1:
            return candidates[0]
        scores = [self.score(training_data, params) for params in candidates]
        return candidates[find_argmax(np.array(scores))]

    @property
    def modules(self) -> list[str]:
        """The modules that implement it. A change to them or their imports reruns its jobs."""
        return [type(self).__module__]
