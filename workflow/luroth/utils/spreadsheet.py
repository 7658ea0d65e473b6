"""Prevent formula injection in CSV output."""


def escape_csv_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    is_number = text[1:].replace(".", "", 1).isdigit() and text[0] in "+-"
    is_formula = len(text) > 1 and text.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{text}" if is_formula and not is_number else text
