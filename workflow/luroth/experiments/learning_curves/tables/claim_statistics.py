"""The statistics that claims are evaluated by. `statistic` in claims.yaml names a method.

A statistic for a claim of kind `result` returns one value per split. The others return an Estimate.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from luroth.evaluation.intervals import Estimate, compute_t_interval
from luroth.evaluation.scoring import ModelScores
from luroth.evaluation.search_results import ScoreGrid, load_score_grid
from luroth.experiments.learning_curves.tables.baseline_outcomes import format_baseline_outcomes
from luroth.experiments.learning_curves.tables.protocol_results import (
    ClaimEvidence,
    ProtocolResults,
)
from luroth.utils.archive import NpzArchive
from luroth.utils.arrays import Array, Floats


class MissingResultError(Exception):
    """The run lacks a result that a claim requires. The message names that result."""


@dataclass
class ClaimStatistics:
    evidence: ClaimEvidence
    dataset: str
    protocol: str
    note: str = ""  # set by a statistic, for the `note` column of claims.csv

    def get_split_accuracies(self, model: str, samples_per_class: int) -> Floats:
        """Return the accuracy on each split, including the additional splits if any were run."""
        point, resampling_path = (
            self._get_curve_point(model, samples_per_class),
            self._result.resampling_path,
        )
        return (
            NpzArchive(resampling_path).get(f"{model}/{samples_per_class}", point.accuracies)
            if resampling_path
            else point.accuracies
        )

    def compute_curve_maximum(self, model: str, max_samples_per_class: int) -> Floats:
        """Return each split's best accuracy over sample sizes 1 to `max_samples_per_class`."""
        curve = [
            self.get_split_accuracies(model, samples_per_class)
            for samples_per_class in range(1, max_samples_per_class + 1)
        ]
        seed_count = min(map(len, curve))
        return np.asarray(np.max([accuracies[:seed_count] for accuracies in curve], axis=0))

    def estimate_accuracy_gain(self, model: str, start: int, end: int) -> Estimate:
        """Estimate the accuracy at `end` samples per class minus that at `start`."""
        change = (
            self._get_curve_point(model, end).replicates
            - self._get_curve_point(model, start).replicates
        )
        return self._result.scores.bootstrap.estimate_mean(change)

    def compute_max_overlap(self, model: str, samples_per_class: int) -> Estimate:
        """Return the largest fraction, over seeds, of test rows that are also training rows."""
        seed_scores = self._get_curve_point(model, samples_per_class).seed_scores
        return Estimate(
            max(scores["test_rows_in_training"] / scores["test_rows"] for scores in seed_scores)
        )

    def estimate_min_difference(self, baselines: list[str], sample_sizes: list[int]) -> Estimate:
        """Estimate the smallest accuracy difference, GLS minus baseline, over all pairs."""
        differences = {}
        for baseline, samples_per_class in product(baselines, sample_sizes):
            difference = (
                self._get_curve_point("gls", samples_per_class).replicates
                - self._get_curve_point(baseline, samples_per_class).replicates
            )
            differences[baseline, samples_per_class] = self._result.scores.bootstrap.estimate_mean(
                difference
            )
        closest = min(differences, key=lambda key: differences[key].value)
        if len(differences) > 1:
            methods = self._result.methods
            outcomes = format_baseline_outcomes(
                {(methods[name].phrase, size): value for (name, size), value in differences.items()}
            )
            self.note = (
                f"The least favourable baseline: {methods[closest[0]].title}, at {closest[1]} per "
                f"class. {' '.join(outcomes)}"
            )
        # Intersection-union test: GLS must beat every baseline, so take each bound's minimum.
        bounds = np.min(
            [(difference.low, difference.high) for difference in differences.values()], axis=0
        )
        return Estimate(differences[closest].value, *bounds.tolist())

    def compute_search_maximum(self, samples_per_class: int) -> Floats:
        """Return each split's best accuracy over the parameter grid."""
        return np.asarray(np.nanmax(self._load_search_accuracies(samples_per_class)[1], axis=0))

    def compute_difference_from_best(self, samples_per_class: int, b: float, q: float) -> Floats:
        """Return each split's accuracy at (`b`, `q`) minus its best accuracy over the grid."""
        grid, scores = self._load_search_accuracies(samples_per_class)
        matching_indices = np.flatnonzero((grid.b == b) & (grid.q == q) & ~np.isnan(scores[:, 0]))
        if not len(matching_indices):
            raise MissingResultError(f"b = {b} and q = {q} in the grid")
        means = scores.mean(axis=1)
        best_index, rank = (
            np.nanargmax(means),
            np.count_nonzero(means > means[matching_indices[0]] + 1e-12) + 1,
        )
        self.note = (
            f"By its mean it ranks {rank:,} of {np.count_nonzero(~np.isnan(means)):,} cells, "
            f"{100 * (means[best_index] - means[matching_indices[0]]):.1f} points below b = "
            f"{grid.b[best_index]:g}, q = {grid.q[best_index]:g}."
        )
        return np.asarray(scores[matching_indices[0]] - np.nanmax(scores, axis=0))

    def estimate_worst_b_accuracy(self, samples_per_class: int) -> Estimate:
        """Estimate the accuracy of the best q, at the b for which that is lowest."""
        grid, scores = self._load_search_accuracies(samples_per_class)
        b_values = np.unique(grid.b)
        # A silent parameter setting counts as accuracy 0.
        best_scores = np.array([np.nan_to_num(scores[grid.b == b]).max(axis=0) for b in b_values])
        means = best_scores.mean(axis=1)
        self.note = (
            f"The least favourable b is {b_values[means.argmin()]:g}. With the median b the best q "
            f"gives {np.median(means):.1%}, and with the best b {means.max():.1%}."
        )
        return self._estimate_over_seeds(best_scores[means.argmin()])

    def estimate_max_adjacent_difference(self, samples_per_class: int, step: float) -> Estimate:
        """Estimate the largest accuracy change between values of q that are `step` apart."""
        grid, scores = self._load_search_accuracies(samples_per_class)
        is_adjacent = (np.diff(grid.b) == 0) & np.isclose(np.diff(grid.q), step)
        differences = np.abs(np.diff(scores, axis=0))[is_adjacent]
        differences = differences[~np.isnan(differences[:, 0])]
        if not len(differences):
            raise MissingResultError(f"values of q that are {step} apart")
        self.note = (
            f"The median step of q changes accuracy by {100 * np.median(differences):.1f} points."
        )
        return self._estimate_over_seeds(differences.max(axis=0))

    def get_published_value(self, value: float) -> Estimate:
        """Return `value` unchanged, for a claim that is checked against the source's own number."""
        self.note = "This needs no run."
        return Estimate(value)

    def get_min_class_size(self) -> Estimate:
        if self.dataset not in self.evidence.datasets:
            raise MissingResultError(f"the dataset {self.dataset}")
        sizes = self.evidence.datasets[self.dataset].class_sizes
        self.note = f"The classes have {' and '.join(map(str, sizes))} rows."
        return Estimate(min(sizes))

    def get_softmax_accuracies(self, step: int) -> Floats:
        """Return each seed's test accuracy after `step` training steps of the PHP network."""
        histories = self.evidence.softmax_traces
        if not histories or histories[0].accuracy.shape[1] < step:
            raise MissingResultError(f"{step:,} steps of the PHP network on mnist")
        accuracy = np.concatenate([block.accuracy for block in histories])[:, :step]
        self.note = f"The best of any step and seed is {accuracy.max():.1%}."
        return np.asarray(accuracy[:, -1])

    def _estimate_over_seeds(self, values: Array) -> Estimate:
        """Return a t interval, for a statistic whose test rows cannot be bootstrapped."""
        self.note = f"{self.note} The interval is over seeds only.".lstrip()
        return compute_t_interval(values)

    @property
    def _result(self) -> ProtocolResults:
        try:
            return self.evidence.results[self.dataset][self.protocol]
        except KeyError:
            raise MissingResultError(f"{self.dataset} under the {self.protocol} protocol") from None

    def _get_curve_point(self, model: str, samples_per_class: int) -> ModelScores:
        if (point := self._result.scores.model_scores.get((model, samples_per_class))) is None:
            raise MissingResultError(f"{model} at {samples_per_class} per class")
        return point

    def _load_search_accuracies(self, samples_per_class: int) -> tuple[ScoreGrid, Floats]:
        """Return the grid and accuracy by candidate and seed; NaN off the blog's settings.

        The blog uses epsilon 0.1 and global scaling.
        """
        grid, resampling_path = self._result.grid, self._result.resampling_path
        if resampling_path and samples_per_class in NpzArchive(resampling_path).get(
            "grid/counts", ()
        ):
            grid = load_score_grid(resampling_path)
        matches_blog = (
            (grid.epsilon == 0.1) & (grid.scaling == "global") & (grid.correct[:, 0, 0] >= 0)
        )
        if samples_per_class not in grid.counts or not matches_blog.any():
            raise MissingResultError(
                f"a search at {samples_per_class} per class, with epsilon 0.1 and global scaling"
            )
        size_index = grid.counts.tolist().index(samples_per_class)
        return grid, np.where(
            matches_blog[:, None], grid.correct[:, :, size_index] / grid.scored[size_index], np.nan
        )
