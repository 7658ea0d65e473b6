"""The `luroth` command. Subcommands import their modules lazily, so that --help is fast."""

import gc
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from luroth.cli.predict import predict
from luroth.cli.read_options import (
    DATA_PATH_TYPE,
    FILE_PATH_TYPE,
    cleaning_options,
    column_options,
    filter_specified_options,
    layout_options,
)
from luroth.utils.errors import LurothError


class _ErrorHandlingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click handles this by exiting silently.
        except (LurothError, OSError) as error:
            raise click.ClickException(str(error)) from None


class _WorkflowCommand(click.Command):
    """A command that passes the arguments after `--`, and no others, to Snakemake."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        separator_index = args.index("--") if "--" in args else len(args)
        if extra_arguments := super().parse_args(ctx, args[:separator_index]):
            ctx.fail(
                f"Unexpected '{extra_arguments[0]}': `luroth {self.name}` takes no file. "
                "Options and targets for Snakemake go after `--`."
            )
        ctx.params["snakemake_options"] = args[separator_index + 1 :]
        return []

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- SNAKEMAKE OPTIONS]"]

    def invoke(self, ctx: click.Context) -> Any:
        if sys.platform == "win32":
            raise LurothError(f"On Windows the workflow needs WSL: run `luroth {self.name}` there.")
        return super().invoke(ctx)


_out_option = click.option(
    "--out",
    "output_directory",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty directory, or one that this command created.",
)


@click.group(cls=_ErrorHandlingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="luroth")
def main() -> None:
    """Do chaotic GLS neurons learn from a handful of samples? Find out, on any data."""


@main.command(cls=_WorkflowCommand)
@_out_option
@click.option(
    "--study",
    "overlays",
    multiple=True,
    metavar="NAME",
    help="A shipped overlay: quick, full, suite-full or follow-ups.",
)
def reproduce(
    output_directory: Path, snakemake_options: list[str], overlays: tuple[str, ...]
) -> None:
    """Run the reproduction, and write DIR/results/report.html."""
    from luroth.cli import launch

    config_paths = [launch.find_overlay(name) for name in overlays]
    metadata = launch.validate_output_directory(output_directory, "reproduce")
    if launch.is_read_only_run(snakemake_options):
        launch.run_snakemake_read_only(
            launch.REPRODUCTION_SNAKEFILE, output_directory, config_paths, snakemake_options
        )
    launch.lock_output_directory(output_directory, "reproduce", metadata)
    launch.write_marker(output_directory, "reproduce")
    launch.execute_snakemake(
        launch.REPRODUCTION_SNAKEFILE, output_directory, config_paths, snakemake_options
    )


@main.command(cls=_WorkflowCommand)
@click.argument("files", metavar="FILE...", type=DATA_PATH_TYPE, nargs=-1, required=True)
@click.option(
    "--label",
    metavar="COLUMN",
    help="The label column, by name or position from 1; by default the last. For IDX images, "
    "the file of labels; for a directory of images, the depth of the class directories.",
)
@_out_option
@click.option(
    "--model", metavar="NAME", help="Save this model of the leaderboard, not the recommended one."
)
@click.option(
    "--show-errors",
    is_flag=True,
    help="Show a few misclassified images in the report, which then holds some of your data.",
)
@layout_options
@cleaning_options
def study(
    files: tuple[Path, ...],
    output_directory: Path,
    model: str | None,
    show_errors: bool,
    snakemake_options: list[str],
    **read_options: Any,
) -> None:
    """Find the best model for FILE, estimate its accuracy, and save it.

    FILE is a table, .npz, IDX, or a directory with a subdirectory of images for each class; - is
    standard input, which is saved as DIR/data.csv. This writes DIR/config.yaml, which you may edit,
    DIR/results/report.html and DIR/results/model.json. Several files share one report.
    """
    from luroth.pipeline.code_digest import compute_code_digest

    # Garbage collection over the libraries' objects would slow their imports, as in a job.
    gc.set_threshold(200_000)
    # Before the reader's import, so that a concurrent edit cannot give old code the new digest.
    reader_digest = compute_code_digest("luroth.datasets.readers.study")

    from luroth.cli import launch, study_config

    metadata = launch.validate_output_directory(output_directory, "study")
    is_read_only = launch.is_read_only_run(snakemake_options)
    # Snakemake rejects a bad config file before the workflow can register the cache's cleanup.
    launch.load_user_config(snakemake_options)
    with TemporaryDirectory(prefix="luroth-") as temporary_directory:
        pending_config = study_config.prepare_study_config(
            output_directory,
            metadata,
            files,
            filter_specified_options(read_options),
            model,
            Path(temporary_directory),
            show_errors,
        )
        if is_read_only:
            launch.run_snakemake_read_only(
                pending_config.snakefile,
                output_directory,
                [pending_config.write_preview(Path(temporary_directory))],
                snakemake_options,
            )
        launch.lock_output_directory(output_directory, "study", metadata)
        config_path = pending_config.save()
    pending_config.cache_datasets(reader_digest)
    launch.execute_snakemake(
        pending_config.snakefile, output_directory, [config_path], snakemake_options
    )


@main.command(cls=_WorkflowCommand)
@click.argument("classifiers", metavar="[MODULE:CLASS]...", nargs=-1)
@_out_option
@click.option(
    "--map",
    "maps",
    multiple=True,
    metavar="MODULE:FUNCTION",
    help="A map (z, b) -> z, to run as a single neuron. Repeatable.",
)
@click.option(
    "--part",
    "parts",
    multiple=True,
    type=click.Choice(["explore", "confirm", "replication"]),
    help="A part of the suite; by default all. Develop your method on explore, and keep the "
    "others for the final run. Repeatable.",
)
@click.option(
    "--scaling",
    type=click.Choice(["standard", "none"]),
    help="The scaling of a classifier's inputs. By default standard, as for the built-in "
    "baselines, but none for Luroth's estimators and their subclasses.",
)
@click.option(
    "--recompute",
    is_flag=True,
    help="Run the built-in methods too, instead of reading their reference scores.",
)
@click.option(
    "--data",
    "data_files",
    multiple=True,
    metavar="FILE",
    type=FILE_PATH_TYPE,
    help="A table of your own, read with the options below. Repeatable.",
)
@click.option(
    "--label",
    metavar="COLUMN",
    help="The label column, by name or position from 1; by default the last.",
)
@layout_options
@column_options
def benchmark(
    classifiers: tuple[str, ...],
    output_directory: Path,
    maps: tuple[str, ...],
    parts: tuple[str, ...],
    scaling: str | None,
    recompute: bool,
    data_files: tuple[Path, ...],
    snakemake_options: list[str],
    **read_options: Any,
) -> None:
    """Compare your classifier or map with the built-in methods, on the suite.

    MODULE:CLASS is a scikit-learn classifier, or a function that returns one, from an installed
    package or the current directory. This writes DIR/results/report.html and DIR/results/tables.
    """
    from luroth.cli import benchmark_config, launch

    arguments = benchmark_config.BenchmarkArguments(
        classifiers=classifiers,
        maps=maps,
        data_files=data_files,
        read_options=filter_specified_options(read_options),
        parts=parts,
        scaling=scaling,
        recompute=recompute,
    )
    is_read_only = launch.is_read_only_run(snakemake_options)
    arguments.validate_combination()
    metadata = launch.validate_output_directory(output_directory, "benchmark")
    benchmark_config.reject_edited_overlay(output_directory, metadata)
    overlay = benchmark_config.build_overlay(arguments, launch.load_user_config(snakemake_options))
    if is_read_only:
        with TemporaryDirectory(prefix="luroth-") as temporary_directory:
            preview_path = benchmark_config.save_overlay(Path(temporary_directory), overlay)
            launch.run_snakemake_read_only(
                launch.REPRODUCTION_SNAKEFILE, output_directory, [preview_path], snakemake_options
            )
    launch.lock_output_directory(output_directory, "benchmark", metadata)
    overlay_path = benchmark_config.save_overlay(output_directory, overlay)
    launch.execute_snakemake(
        launch.REPRODUCTION_SNAKEFILE, output_directory, [overlay_path], snakemake_options
    )


main.add_command(predict)
