"""The jobs of a study, and their resources, derived from its config."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from luroth.datasets.readers.images import compute_path_checksum, list_image_files
from luroth.leaderboard.config import BUILTIN_BATCH, StudyConfig, StudyMethodsConfig
from luroth.leaderboard.model_specs import ModelSpec
from luroth.utils.errors import LurothError
from luroth.utils.paths import format_missing_path

# Up to this size methods are batched, since starting a process takes longer than running one.
_MAX_BATCHED_FILE_BYTES = 500_000
# It takes almost as long as the other built-in methods together, so it gets the second core.
_SLOWEST_METHOD = "extra-trees"


@dataclass(frozen=True)
class StudyJobPlan:
    config: StudyConfig
    model_specs: dict[str, ModelSpec]
    file_sizes: dict[str, int]  # of each dataset's files, in bytes
    _checksums: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def from_config(cls, raw_config: Mapping[str, Any]) -> Self:
        config, sizes = StudyConfig.parse(raw_config), dict[str, int]()
        for name, dataset_config in config.data.items():
            for role, path in dataset_config.paths.items():
                if not path.exists():
                    raise LurothError(format_missing_path(f"data.{name}.files.{role}.path", path))
                files = list_image_files(path) if path.is_dir() else [path]
                sizes[name] = sizes.get(name, 0) + sum(file.stat().st_size for file in files)
        return cls(config, config.build_model_specs(config.cross_validation), sizes)

    def compute_checksums(self, dataset_name: str) -> dict[str, str]:
        if dataset_name not in self._checksums:
            paths = self.config.data[dataset_name].paths
            self._checksums[dataset_name] = {
                role: compute_path_checksum(path) for role, path in paths.items()
            }
        return self._checksums[dataset_name]

    def group_methods(self, dataset_name: str) -> dict[str, list[str]]:
        """Return the method names of each cross-validation job, keyed by its `batch` wildcard."""
        batches: dict[str, list[str]] = {}
        for name in self.model_specs:
            is_separate_job = self.file_sizes[dataset_name] > _MAX_BATCHED_FILE_BYTES or name in (
                *self.config.methods,
                _SLOWEST_METHOD,
            )
            batches.setdefault(name if is_separate_job else BUILTIN_BATCH, []).append(name)
        return batches

    def build_methods_config(self, dataset_name: str, batch: str) -> StudyMethodsConfig:
        """Return only the methods of `batch`, so that a change to another does not rerun it."""
        names = self.group_methods(dataset_name)[batch]
        return StudyMethodsConfig(
            methods={name: method for name, method in self.config.methods.items() if name in names}
        )

    def list_modules(self, names: list[str] | None) -> list[str]:
        """Return the modules that implement the models `names`, or all models for None."""
        return [
            module
            for name in names or self.model_specs
            for module in self.model_specs[name].method.modules
        ]

    def estimate_memory_mb(self, dataset_name: str) -> int:
        """Return a conservative estimate, for a cluster's scheduler."""
        return 1000 + 40 * self.file_sizes[dataset_name] // 2**20

    def estimate_runtime_minutes(self, dataset_name: str) -> int:
        """Return 10 minutes, plus one for every 2 MiB of the dataset's files."""
        return 10 + self.file_sizes[dataset_name] // 2**21
