"""Additional splits of a protocol, for the claims that report a single run."""

from dataclasses import dataclass

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.runs import MethodRunSpec
from luroth.evaluation.splitters import HoldoutSplitter


@dataclass(frozen=True)
class ResamplingSearchSpec:
    """The grid search to repeat on each split, if parameters are selected per seed."""

    splitter: HoldoutSplitter
    sample_sizes: list[int]
    grid_search: GridSearch


@dataclass(frozen=True)
class ResamplingSpec:
    protocol: str
    splitter: HoldoutSplitter
    split_count: int  # seeds start at 0, so the first splits are the learning curves'
    runs: list[MethodRunSpec]
    search: ResamplingSearchSpec | None
