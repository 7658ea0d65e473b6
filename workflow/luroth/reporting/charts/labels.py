"""The fonts of the static figures, and the wrapping and measurement of their labels."""

import textwrap
from functools import cache
from itertools import pairwise
from pathlib import Path

from matplotlib.font_manager import FontEntry, findfont, fontManager, get_font

MAX_LINE_COUNT = 4  # A label with more lines is truncated.
LINE_INCHES = 0.135  # The height of a line of a label.
FONT_FAMILY = "DejaVu Sans"  # Bundled with Matplotlib, so output is the same on every machine.
# A PDF embeds a subset of each font, and subsetting the whole font costs as much as drawing the
# figure. So text uses the Latin subsets in fonts/, and FONT_FAMILY for other characters. They are
# the output of: pyftsubset FONT --unicodes=20-7e,a0-ff,2013-2026,2212 --legacy-kern
#   --drop-tables+=GSUB,GPOS,GDEF,MATH,FFTM --name-IDs='*' --notdef-outline
_LATIN_FONT_FAMILY = "DejaVu Sans Latin"
fontManager.ttflist += [
    FontEntry(
        fname=str(Path(__file__).with_name("fonts") / filename),
        name=_LATIN_FONT_FAMILY,
        weight=weight,
        size="scalable",
    )
    for filename, weight in {"DejaVuSans.ttf": 400, "DejaVuSans-Bold.ttf": 700}.items()
]
FONT_FAMILIES = [_LATIN_FONT_FAMILY, FONT_FAMILY]


def format_label(text: str, fallback: str, line_length: int) -> str:
    """Wrap `text` at `line_length`. Use `fallback` if the font lacks one of its characters."""
    if not (text.isprintable() and all(map(_has_glyph, text))):
        text = fallback
    return textwrap.fill(text, line_length, max_lines=MAX_LINE_COUNT, placeholder="…")


def format_names(names: list[str], line_length: int) -> list[str]:
    return [
        format_label(name, f"number {number}", line_length) for number, name in enumerate(names, 1)
    ]


def compute_row_height(labels: list[str]) -> float:
    """Return the spacing in inches at which no two consecutive `labels` overlap."""
    line_counts = [label.count("\n") + 1 for label in labels]
    return 0.04 + LINE_INCHES * max(map(sum, pairwise([0, *line_counts, 0])), default=0) / 2


def estimate_width(labels: list[str]) -> float:
    """Return the approximate width in inches of the longest line of `labels`."""
    return 0.07 * max(len(line) for label in labels for line in label.split("\n"))


@cache
def _has_glyph(character: str) -> bool:
    paths = (findfont(f"{FONT_FAMILY}:weight={weight}") for weight in ("normal", "bold"))
    return all(get_font(path).get_char_index(ord(character)) for path in paths)
