"""Read and clean a study's dataset, and save it as .npz, unless `luroth study` has done so."""

from pathlib import Path

from luroth.leaderboard import dataset_cache
from luroth.leaderboard.config import StudyDatasetConfig


def run(output: Path, data: StudyDatasetConfig, sha256: dict[str, str], reader_digest: str) -> None:
    """`sha256` holds the files' checksums by role, and `reader_digest` the reader's code digest."""
    key = dataset_cache.compute_cache_key(data, sha256, reader_digest)
    if not dataset_cache.move_entry(key, output):
        # This import takes longer than the rest of a job that has a cache entry.
        from luroth.datasets.readers.study import read_study_dataset

        read_study_dataset(data.format, data.paths, data.read).save(output)
