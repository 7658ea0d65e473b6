"""`make bench ARGS="--chaosfex PATH --php-network PATH"`: print the timings as Markdown tables."""

from collections.abc import Callable, Iterator
from pathlib import Path

import click

from benchmarks import ensemble, estimators, interfaces, release, search, softmax
from benchmarks.references import load_reference
from benchmarks.timing import COMPARISON_HEADER

PARTS = ("search", "estimators", "ensemble", "softmax", "workflow", "study", "scale", "release")
# It takes over an hour, so it runs only if it is named.
PRESETS_PART = "presets"
_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, PRESETS_PART]))
@click.option("--chaosfex", type=_DIRECTORY, help="A checkout of ChaosFEX.")
@click.option("--php-network", type=_DIRECTORY, help="A checkout of the PHP network.")
@click.option("--cifar", type=click.Path(exists=True, path_type=Path), help="A CIFAR-10 archive.")
@click.option("--baseline", type=_DIRECTORY, help="A checkout of Luroth, for the part `release`.")
@click.option(
    "--overlay",
    "overlays",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A further config to time against --baseline.",
)
def main(
    parts: tuple[str, ...],
    chaosfex: Path | None,
    php_network: Path | None,
    cifar: Path | None,
    baseline: Path | None,
    overlays: tuple[Path, ...],
) -> None:
    """Run PARTS (default: all but presets). Without a checkout, compare with NumPy code."""
    if "release" in parts and not baseline:
        raise click.UsageError("The part `release` needs --baseline.")
    parts = parts or PARTS
    reference = load_reference(chaosfex)
    comparisons: dict[str, Callable[[], Iterator[str]]] = {
        "search": lambda: search.run_benchmarks(reference, cifar),
        "estimators": lambda: estimators.run_benchmarks(reference),
        "ensemble": ensemble.run_benchmarks,
        "softmax": lambda: softmax.run_benchmarks(php_network),
    }
    if comparisons.keys() & set(parts):
        print(COMPARISON_HEADER)
    for part in filter(comparisons.__contains__, parts):
        for row in comparisons[part]():
            print(row, flush=True)
    commands = {
        "workflow": interfaces.time_workflow,
        "study": interfaces.time_study,
        "scale": interfaces.time_scaling,
        PRESETS_PART: interfaces.time_presets,
    }
    for part, generate_rows in commands.items():
        if part in parts:
            print(f"\n{interfaces.HEADER}")
            for row in generate_rows():
                print(row, flush=True)
    if baseline and "release" in parts:
        print(f"\n{release.HEADER}")
        for row in release.compare_checkouts(baseline, overlays):
            print(row, flush=True)


main()
