"""The parameters of the benchmark's scoring jobs."""

from dataclasses import dataclass

from luroth.experiments.suite.job_spec import ScoringJobSpec


@dataclass(frozen=True)
class BlockJobSpec:
    scoring: ScoringJobSpec
    dataset_names: list[str]  # those of the job's input to score
