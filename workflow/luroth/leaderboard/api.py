"""`luroth.study`: run the steps of `luroth study` in the current process."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from luroth.datasets.dataset import Dataset
from luroth.datasets.readers.dispatch import infer_format, map_files_by_role
from luroth.datasets.readers.labels import parse_labels
from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.readers.study import read_study_dataset, read_study_table
from luroth.datasets.readers.tokens import format_value, normalize_whitespace
from luroth.leaderboard.assess import compute_findings
from luroth.leaderboard.config import StudyOptions
from luroth.leaderboard.diagnostics import compute_diagnostics, tabulate_out_of_fold
from luroth.leaderboard.fitting import fit_model
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.importance import FeatureImportance, compute_feature_importance
from luroth.leaderboard.model_specs import select_applicable_specs
from luroth.leaderboard.summary import StudySummaryFormatter
from luroth.persistence.estimator import StudyModel
from luroth.utils.arrays import Array

_COLUMN_OPTION_NAMES = ("label", "group", "ignore", "keep", "categorical")


@dataclass(frozen=True, repr=False)
class Study:
    """The result of `luroth.study`. Its text and HTML representations show the summary.

    Attributes
    ----------
    leaderboard : DataFrame
        One row for each model, with its cross-validated balanced accuracy.
    learning_curve : DataFrame
        Balanced accuracy by training set size.
    model : StudyModel
        The recommended model, or the one that `model` named, fitted on all rows.
    recommended : str
        The recommended model's name on the leaderboard.
    summary : list of str
        The conclusions, as sentences.
    notes : list of str
        The rows, columns and values that reading dropped or changed.
    confusion : DataFrame
        The number of rows for each true and predicted class, from `out_of_fold`.
    class_metrics : DataFrame
        Each class's precision, recall, F1 and ROC AUC, from `out_of_fold`.
    out_of_fold : DataFrame
        Each row's prediction and probabilities for `model`, in the first cross-validation round.
    feature_importance : DataFrame
        Each feature's permutation importance for `model`, with its interval; empty for images.
    sample_size : DataFrame
        The expected score and interval width at one, two and four times the rows.
    """

    leaderboard: pd.DataFrame
    learning_curve: pd.DataFrame
    model: StudyModel
    recommended: str
    summary: list[str]
    notes: list[str]
    confusion: pd.DataFrame
    class_metrics: pd.DataFrame
    out_of_fold: pd.DataFrame
    feature_importance: pd.DataFrame
    sample_size: pd.DataFrame

    @property
    def _raw_leaderboard(self) -> pd.DataFrame:
        """The leaderboard without the columns in which one row is corrected for selection bias."""
        table = self.leaderboard.drop(columns=["balanced_accuracy", "ci_low", "ci_high"])
        return table.sort_values("cross_validated", ascending=False, kind="stable")

    def __repr__(self) -> str:
        table = self._raw_leaderboard.to_string(index=False, float_format="{:.3f}".format)
        return "\n".join([*self.summary, "", table, "", *self.notes]).rstrip()

    def _repr_html_(self) -> str:
        headline, *sentences = map(escape, self.summary)
        table = self._raw_leaderboard.to_html(index=False, float_format="{:.3f}".format)
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f"<p><b>{headline}</b></p><p>{'</p><p>'.join(sentences)}</p>{table}<ul>{notes}</ul>"


def study(
    data: pd.DataFrame | str | PathLike[str],
    label: str | int | None = None,
    *,
    group: str | int | None = None,
    model: str | None = None,
    rivals: Sequence[str] | None = None,
    methods: Mapping[str, Mapping[str, Any]] | None = None,
    cross_validation: Mapping[str, Any] | None = None,
    **read_options: Any,
) -> Study:
    """Cross-validate every method on a table, recommend one, and fit it on all the rows.

    Parameters
    ----------
    data : DataFrame, or the path of a file or of an image directory
        The labelled dataset.
    label : str, default=None
        The label column; by default the last.
    group : str, default=None
        The column of group IDs, such as subjects. A group is never divided by a split.
    model : str, default=None
        A name on the leaderboard, to fit in place of the recommended model.
    rivals : sequence of str, default=None
        The names of the baselines to compare. None uses the default baselines.
    methods : mapping, default=None
        User-defined methods by name, as under `methods` in a study's config.yaml.
    cross_validation : mapping, default=None
        Options such as `folds` and `rounds`, as in a study's config.yaml.
    **read_options
        The command's other options, such as `ignore=["notes"]` or `independent=True`.

    Returns
    -------
    Study
        The leaderboard, the summary and the fitted model.

    Warns
    -----
    UserWarning
        For each note that the command would print, and for suspected target leakage.

    Examples
    --------
    >>> import luroth
    >>> from sklearn.datasets import load_wine
    >>> wines = load_wine(as_frame=True).frame
    >>> result = luroth.study(wines, label="target", rivals=["lda"])
    >>> sorted(result.leaderboard["model"])
    ['gls', 'gls-ensemble', 'lda']
    >>> result.model.predict(wines.head(2)).tolist()
    [0, 0]
    """
    arguments = {"model": model, "rivals": rivals, "methods": methods}
    arguments["cross_validation"] = cross_validation
    config = StudyOptions.parse(
        {key: value for key, value in arguments.items() if value is not None}
    )
    read_options |= {"label": label, "group": group}
    if isinstance(data, pd.DataFrame):
        read_options |= {
            key: _convert_to_column_names(data, read_options.get(key))
            for key in _COLUMN_OPTION_NAMES
        }
    options = StudyReadOptions.parse_options(read_options)
    dataset = _read_dataset(data, options)
    notes = [*dataset.notes.tolist(), *dataset.private_notes.tolist()]
    for note in notes:
        warnings.warn(note, stacklevel=2)
    cv = CrossValidation(dataset, config.cross_validation)
    model_specs = select_applicable_specs(
        config.build_model_specs(cv.config), dataset, config.model
    )
    results = {name: cv.evaluate_model(spec) for name, spec in model_specs.items()}
    findings = compute_findings(cv, model_specs, results)
    saved_name = config.model or findings.recommended.model
    saved_result = results[saved_name]
    importances = compute_feature_importance(cv, model_specs[saved_name])
    diagnostics = compute_diagnostics(dataset, saved_result)
    formatter = StudySummaryFormatter(findings, diagnostics, config.model, importances)
    summary = formatter.build_summary()
    if findings.leakage:
        ignored_columns = [*options.ignore, *findings.leakage]
        summary.insert(0, f"{formatter.describe_leakage()} In Python: ignore={ignored_columns!r}.")
        warnings.warn(summary[0], stacklevel=2)
    fitted_model = fit_model(cv, model_specs[saved_name], formatter.saved_model.score)
    estimator = StudyModel(fitted_model, _get_classes(data, dataset))
    tables = (
        pd.DataFrame(findings.tabulate_leaderboard()),
        pd.DataFrame(findings.tabulate_learning_curve()),
    )
    return Study(
        *tables,
        estimator,
        findings.recommended.model,
        summary,
        notes,
        confusion=pd.DataFrame(diagnostics.tabulate_confusion()),
        class_metrics=pd.DataFrame(diagnostics.tabulate_class_metrics()),
        out_of_fold=tabulate_out_of_fold(cv, saved_result),
        feature_importance=pd.DataFrame(importances, columns=FeatureImportance._fields),
        sample_size=pd.DataFrame(formatter.sample_size_plan.tabulate_rows()),
    )


def _convert_to_column_names(frame: pd.DataFrame, reference: Any) -> Any:
    """Convert column labels to strings, since the readers interpret an integer as a position."""
    if isinstance(reference, Hashable) and reference is not None and reference in frame.columns:
        return format_value(reference)
    return (
        [_convert_to_column_names(frame, item) for item in reference]
        if pd.api.types.is_list_like(reference)
        else reference
    )


def _read_dataset(data: pd.DataFrame | str | PathLike[str], options: StudyReadOptions) -> Dataset:
    if isinstance(data, pd.DataFrame):
        return read_study_table(data, options)
    if not isinstance(data, str | PathLike):
        raise TypeError(f"data must be a DataFrame or a path, not {type(data).__name__}.")
    files = map_files_by_role(Path(data), options.label)
    if "labels" in files:
        options = options.model_copy(update={"label": None})
    return read_study_dataset(infer_format(Path(data)), files, options)


def _get_classes(data: object, dataset: Dataset) -> Array:
    """Return the classes in the caller's label type, even one that model.json cannot store."""
    names = dataset.classes.tolist()
    if isinstance(data, pd.DataFrame) and dataset.label_type == "string":
        for name, column in data.items():
            if normalize_whitespace(format_value(name)) == dataset.label:
                values = {
                    normalize_whitespace(format_value(value)): value
                    for value in column.dropna().unique().tolist()
                }
                classes = [values[class_name] for class_name in names]
                return np.array(classes, dtype=object if len(set(map(type, classes))) > 1 else None)
    return parse_labels(names, dataset.label_type)
