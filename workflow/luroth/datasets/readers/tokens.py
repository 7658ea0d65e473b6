"""Classify and normalise the text of a table cell: a number, a missing value or a name."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from luroth.datasets.readers.number_formats import parse_number

# Among words, "NA", "None" and "-" are valid categories, and only these are missing values.
MISSING_TOKENS = {"", "?", "#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
_MISSING_AMONG_NUMBERS = re.compile(
    r"na|n/a|#n/a|<na>|n\.a\.|nan|null|none|\.{1,3}|[-\u2013\u2014\u2212]{1,3}", re.IGNORECASE
)


def is_number(cell: str) -> bool:
    return bool(parse_number(cell, ".") or parse_number(cell, ","))


def is_missing_number(cell: str) -> bool:
    """Return whether `cell` denotes a missing value in a numeric column, as "NA" or "-" do."""
    return cell in MISSING_TOKENS or bool(_MISSING_AMONG_NUMBERS.fullmatch(cell))


def parse_exact_number(cell: str, decimal: str = ".") -> Decimal | None:
    """Return a numeric label's exact value, since doubles cannot tell long codes apart."""
    text = cell.replace(decimal, ".").replace("\N{MINUS SIGN}", "-")
    is_decimal_literal = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text)
    return Decimal(text) if is_decimal_literal and (decimal == "." or "." not in cell) else None


def format_value(value: object) -> str:
    """Return a typed cell as text. The float 1.0 is "1", as a spreadsheet shows it."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None else str(value).strip()


def is_word(cell: str) -> bool:
    """Return whether `cell` is text other than a number, a missing value or a boolean."""
    return not (is_number(cell) or is_missing_number(cell) or cell.lower() in ("true", "false"))


def normalize_whitespace(name: str) -> str:
    """Collapse whitespace, remove zero-width characters, and apply Unicode NFC."""
    return unicodedata.normalize("NFC", " ".join(re.sub("[\0\u200b\ufeff]", "", name).split()))


def casefold_name(name: str) -> str:
    return unicodedata.normalize("NFKC", normalize_whitespace(name)).casefold()


def format_list(items: Sequence[object], max_count: int = 20) -> str:
    suffix = f" and {len(items) - max_count:,} more" if len(items) > max_count else ""
    return ", ".join(map(repr, items[:max_count])) + suffix
