"""Luroth's citation, for the methods paragraph of a report."""

from importlib.metadata import version

from luroth.reporting.charts.specs import TextSpec
from luroth.reporting.provenance import get_luroth_version

# As in CITATION.cff, which a wheel does not include.
CITATION_AUTHOR = "The Luroth developers"
CITATION_TITLE = "Luroth: do chaotic neurons reduce data hunger?"


def format_software_versions() -> str:
    return (
        f"Luroth {get_luroth_version()} ({CITATION_AUTHOR}), "
        f"using scikit-learn {version('scikit-learn')}"
    )


def build_citation(name: str) -> TextSpec:
    """Return the BibTeX entry, to be written as `name`.bib."""
    return TextSpec(
        name=name,
        title="Citation",
        caption="BibTeX.",
        suffix=".bib",
        text=f"@misc{{luroth,\n  author = {{{{{CITATION_AUTHOR}}}}},\n"
        f"  title = {{{CITATION_TITLE}}},\n"
        f"  note = {{Software, version {get_luroth_version()}}}\n}}",
    )
