"""Remove the results that an earlier config produced and the current one does not."""

from pathlib import Path

from luroth.pipeline.output_directory import remove_stale_results
from luroth.utils.files import write_text


def run(output: Path, current_outputs: list[Path], patterns: list[str]) -> None:
    """Delete stale results that are not in `current_outputs`, and write that list to `output`.

    The first path component of each of `patterns` is a file or directory to prune.
    """
    results_directory = output.parents[1]
    pruned_paths = {results_directory / Path(pattern).parts[0] for pattern in patterns}
    remove_stale_results(
        results_directory,
        lambda file: file not in current_outputs and bool({file, file.parent} & pruned_paths),
    )
    write_text(output, "".join(f"{path}\n" for path in current_outputs))
