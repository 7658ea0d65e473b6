"""Parse numbers as spreadsheets format them: 1,234.50, $5, (2.29), 2.29- and 5%."""

import math
import re
from typing import NamedTuple

_CURRENCY = "$¢£¥€₹₩₽₺₪"
_FORMATTED = re.compile(
    rf"(?P<sign>[-+]?)\s*(?P<prefix>[{_CURRENCY}]?)\s*(?P<inner_sign>-?)"
    rf"(?P<digits>[.,]?\d(?:[\d.,'\u2019\s]*\d)?[.,]?)(?P<exponent>[eE][-+]?\d+)?"
    rf"\s*(?P<suffix>[%{_CURRENCY}]?)(?P<trailing_sign>-?)"
)
# Groups of three digits, or the Indian system's groups of two before the last.
_GROUPED = re.compile(r"[1-9]\d{0,2}(\D)(?:\d{3}\1)*\d{3}|[1-9]\d?,(?:\d\d,)+\d{3}")
# The last three characters are the full-width forms.
_ASCII_MARKS = str.maketrans("\N{MINUS SIGN}\uff0d\uff0e\uff0c", "--.,")
_PARENTHESES = re.compile(rf"([{_CURRENCY}]?)\s*\((.+)\)")


class ParsedNumber(NamedTuple):
    value: float
    unit: str = ""  # "%" or a currency symbol
    is_grouped: bool = False


def parse_number(token: str, decimal: str) -> ParsedNumber | None:
    """Return None unless `token` is a finite number with this decimal mark. 5% is 0.05."""
    token = token.translate(_ASCII_MARKS)
    if negated := _PARENTHESES.fullmatch(token):
        token = f"-{negated[1]}{negated[2]}"
    if not (match := _FORMATTED.fullmatch(token)):
        return None
    integer, _, fraction = match["digits"].partition(decimal)
    is_grouped = bool(_GROUPED.fullmatch(integer))
    if is_grouped:
        integer = re.sub(r"\D", "", integer)
    sign = match["sign"] + match["inner_sign"] + match["trailing_sign"]
    unit = match["prefix"] + match["suffix"]
    if len(sign) > 1 or len(unit) > 1 or not (integer + fraction).isdecimal():
        return None
    if unit == "%" and match["exponent"]:
        return None
    exponent = "e-2" if unit == "%" else match["exponent"] or ""
    value = float(f"{sign}{integer}.{fraction}{exponent}")
    return ParsedNumber(value, unit, is_grouped) if math.isfinite(value) else None


def infer_decimal_mark(token: str) -> str | None:
    """Return the only decimal mark with which `token` is a number: "," for 1,5, None for 1,500."""
    if "." not in token and "," not in token:
        return None
    marks = [mark for mark in ".," if parse_number(token, mark)]
    return marks[0] if len(marks) == 1 else None
