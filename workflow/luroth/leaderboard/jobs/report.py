"""Write a study's report and summary, and remove the stale results of an earlier config."""

from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from luroth.leaderboard import page
from luroth.leaderboard.config import StudyConfig
from luroth.leaderboard.findings import ModelDiagnostics, StudyFindings
from luroth.leaderboard.importance import FeatureImportance
from luroth.leaderboard.summary import StudySummaryFormatter
from luroth.pipeline import job_manifests, manifest, output_directory
from luroth.reporting.provenance import describe_dependencies
from luroth.reporting.tables import write_rows
from luroth.utils.files import write_json, write_text
from luroth.utils.redaction import redact_paths, redact_text_fields


def run(
    output: list[Path],
    findings: list[Path],
    diagnostics: list[Path],
    importances: list[Path],
    results: list[Path],
    config: StudyConfig,
    sha256: dict[str, dict[str, str]],
    root: str,
    processes: int,
) -> None:
    """`findings`, `diagnostics` and `importances` have one JSON file for each dataset.

    `results` are the result files to keep. `sha256` holds the data files' checksums, by dataset and
    role, for provenance.json. `processes` is the number of processes that draw the figures.
    """
    (
        html_path,
        provenance_path,
        summary_path,
        terminal_summary_path,
        figure_index,
        *overview_paths,
    ) = output
    formatters = [
        StudySummaryFormatter(
            StudyFindings.model_validate_json(findings_path.read_bytes()),
            ModelDiagnostics.model_validate_json(diagnostics_path.read_bytes()),
            config.model,
            TypeAdapter(list[FeatureImportance]).validate_json(importances_path.read_bytes()),
        )
        for findings_path, diagnostics_path, importances_path in zip(
            findings, diagnostics, importances, strict=True
        )
    ]
    directories = [path.parents[1] for path in findings]
    reports = _build_dataset_reports(config, formatters, directories)
    write_text(terminal_summary_path, page.format_summary(reports, redact_paths=False))

    redacted_formatters = [
        replace(formatter, findings=redact_text_fields(formatter.findings, Path.cwd()))
        for formatter in formatters
    ]
    reports = _build_dataset_reports(_redact_config(config), redacted_formatters, directories)
    for overview_path in overview_paths:
        write_rows(overview_path, (report.build_summary_row() for report in reports))
    page.write_study_report(reports, html_path, figure_index.parent, processes)
    write_text(summary_path, page.format_summary(reports, redact_paths=True))

    jobs = job_manifests.find_upstream_jobs(results)
    write_json(
        provenance_path,
        describe_dependencies(config.model_dump(mode="json"), sha256, jobs, Path(root)),
    )
    current_paths = {*output, *results, *manifest.list_job_files(figure_index)}
    current_paths |= {path for job in jobs for path in job.inputs}
    output_directory.remove_stale_results(html_path.parent, lambda file: file not in current_paths)


def _build_dataset_reports(
    config: StudyConfig, formatters: list[StudySummaryFormatter], directories: list[Path]
) -> list[page.StudyDatasetReport]:
    """`formatters` and the results `directories` are in the order of `config.data`."""
    return [
        page.StudyDatasetReport(name, dataset_config, config, formatter, directory)
        for (name, dataset_config), formatter, directory in zip(
            config.data.items(), formatters, directories, strict=True
        )
    ]


def _redact_config(config: StudyConfig) -> StudyConfig:
    datasets = redact_text_fields(config.data, Path.cwd())
    methods = {
        name: replace(method, params=redact_paths(method.params, Path.cwd()))
        for name, method in config.methods.items()
    }
    return config.model_copy(update={"data": datasets, "methods": methods})
