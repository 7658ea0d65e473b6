"""Write tables as CSV files that are byte-identical on every machine."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from luroth.utils.files import write_atomically

Row = Mapping[str, Any]


def write_rows(
    path: Path,
    rows: Iterable[Row],
    columns: Sequence[str] = (),
    *,
    empty_header: Sequence[str] = (),
) -> None:
    """`columns` come first. Without rows, the header is `empty_header`, or else `columns`."""
    frame = pd.DataFrame(list(rows))
    if frame.empty:
        write_frames(path, [], empty_header=empty_header or columns)
    else:
        write_frames(path, [frame.reindex(columns=list(dict.fromkeys([*columns, *frame.columns])))])


def write_frames(
    path: Path, frames: Iterable[pd.DataFrame], *, empty_header: Sequence[str] = ()
) -> None:
    """Concatenate `frames`. Rounding to 12 digits hides floating-point differences in libraries."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        for index, frame in enumerate(frames):
            frame.to_csv(
                file, header=index == 0, index=False, float_format="%.12g", lineterminator="\n"
            )
        if not file.tell():
            if not empty_header:
                raise ValueError(f"{path.name} has no rows and no header. Pass `empty_header`.")
            file.write(",".join(empty_header) + "\n")
