"""Save the out-of-fold predictions of a batch of methods, keyed by method name."""

from pathlib import Path

from luroth.datasets.dataset import Dataset
from luroth.leaderboard.config import CrossValidationConfig, StudyMethodsConfig
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import select_applicable_specs
from luroth.leaderboard.out_of_fold import save_results


def run(
    output: Path,
    samples: Path,
    methods: StudyMethodsConfig,
    method_names: list[str],
    cv_config: CrossValidationConfig,
) -> None:
    cv = CrossValidation(Dataset.load(samples), cv_config)
    model_specs = select_applicable_specs(methods.build_model_specs(cv_config), cv.data)
    save_results(
        output,
        (
            (name, cv.evaluate_model(model_specs[name]))
            for name in method_names
            if name in model_specs
        ),
    )
