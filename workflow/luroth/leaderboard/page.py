"""Render a study's HTML report and its terminal summary."""

import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

from luroth.datasets.readers.options import format_flags
from luroth.leaderboard.config import StudyConfig, StudyDatasetConfig
from luroth.leaderboard.error_figures import build_error_specs
from luroth.leaderboard.figures import build_figure_specs
from luroth.leaderboard.importance_report import build_importance_figure
from luroth.leaderboard.methods_text import build_methods_text
from luroth.leaderboard.model_specs import ComplexityLevel
from luroth.leaderboard.summary import StudySummaryFormatter
from luroth.reporting.charts.files import write_figures
from luroth.reporting.charts.specs import AnyFigureSpec, TableSpec
from luroth.reporting.citation import build_citation
from luroth.reporting.formatting import format_percent, format_score_interval, to_sentence_case
from luroth.reporting.render import Chapter, create_jinja_environment
from luroth.utils.files import write_text
from luroth.utils.spreadsheet import escape_csv_formula

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
# Headings by HTML id. Each id has a macro render_<id> in study-sections.html.
_CHAPTERS = {
    "leaderboard": "Which model?",
    "errors": "Which errors does it make?",
    "features": "Which features matter?",
    "labels": "Would more labels help?",
    "gls": "Does GLS help?",
    "data": "The data",
    "paper": "For a paper",
}


@dataclass(frozen=True)
class StudyDatasetReport:
    name: str
    data: StudyDatasetConfig
    config: StudyConfig
    formatter: StudySummaryFormatter
    results_directory: Path

    def format_predict_command(self, study_directory: Path) -> str:
        input_name = "new-images" if self.data.format == "images" else "new.csv"
        input_name = input_name if self.data.format in ("images", "table") else "new.npz"
        return shlex.join(
            [
                "luroth",
                "predict",
                str(study_directory / self.results_directory / "model.json"),
                input_name,
            ]
        )

    def format_rerun_command(self, study_directory: Path, redact_paths: bool = True) -> str | None:
        """Return the command that ignores the suspect columns, or None if no option can do so.

        It has its own output directory, so it runs even if this study's config was edited.
        """
        if self.data.format != "table":
            return None
        options, path = self.data.read, Path(self.data.files["table"].path)
        ignored_columns = (*options.ignore, *self.formatter.findings.leakage)
        flags = format_flags(options.model_copy(update={"ignore": ignored_columns}))
        flags += ["--model", self.config.model] if self.config.model else []
        suffix = f"-{self.name}-rerun" if len(self.config.data) > 1 else "-rerun"
        file = path.name if redact_paths else str(self.data.paths["table"].resolve())
        return shlex.join(["luroth", "study", file, *flags, "--out", f"{study_directory}{suffix}"])

    @property
    def python_snippet(self) -> str | None:
        """Python code that fits the best model, or None unless that model is user-defined."""
        findings = self.formatter.findings
        if findings.get_row(findings.best).tier != ComplexityLevel.CODE:
            return None
        methods = {
            name: vars(method)
            for name, method in self.config.methods.items()
            if name == findings.best
        }
        data_file, *label_files = (path.name for path in self.data.paths.values())
        options = self.data.read.model_dump(exclude_defaults=True)
        options |= {"label": label_files[0]} if label_files else {}
        options |= {"methods": methods, "rivals": [], "model": findings.best}
        arguments = "".join(f"    {key}={value!r},\n" for key, value in options.items())
        return f"import luroth\n\nmodel = luroth.study(\n    {data_file!r},\n{arguments}).model"

    def build_specs(self) -> list[AnyFigureSpec]:
        """Return the dataset's figures. With several datasets, each title names the file."""
        formatter = self.formatter
        specs: list[AnyFigureSpec] = [
            *build_figure_specs(self.name, formatter.findings),
            *build_error_specs(self.name, formatter.diagnostics, formatter.saved_model.title),
            formatter.sample_size_plan.build_table_spec(self.name),
            build_methods_text(self.name, formatter),
        ]
        if importance_figure := build_importance_figure(self.name, formatter.importances):
            specs.append(importance_figure)
        suffix = f": {self.data.title}" if len(self.config.data) > 1 else ""
        return [spec.model_copy(update={"title": spec.title + suffix}) for spec in specs]

    def build_summary_row(self) -> dict[str, object]:
        model = self.formatter.findings.recommended
        score = model.score.to_columns("balanced_accuracy")
        return {"data": escape_csv_formula(self.data.title), "model": model.model, **score}


