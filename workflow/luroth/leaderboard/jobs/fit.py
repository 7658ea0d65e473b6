"""Write model.json and its diagnostics.

This job repeats the ranking, so it need not wait for the learning curve.
"""

from pathlib import Path

import pandas as pd

from luroth.datasets.dataset import Dataset
from luroth.leaderboard.config import CrossValidationConfig, StudyMethodsConfig
from luroth.leaderboard.diagnostics import compute_diagnostics, tabulate_out_of_fold
from luroth.leaderboard.fitting import fit_model
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.importance import FeatureImportance, compute_feature_importance
from luroth.leaderboard.model_specs import select_applicable_specs
from luroth.leaderboard.out_of_fold import load_results, select_predictions
from luroth.leaderboard.ranking import ModelRanking
from luroth.persistence.schema import ModelFile
from luroth.reporting.tables import write_frames
from luroth.utils.files import write_json, write_text
from luroth.utils.spreadsheet import escape_csv_formula


def run(
    output: list[Path],
    samples: Path,
    predictions: list[Path],
    methods: StudyMethodsConfig,
    cv_config: CrossValidationConfig,
    model: str | None,
    show_errors: bool,
) -> None:
    """Fit `model`, or else the recommended one, on the dataset `samples`, and save it."""
    model_path, diagnostics_path, importances_path, *table_paths = output
    dataset = Dataset.load(samples)
    model_specs = select_applicable_specs(methods.build_model_specs(cv_config), dataset, model)
    cv, results = CrossValidation(dataset, cv_config), load_results(predictions)
    ranking = ModelRanking(dataset, model_specs, select_predictions(results))
    name = model or ranking.recommended
    fitted = fit_model(cv, model_specs[name], ranking.estimate_corrected_score(name))
    assert isinstance(fitted, ModelFile)  # the config rejects a `model` that is code
    fitted.save(model_path)

    diagnostics = compute_diagnostics(dataset, results[name], show_errors)
    write_text(diagnostics_path, diagnostics.model_dump_json() + "\n")
    importances = compute_feature_importance(cv, model_specs[name])
    write_json(importances_path, importances)
    tables = (
        tabulate_out_of_fold(cv, results[name]),
        pd.DataFrame(diagnostics.tabulate_confusion()),
        pd.DataFrame(diagnostics.tabulate_class_metrics()),
        pd.DataFrame(importances, columns=FeatureImportance._fields),
    )
    for path, table in zip(table_paths, tables, strict=True):
        for column in table.select_dtypes(exclude="number"):
            table[column] = table[column].map(escape_csv_formula)
        write_frames(path, [table])
