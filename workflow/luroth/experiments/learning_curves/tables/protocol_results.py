"""A run's results, gathered from the jobs' files for the tables and the claims."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from luroth.evaluation.results import TrainingHistory, load_evaluation_results
from luroth.evaluation.scoring import ScoredResults
from luroth.evaluation.search_results import (
    ScoreGrid,
    SelectedCandidates,
    load_score_grid,
    load_selected_candidates,
)
from luroth.experiments.metadata import DatasetMetadata, MethodMetadata, ProtocolMetadata


@dataclass(frozen=True)
class ProtocolResults:
    """One dataset under one protocol."""

    dataset: str
    protocol: str
    metadata: ProtocolMetadata
    methods: dict[str, MethodMetadata]
    class_count: int
    selection_path: Path
    evaluation_paths: list[Path]
    resampling_path: Path | None = None  # additional splits, for claims about a single run

    @property
    def key_columns(self) -> dict[str, str]:
        return {"dataset": self.dataset, "protocol": self.protocol}

    @property
    def grid(self) -> ScoreGrid:
        """Read on each use, since the grids of a full study are large."""
        return load_score_grid(self.selection_path)

    @property
    def selected_candidates(self) -> SelectedCandidates:
        return load_selected_candidates(self.selection_path)

    @cached_property
    def scores(self) -> ScoredResults:
        results = (
            result
            for path in self.evaluation_paths
            for result in load_evaluation_results(path)
            if result.samples_per_class in self.metadata.counts
        )
        return ScoredResults(results, self.class_count, self.dataset, self.protocol)


@dataclass(frozen=True)
class ClaimEvidence:
    results: dict[str, dict[str, ProtocolResults]]  # by dataset and protocol
    datasets: dict[str, DatasetMetadata]
    softmax_traces: list[TrainingHistory]
