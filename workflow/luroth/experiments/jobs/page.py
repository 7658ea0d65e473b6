"""Write the HTML report, provenance.json and the terminal summary."""

from pathlib import Path

from luroth.experiments.learning_curves.report import page
from luroth.reporting.provenance import ProvenanceInputs, build_provenance
from luroth.utils.files import write_text


def run(
    output: list[Path],
    tables: list[Path],
    figures: Path,
    root: str,
    provenance_inputs: ProvenanceInputs,
) -> None:
    report_path, provenance_path, summary_path = output
    provenance = build_provenance(
        provenance_inputs, [*tables, figures], Path(root), report_module=__name__
    )
    write_text(provenance_path, provenance.model_dump_json(indent=2) + "\n")
    page.run(
        tables=report_path.with_name("tables"),
        figures=figures.parent,
        provenance=provenance_path,
        page=report_path,
        summary=summary_path,
    )
