"""Format the summary that is printed at the end of a run."""

import textwrap

from luroth.experiments.learning_curves.report.claims import (
    format_main_claim,
    format_verdict_counts,
)
from luroth.experiments.learning_curves.report.conclusion import ReportConclusion
from luroth.experiments.metadata import ExperimentMetadata, ModelMetadata
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.sections import ReportSection
from luroth.reporting.formatting import MINUS, format_list, format_percent

LINE_WIDTH = 100
_SOURCES_SENTENCE = "GLS is the chaotic neuron of a 2019 paper, and of a blog post that tested it."
PARTIAL_RUN_SENTENCE = (
    "This is a partial run, and not the study's answer: that needs the suite, which it omits."
)
RETRY_OPTION = "--config require_all=true"


def format_summary(
    result_tables: ResultTables,
    conclusion: ReportConclusion,
    primary_section: ReportSection[ExperimentMetadata] | None,
) -> str:
    lines = [
        conclusion.question,
        *([_SOURCES_SENTENCE] if result_tables.is_blog_reproduction else []),
        "",
    ]
    if primary_section:
        lines += primary_section.format_conclusions()
        if result_tables.datasets:
            lines += ["", f"One neuron setting, on the other datasets: {conclusion.headline}"]
    else:
        lines += [PARTIAL_RUN_SENTENCE] if result_tables.is_blog_reproduction else []
        lines += filter(None, [conclusion.headline, conclusion.effect_size])
    if result_tables.is_blog_reproduction:
        lines.append(
            f"The paper and the post: {format_verdict_counts(result_tables, central_only=True)}"
        )
        lines += filter(None, [format_main_claim(result_tables)])
    for dataset in result_tables.datasets.values():
        if dataset.model:
            score = describe_model_score(dataset.model, len(dataset.classes))
            lines.append(f"model.json, beside the report, is refitted on all rows. {score}")
    for skipped_dataset in result_tables.metadata.not_run.values():
        lines += [
            "",
            f"{skipped_dataset.title} was not run: {skipped_dataset.reason.rstrip('.')}. To add "
            f"it, put the file at {format_list(skipped_dataset.files)} and run again. To try the "
            f"download again, run with {RETRY_OPTION} "
            '(for make, in ARGS="...").',
        ]
    return wrap_lines(lines)


def describe_model_score(model: ModelMetadata, class_count: int) -> str:
    """Return a sentence on the leave-one-out score, noting if it is no better than chance."""
    score, chance = model.leave_one_out_accuracy, 1 / class_count
    verdict = "no better than a guess" if score <= chance + 1e-6 else "which is optimistic"
    return f"Leaving one out, its balanced accuracy is {format_percent(score)}, {verdict}."


def wrap_lines(lines: list[str]) -> str:
    return "".join(_wrap_line(line) + "\n" for line in lines)


def _wrap_line(line: str) -> str:
    # A user's names may contain control characters, which must not reach the terminal.
    printable = "".join(
        character if character.isprintable() else " " for character in line
    ).replace(MINUS, "-")
    indent = "  " if printable.startswith("- ") else ""
    return textwrap.fill(printable, LINE_WIDTH, subsequent_indent=indent, break_on_hyphens=False)
