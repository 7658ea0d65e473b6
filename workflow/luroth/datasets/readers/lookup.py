"""Find a column, sheet or array by its name or position."""

import re
from collections.abc import Sequence

from luroth.datasets.readers.options import format_option
from luroth.datasets.readers.tokens import casefold_name, format_list, normalize_whitespace
from luroth.utils.errors import LurothError


def find_index(
    source_name: str, names: Sequence[str], reference: str | int, option_name: str
) -> int:
    """Return the index in `names` of `reference`: a name, or a position from 1 or from -1.

    `source_name` and `option_name` identify the input and the option in the error message.
    """
    if isinstance(reference, str):
        for normalize in (normalize_whitespace, casefold_name):
            matches = [
                index for index, name in enumerate(names) if normalize(name) == normalize(reference)
            ]
            if len(matches) == 1:
                return matches[0]
    if re.fullmatch(r"\s*-?\d+\s*", str(reference)) and 1 <= abs(int(reference)) <= len(names):
        return int(reference) - 1 if int(reference) > 0 else len(names) + int(reference)
    raise LurothError(
        f"{source_name}: {format_option(option_name, reference)} does not identify one of "
        f"{format_list(names)}. Give one of these names, or a position from 1 to {len(names)}."
    )
