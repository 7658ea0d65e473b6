"""Format a table as LaTeX."""

from luroth.reporting.charts.specs import TableSpec
from luroth.reporting.formatting import MINUS

MAX_NUMERIC_COLUMN_COUNT = 10  # per longtable, so that it fits the article class's text width
MAX_ROW_COUNT = 30  # per tabular, so that it fits the article class's text height
MAX_CELL_LENGTH = 40  # A tabular's column with a longer cell is wrapped.
TEXT_WIDTH_CHARACTERS = 70  # the article class's text width, at the normal font size
_SMALL_FONT_GROUP = "\\begingroup\\scriptsize\\setlength{\\tabcolsep}{2pt}\n"
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        character: f"{{{character}}}" for character in "[*"
    }  # at a row's start, \\ would take them as options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", MINUS: "$-$"}
    | dict.fromkeys(map(chr, range(32)), " ")
)


def format_latex_table(table: TableSpec) -> str:
    """Return booktabs source for `\\input`, without a float environment or a caption."""
    all_indices = list(range(len(table.columns)))
    if not table.is_multipage:
        source = "\\par\\noindent\n".join(
            _format_environment(
                table.model_copy(update={"rows": table.rows[start : start + MAX_ROW_COUNT]}),
                "tabular",
                all_indices,
            )
            for start in range(0, len(table.rows) or 1, MAX_ROW_COUNT)
        )
        return f"{_SMALL_FONT_GROUP}{source}\\endgroup\n" if _is_compact(table) else source
    text_indices = all_indices[: table.text_column_count]
    environments = (
        _format_environment(
            table, "longtable", text_indices + all_indices[start : start + MAX_NUMERIC_COLUMN_COUNT]
        )
        for start in all_indices[table.text_column_count :: MAX_NUMERIC_COLUMN_COUNT]
    )
    return (
        "% Requires \\usepackage{booktabs,longtable,graphicx}\n"
        f"{_SMALL_FONT_GROUP}{''.join(environments)}\\endgroup\n"
    )


def _is_compact(table: TableSpec) -> bool:
    """Return whether `table` needs a small font to fit the text width."""
    columns = zip(table.columns, *table.rows, strict=True)
    width = sum(2 + min(max(map(len, column)), MAX_CELL_LENGTH) for column in columns)
    return table.is_multipage or width > TEXT_WIDTH_CHARACTERS


def _format_environment(table: TableSpec, environment: str, column_indices: list[int]) -> str:
    header, *body = (
        [row[index].translate(_LATEX_ESCAPES) for index in column_indices]
        for row in (table.columns, *table.rows)
    )
    if table.has_rotated_headers:
        header[table.text_column_count :] = (
            rf"\rotatebox{{90}}{{{cell}}}" for cell in header[table.text_column_count :]
        )
    column_spec = ""
    for index in column_indices:
        cells = [row[index] for row in table.rows]
        if not table.is_multipage and any(len(cell) > MAX_CELL_LENGTH for cell in cells):
            column_spec += r"p{0.35\linewidth}"
        elif _is_compact(table) and any(len(cell) > 24 and " " in cell for cell in cells):
            column_spec += r"p{0.22\linewidth}" if table.is_multipage else r"p{0.27\linewidth}"
        else:
            column_spec += "l" if index < table.text_column_count else "r"
    header_line, *body_lines = (" & ".join(row) + r" \\" for row in (header, *body))
    lines = [rf"\begin{{{environment}}}{{{column_spec}}}", r"\toprule", header_line, r"\midrule"]
    if table.is_multipage:
        lines.append(r"\endhead")
    return "\n".join([*lines, *body_lines, r"\bottomrule", rf"\end{{{environment}}}", ""])
