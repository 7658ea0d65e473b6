"""The config section `benchmark`: the user's classifiers, maps and datasets."""

from pydantic import Field

from luroth.config.base import ConfigSection
from luroth.config.schema import PathSafeName, WorkflowConfig
from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.sources import DataFile
from luroth.experiments.benchmark.metadata import USER_PART
from luroth.experiments.benchmark.methods import SubjectClassifier
from luroth.experiments.suite.job_spec import SuiteDatasetFile
from luroth.utils.checksum import compute_checksum
from luroth.utils.errors import LurothError
from luroth.utils.paths import format_missing_path, resolve_path

# The suite samples rows independently, and treats every dataset's duplicates and outliers alike.
_UNSUPPORTED_READ_OPTIONS = {"group", "ordered", "independent", "repeats", "wild_cells"}


class UserDatasetConfig(ConfigSection):
    path: str
    read: StudyReadOptions = StudyReadOptions()

    def build_dataset_file(self, name: str) -> SuiteDatasetFile:
        """Return the `read` job's parameter. It has the checksum, so new content causes a rerun."""
        path, options = resolve_path(self.path), self.read.model_dump(exclude_defaults=True)
        if not path.is_file():
            raise LurothError(format_missing_path(f"benchmark.data.{name}.path", path))
        for option in sorted(options.keys() & _UNSUPPORTED_READ_OPTIONS):
            raise LurothError(
                f"benchmark.data.{name}.read.{option}={options[option]!r} does not apply to the "
                "suite's splits. Remove it, or use `luroth study`."
            )
        file = DataFile(str(path), compute_checksum(path), gunzip=False)
        return SuiteDatasetFile(name, USER_PART, file, options)


class BenchmarkConfig(ConfigSection):
    classifiers: dict[PathSafeName, SubjectClassifier] = Field(default_factory=dict)
    maps: dict[PathSafeName, str] = Field(default_factory=dict)
    data: dict[PathSafeName, UserDatasetConfig] = Field(default_factory=dict)
    recompute: bool = False


def get_benchmark_config(config: WorkflowConfig) -> BenchmarkConfig:
    return config.get_section("benchmark", BenchmarkConfig)
