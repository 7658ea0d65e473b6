"""Pass the datasets that `luroth study` has validated to the `read` jobs, so each is read once.

An entry's key is a hash of all that determines the dataset, so a stale entry is never found. The
job moves its entry to its output, and the workflow deletes any unused entry when it exits.
"""

import filecmp
import hashlib
import json
import shutil
from pathlib import Path

from luroth.datasets.dataset import Dataset
from luroth.leaderboard.config import StudyDatasetConfig

# Both are relative to the output directory, which a cluster job shares.
CACHE_DIRECTORY = Path(".snakemake/luroth/datasets")
SAMPLES_PATTERN = "results/work/{data}/samples.npz"


def compute_cache_key(
    config: StudyDatasetConfig, checksums: dict[str, str], reader_digest: str
) -> str:
    """Hash the dataset's `config`, its files' `checksums` by role, and the reader's code digest."""
    content = json.dumps([config.model_dump(mode="json"), checksums, reader_digest], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()


def store_dataset(output_directory: Path, name: str, key: str, dataset: Dataset) -> None:
    """Save `dataset` under `key`, unless the `read` job of `name` already has that output."""
    entry_path = output_directory / CACHE_DIRECTORY / key
    samples_path = output_directory / SAMPLES_PATTERN.format(data=name)
    dataset.save(entry_path)
    if samples_path.is_file() and filecmp.cmp(entry_path, samples_path, shallow=False):
        entry_path.unlink()


def move_entry(key: str, output_path: Path) -> bool:
    """Move the working directory's entry `key` to `output_path`, and return whether it did."""
    try:
        (CACHE_DIRECTORY / key).replace(output_path)
    except OSError:  # there is no such entry, or `output_path` is on another file system
        return False
    # Snakemake requires an output to be newer than the job's input.
    output_path.touch()
    return True


def clear_cache(output_directory: Path) -> None:
    shutil.rmtree(output_directory / CACHE_DIRECTORY, ignore_errors=True)
