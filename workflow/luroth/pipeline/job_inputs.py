"""Look up a job's input files by the wildcard values in their paths."""

from pathlib import Path
from typing import Any

import numpy as np

from luroth.utils.archive import NpzArchive


class JobInputs:
    def __init__(self, paths: list[Path]) -> None:
        self._paths = {f"/{path.with_suffix('').as_posix()}/": path for path in paths}

    def find_paths(self, *parts: object) -> list[Path]:
        """Return the inputs under results/work/`parts`, or at that path with any suffix."""
        subpath = "/".join(["/results/work", *map(str, parts), ""])
        return [path for key, path in self._paths.items() if subpath in key]

    def find_single_path(self, *parts: object) -> Path:
        (path,) = self.find_paths(*parts)
        return path

    def find_evaluation_paths(self, *parts: object) -> list[Path]:
        return [path for path in self.find_paths(*parts) if path.name.startswith("seeds-")]

    def read_class_count(self, dataset: str) -> int:
        return len(NpzArchive(self.find_single_path(dataset, "dataset"))["classes"])


def describe_dataset(path: Path) -> dict[str, Any]:
    """Return the fields of DatasetMetadata that are derived from the dataset at `path`."""
    archive = NpzArchive(path)
    fields = {
        name: archive[name].tolist() for name in ("classes", "columns", "notes", "image_shape")
    }
    labels = archive["labels"]
    first_image = archive["values"][0] if fields["image_shape"] else np.empty(0)
    return fields | {
        "rows": len(labels),
        "features": len(fields["columns"]) or int(np.prod(fields["image_shape"])),
        "class_sizes": np.bincount(labels, minlength=len(fields["classes"])).tolist(),
        "official_test_rows": len(labels) - int(archive["test_start"]),
        "example": first_image.tolist() if first_image.dtype == np.uint8 else [],
    }