def write_study_report(
    reports: list[StudyDatasetReport], html_path: Path, figure_directory: Path, processes: int = 1
) -> None:
    figure_specs = [spec for report in reports for spec in report.build_specs()]
    figure_specs.append(build_citation("citation"))
    write_figures(
        [*figure_specs, *([_build_overview_table(reports)] if reports[1:] else [])],
        figure_directory,
        processes,
    )
    jinja = create_jinja_environment(
        figures=figure_directory, page=html_path, templates=[_TEMPLATE_DIRECTORY]
    )
    jinja.globals.update(reports=reports, study_directory=Path(Path.cwd().name), headings=_CHAPTERS)
    macros = vars(jinja.get_template("study-sections.html").module)
    if reports[1:]:
        title = f"Which model for each of {len(reports)} datasets?"
        chapters = [
            Chapter(f"of-{report.name}", report.data.title, macros["render_dataset"](report))
            for report in reports
        ]
    else:
        title = f"Which model for {reports[0].data.title}?"
        chapters = [
            Chapter(chapter_id, heading, macros[f"render_{chapter_id}"](reports[0]))
            for chapter_id, heading in _CHAPTERS.items()
        ]
    chapters.append(Chapter("method", "How it was measured", macros["render_method"]()))
    context = {"title": title, "chapters": chapters}
    write_text(html_path, jinja.get_template("study.html").render(context))


def _build_overview_table(reports: list[StudyDatasetReport]) -> TableSpec:
    rows = []
    for report in reports:
        findings = report.formatter.findings
        model, score = findings.recommended, findings.recommended.score
        estimate = (
            ["possible leakage", ""]
            if findings.leakage
            else [format_percent(score.value), format_score_interval(score)]
        )
        numeric_cells = f"{findings.rows:,}", *estimate, format_percent(findings.chance_accuracy)
        rows.append([report.data.title, to_sentence_case(model.title), *numeric_cells])
    return TableSpec(
        name="summary",
        title="The recommended model for each dataset",
        caption="Each score is corrected for selection bias.",
        columns=["Data", "Model", "Rows", "Balanced accuracy", "95% interval", "Chance"],
        text_column_count=2,
        rows=rows,
    )


def format_summary(reports: list[StudyDatasetReport], redact_paths: bool) -> str:
    """Return the summary. With `redact_paths`, paths start at the output directory's name."""
    study_directory = Path(Path.cwd().name) if redact_paths else Path.cwd()
    blocks = []
    for report in sorted(reports, key=lambda report: not report.formatter.findings.leakage):
        lines = [f"{report.data.title}:"]
        if leakage := report.formatter.describe_leakage():
            lines.append(_wrap_paragraph(leakage))
            if command := report.format_rerun_command(study_directory, redact_paths):
                lines.append(f"  {command}")
        lines += map(_wrap_paragraph, report.formatter.build_summary())
        if report.python_snippet:
            lines += [
                f"To fit {report.formatter.findings.best} in Python:",
                textwrap.indent(report.python_snippet, "  "),
            ]
        blocks.append(
            "\n".join([*lines, f"Apply it: {report.format_predict_command(study_directory)}"])
        )
    return "\n\n".join(blocks) + "\n"


def _wrap_paragraph(paragraph: str) -> str:
    return textwrap.fill(paragraph, 100, break_on_hyphens=False)
