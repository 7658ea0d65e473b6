"""Write the page, and the summary for the terminal."""

from functools import partial
from pathlib import Path

from markupsafe import Markup

from luroth.experiments.learning_curves.report import claims, terminal
from luroth.experiments.learning_curves.report.comparisons import collect_dataset_comparisons
from luroth.experiments.learning_curves.report.conclusion import build_conclusion
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.sections import EXPERIMENTS_DIRECTORY, load_report_sections
from luroth.reporting.provenance import Provenance
from luroth.reporting.render import Chapter, create_jinja_environment
from luroth.utils.files import write_text

# Chapter headings by anchor, in page order. A chapter that renders blank is omitted.
CHAPTERS = {
    "idea": "The idea",
    "claim": "The claim",
    "answer": "The answer",
    "evidence": "The evidence",
    "why": "Why",
    "further": "Further questions",
    "ledger": "The verdicts",
    "limits": "The limits",
    "appendix": "Appendix",
}
# The templates that are not named after their chapter's anchor.
_TEMPLATE_NAMES = {"claim": "background", "ledger": "claims"}


def run(*, tables: Path, figures: Path, provenance: Path, page: Path, summary: Path) -> None:
    result_tables = ResultTables(tables)
    comparisons, sections = (
        collect_dataset_comparisons(result_tables),
        load_report_sections(result_tables),
    )
    conclusion = build_conclusion(result_tables, list(comparisons.values()))
    primary_section = next((section for section in sections if section.is_primary), None)
    jinja = create_jinja_environment(
        figures=figures,
        page=page,
        templates=[Path(__file__).with_name("templates"), EXPERIMENTS_DIRECTORY],
    )

    def render_sections(chapter: str) -> Markup:
        """Render the macro named `chapter` from each experiment's template."""
        parts = []
        for section in sections:
            template = jinja.get_template(
                section.template.relative_to(EXPERIMENTS_DIRECTORY).as_posix()
            )
            if macro := getattr(template.make_module({"section": section}), chapter, None):
                parts.append(macro())
        return Markup().join(parts)

    jinja.globals.update(
        result_tables=result_tables,
        table_directory=tables,
        dataset_comparisons=comparisons,
        conclusion=conclusion,
        primary_section=primary_section,
        render_sections=render_sections,
        format_claims=partial(claims.format_claims, result_tables),
        format_main_claim=partial(claims.format_main_claim, result_tables),
        format_main_claim_outcomes=partial(claims.format_main_claim_outcomes, result_tables),
        format_verdict_counts=partial(claims.format_verdict_counts, result_tables),
        provenance=Provenance.model_validate_json(provenance.read_bytes()),
        provenance_path=provenance,
        describe_model_score=terminal.describe_model_score,
        PARTIAL_RUN_SENTENCE=terminal.PARTIAL_RUN_SENTENCE,
        RETRY_OPTION=terminal.RETRY_OPTION,
    )

    def render_template(name: str, **values: object) -> str:
        return jinja.get_template(f"{name}.html").render(values).strip()

    if (
        len(sections) == 1
        and not result_tables.datasets
        and not (result_tables.metadata.not_run or primary_section)
    ):
        (only_section,) = sections
        chapters = [
            Chapter("result", "The result", Markup().join(map(render_sections, CHAPTERS))),
            Chapter("appendix", "Appendix", render_template("provenance")),
        ]
        write_text(
            page, render_template("standalone", title=only_section.heading, chapters=chapters)
        )
        write_text(
            summary, terminal.wrap_lines([only_section.heading, *only_section.format_conclusions()])
        )
    else:
        chapters = [
            Chapter(name, heading, render_template(_TEMPLATE_NAMES.get(name, name)))
            for name, heading in CHAPTERS.items()
        ]
        write_text(page, render_template("page", title=conclusion.question, chapters=chapters))
        write_text(summary, terminal.format_summary(result_tables, conclusion, primary_section))
