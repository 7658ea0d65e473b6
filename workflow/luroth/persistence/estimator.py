"""A study's model as a scikit-learn classifier."""

import warnings
from os import PathLike
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from luroth.datasets.readers.labels import parse_labels
from luroth.datasets.readers.options import ReadOptions
from luroth.persistence.code_model import CodeModel
from luroth.persistence.probabilities import ClassPrior
from luroth.persistence.ranges import check_ranges
from luroth.persistence.rows import PredictionRows, check_width, read_rows
from luroth.persistence.schema import ModelFile, load_model_file
from luroth.utils.arrays import Array, Floats
from luroth.utils.errors import LurothError


class StudyModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The fitted model of a study, from `luroth.study` or `luroth.load_model`.

    It applies the study's preprocessing. A DataFrame's columns are matched by name, and may have
    missing values and unseen categories. An array must have exactly the model's columns, in order.
    It warns wherever `luroth predict` prints a note.

    Parameters
    ----------
    fitted : object
        The contents of a model.json, or a fitted user-defined method.
    classes : ndarray of shape (n_classes,)
        The class labels, in the order of the model's scores.

    Attributes
    ----------
    classes_ : ndarray
        In the labels' own type. From a text file, that is the type that pandas would read.
    """

    def __init__(self, fitted: ModelFile | CodeModel, classes: Array) -> None:
        self.fitted = fitted
        self.classes = classes

    @property
    def classes_(self) -> Array:
        return self.classes

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        name, input_count = self.fitted.model, len(self.fitted.inputs.low)
        return f"StudyModel({name}: {input_count:,} inputs, {len(self.classes):,} classes)"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """Replace scikit-learn's HTML diagram, which would list every weight."""
        return {"text/plain": repr(self)}

    @property
    def _repr_html_(self) -> None:
        raise AttributeError

    def fit(self, X: ArrayLike, y: ArrayLike) -> NoReturn:
        """Reject refitting: only `luroth.study` fits this model.

        Parameters
        ----------
        X, y : array-like
            Ignored.

        Raises
        ------
        LurothError
            Always.
        """
        raise LurothError("This model is already fitted. For other rows, call luroth.study.")

    def predict(self, X: ArrayLike) -> Array:
        """Predict classes with the decision rule that the leaderboard scored.

        The rule weights all classes equally.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Samples. A DataFrame's columns are matched by name, and an array's by position.

        Returns
        -------
        ndarray of shape (n_samples,)
            Class labels, from `classes_`.
        """
        return np.asarray(self.classes[self.fitted.predict(self._validate_input(X))])

    def predict_proba(self, X: ArrayLike, class_prior: ClassPrior = "training") -> Floats:
        """Compute class probabilities.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            Samples. A DataFrame's columns are matched by name, and an array's by position.
        class_prior : {"training", "uniform"}, default="training"
            The class frequencies to assume. With "training", a rare class can be the prediction
            although it is not the most probable.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        scores = self.fitted.compute_scores(self._validate_input(X))
        return self.fitted.convert_to_probabilities(scores, class_prior)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model.json that `luroth predict` and `luroth.load_model` read.

        Parameters
        ----------
        path : str or path-like
            The output file.

        Raises
        ------
        LurothError
            If the model is a user-defined method, which model.json cannot store.
        """
        if not isinstance(self.fitted, ModelFile):
            raise LurothError(
                f"{self.fitted.model} is your own code, and model.json holds only numbers. Fit it "
                "again when you need it, or name another model."
            )
        self.fitted.save(Path(path))

    def _validate_input(self, X: ArrayLike) -> Array:
        """Convert `X` to the model's input array, and warn of each reading or range problem."""
        inputs = self.fitted.inputs
        if not isinstance(X, pd.DataFrame) or not inputs.columns:
            values = np.asarray(X, dtype=object if inputs.categories else None)
            if not values.ndim or not values.size:
                raise LurothError(
                    f"X must be a DataFrame or an array with at least one row, but it is "
                    f"{type(X).__name__} of shape {values.shape}."
                )
            values = values.reshape(len(values), -1)
            check_width(inputs, values, "X")
            X = pd.DataFrame(values, columns=inputs.columns) if inputs.columns else values
        rows = (
            read_rows(inputs, X, ReadOptions())
            if isinstance(X, pd.DataFrame)
            else PredictionRows(values, [])
        )
        for note in (*rows.notes, *check_ranges(inputs, rows.values, sum(self.fitted.class_sizes))):
            warnings.warn(note, stacklevel=3)
        return rows.values


def load_model(path: str | PathLike[str]) -> StudyModel:
    """Load a model.json of any version. No code from the file is executed.

    Parameters
    ----------
    path : str or path-like
        The file that `luroth study` or `StudyModel.save` wrote.

    Returns
    -------
    StudyModel
        The fitted classifier.

    Raises
    ------
    LurothError
        If the file is not a valid model.
    """
    model = load_model_file(Path(path))
    return StudyModel(model, parse_labels(model.classes, model.label_type))
