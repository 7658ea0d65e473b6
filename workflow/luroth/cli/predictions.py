"""Apply a saved model to a file."""

import csv
import io
import sys
from pathlib import Path
from typing import Any

from luroth.datasets.readers.options import ReadOptions
from luroth.neuron.cosine import find_argmax
from luroth.persistence.ranges import check_ranges
from luroth.persistence.rows import read_rows
from luroth.persistence.schema import load_model_file
from luroth.utils.errors import LurothError
from luroth.utils.spreadsheet import escape_csv_formula


def print_predictions(
    model_path: Path,
    data_path: Path,
    options: dict[str, Any],
    class_prior: str | None,
    id_column: str | None,
) -> None:
    """Print predictions as CSV, with probabilities unless `class_prior` is None."""
    model = load_model_file(model_path)
    rows = read_rows(model.inputs, data_path, ReadOptions.parse_options(options), id_column)
    try:
        scores = model.compute_scores(rows.values)
        probabilities = model.convert_to_probabilities(scores, class_prior) if class_prior else None
    except LurothError as error:
        raise LurothError(f"{model_path}: {error}") from None
    for note in (*rows.notes, *check_ranges(model.inputs, rows.values, sum(model.class_sizes))):
        print(note, file=sys.stderr)
    class_names = list(map(_format_csv_cell, model.classes))
    columns = [["prediction", *(class_names[label] for label in find_argmax(scores).tolist())]]
    if id_column is not None and rows.ids is not None:
        columns.insert(0, list(map(_format_csv_cell, [id_column, *rows.ids])))
    if probabilities is not None:
        for name, column in zip(model.classes, probabilities.T.tolist(), strict=True):
            columns.append(
                [
                    _format_csv_cell(f"probability_{name}"),
                    *(f"{probability:.6f}" for probability in column),
                ]
            )
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(zip(*columns, strict=True))
    # Write UTF-8 bytes, since the console's encoding may lack a label's characters.
    sys.stdout.buffer.write(text.getvalue().encode())
    sys.stdout.buffer.flush()


def _format_csv_cell(text: str) -> str:
    return escape_csv_formula(" ".join(text.splitlines()))
