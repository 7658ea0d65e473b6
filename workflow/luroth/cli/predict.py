"""The `predict` subcommand."""

from pathlib import Path
from typing import Any

import click

from luroth.cli.read_options import (
    DATA_PATH_TYPE,
    FILE_PATH_TYPE,
    filter_specified_options,
    layout_options,
)


@click.command()
@click.argument("model", type=FILE_PATH_TYPE)
@click.argument("file", type=DATA_PATH_TYPE)
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option(
    "--class-prior",
    type=click.Choice(["training", "uniform"]),
    default="training",
    help="The class frequencies that --proba assumes: by default, those of the training rows.",
)
@click.option(
    "--id",
    "id_column",
    metavar="COLUMN",
    help="Copy this column to the output. For images, it is `file`.",
)
@click.option(
    "--label", metavar="COLUMN", help="In a file with no header, the label column, to skip."
)
@layout_options
def predict(
    model: Path,
    file: Path,
    proba: bool,
    class_prior: str,
    id_column: str | None,
    **read_options: Any,
) -> None:
    """Print, as CSV, the class of each row of FILE. Columns are matched by name.

    FILE may be a directory of images. If it is -, a table is read from standard input.
    """
    from luroth.cli.predictions import print_predictions

    print_predictions(
        model,
        file,
        filter_specified_options(read_options),
        class_prior if proba else None,
        id_column,
    )
