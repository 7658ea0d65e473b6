"""The parameters of the job that evaluates one level of an open question."""

from dataclasses import dataclass

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.splitters import HoldoutSplitter


@dataclass(frozen=True)
class LevelJobSpec:
    splitter: HoldoutSplitter
    seed_count: int
    samples_per_class: int
    search: GridSearch  # its grid has one epsilon
    # Named as the config keys under `questions.NAME`. Each question sets only some.
    fade: float = 0
    clutter_patches: int = 0
    shift: int = 0
    ratio: int = 1
    sweeps: int = 0
