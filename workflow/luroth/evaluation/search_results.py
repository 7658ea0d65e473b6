"""The scores of a grid search, and the candidates selected from them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from luroth.evaluation.method import Params
from luroth.utils.archive import NpzArchive, NpzRecord
from luroth.utils.arrays import Array, Floats, Ints

ALL_SEEDS = -1
SelectionRole = Literal["selected", "worst"]


@dataclass(frozen=True)
class CandidateArrays(NpzRecord):
    """Parameter settings as parallel arrays, with one element per candidate."""

    scaling: Array
    epsilon: Floats
    b: Floats
    q: Floats


@dataclass(frozen=True)
class ScoreGrid(CandidateArrays):
    """The scores of a grid search, or of one block of the grid."""

    seeds: Ints
    counts: Ints  # the training sizes, in samples per class
    scored: Ints  # (sizes,): the number of scored rows
    correct: Array  # (candidates, seeds, sizes): correct counts, or -1 for a silent neuron
    margin: Floats  # mean cosine margins, with the same shape; empty after selection

    @property
    def accuracy(self) -> Floats:
        return np.where(self.correct < 0, np.nan, self.correct / self.scored)


@dataclass(frozen=True)
class SelectedCandidates(CandidateArrays):
    role: Array
    seed: Ints  # ALL_SEEDS if the candidate applies to every seed
    searched_at: Ints  # the training size of the search
    score: Floats  # accuracy on the rows that the search scored
    tied: Ints  # the number of candidates with that score

    def get_params(self, role: SelectionRole, seed: int, samples_per_class: int) -> Params:
        """Look up a selected candidate. The "worst" candidate applies to every training size."""
        is_match = (self.role == role) & ((self.seed == seed) | (self.seed == ALL_SEEDS))
        (index,) = np.flatnonzero(
            is_match & ((self.searched_at == samples_per_class) | (role == "worst"))
        )
        return {
            name: getattr(self, name)[index].item() for name in ("b", "q", "epsilon", "scaling")
        }


def load_selected_candidates(path: Path) -> SelectedCandidates:
    return SelectedCandidates.from_arrays(NpzArchive(path), "choices/")


def load_score_grid(path: Path) -> ScoreGrid:
    return ScoreGrid.from_arrays(NpzArchive(path), "grid/")
