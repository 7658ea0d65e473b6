"""The largest inputs that the readers accept."""

from pathlib import Path

from luroth.utils.errors import LurothError

INPUT_LIMITS = {
    "rows": 5_000_000,
    "columns": 200_000,
    "classes": 1_000,
    "bytes once unpacked": 2 * 1024**3,
}


def check_limit(path: Path | str, quantity: str, count: int) -> None:
    if count > INPUT_LIMITS[quantity]:
        raise LurothError(
            f"{path} is past the limit of {INPUT_LIMITS[quantity]:,} {quantity}: it has {count:,} "
            "or more. Use a part of the data."
        )
