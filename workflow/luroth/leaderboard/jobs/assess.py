"""Write a dataset's leaderboard, learning curve, sample-size plan and findings."""

from pathlib import Path

from luroth.datasets.dataset import Dataset
from luroth.leaderboard.assess import compute_findings
from luroth.leaderboard.config import CrossValidationConfig, StudyMethodsConfig
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import select_applicable_specs
from luroth.leaderboard.out_of_fold import load_results
from luroth.leaderboard.sample_size import build_sample_size_plan
from luroth.reporting.tables import write_rows
from luroth.utils.files import write_text


def run(
    output: list[Path],
    samples: Path,
    predictions: list[Path],
    methods: StudyMethodsConfig,
    cv_config: CrossValidationConfig,
) -> None:
    """`samples` is the dataset's .npz, and `predictions` the out-of-fold predictions' files."""
    leaderboard_path, curve_path, sample_size_path, findings_path = output
    cv = CrossValidation(Dataset.load(samples), cv_config)
    findings = compute_findings(
        cv,
        select_applicable_specs(methods.build_model_specs(cv_config), cv.data),
        load_results(predictions),
    )
    write_rows(leaderboard_path, findings.tabulate_leaderboard())
    write_rows(curve_path, findings.tabulate_learning_curve())
    plan = build_sample_size_plan(findings, findings.recommended.score)
    write_rows(sample_size_path, plan.tabulate_rows())
    write_text(findings_path, findings.model_dump_json(indent=2) + "\n")
