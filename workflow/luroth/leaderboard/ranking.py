"""Select the model to recommend, and correct its score for selection bias."""

from collections.abc import Mapping

import numpy as np

from luroth._kernels.constants import TIE_TOLERANCE
from luroth.datasets.dataset import Dataset
from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.model_specs import ComplexityLevel, ModelSpec
from luroth.leaderboard.scores import BootstrapScores
from luroth.neuron.cosine import find_argmax
from luroth.utils.arrays import Bools, Floats, Ints


class ModelRanking:
    def __init__(
        self,
        dataset: Dataset,
        model_specs: Mapping[str, ModelSpec],
        predictions: Mapping[str, Ints],
    ) -> None:
        self.scores = scores = BootstrapScores(
            dataset, {name: predictions[name] for name in model_specs}
        )
        self._complexity_levels = np.array([spec.complexity for spec in model_specs.values()])
        self._margins_of_error = scores.compute_margins_of_error()
        self.best = scores.names[find_argmax(scores.means)]
        self.tied_models = [
            name
            for name, is_tied in zip(model_specs, self._find_ties(scores.means), strict=True)
            if is_tied
        ]
        self.recommended = scores.names[self._select_model(scores.means)]

    def estimate_corrected_score(self, name: str) -> Estimate:
        """Return the score of `name`, corrected for selection bias if it is the recommended model.

        This is bootstrap bias-corrected cross-validation (Tsamardinos, Greasidou and Borboudakis,
        2018): each resample selects a model by the same rule, and scores it on the out-of-bag rows.
        The variance of those scores sets the interval.
        """
        scores = self.scores
        if name != self.recommended:
            return scores.estimate_score(name)
        return scores.estimate_bias_corrected_score(
            name, [self._select_model(resample_scores) for resample_scores in scores.in_bag_scores]
        )

    def _find_ties(self, means: Floats) -> Bools:
        """Return a mask of the models that are tied with the best.

        A model within the margin of error of the best is tied, and so is any that scores at least
        as high as it. Margins differ by pair, so the first rule alone would not be monotonic.
        """
        best_index = find_argmax(means)
        is_within_margin = (
            means[best_index] - means <= self._margins_of_error[best_index] + TIE_TOLERANCE
        )
        return np.asarray(means >= means[is_within_margin].min() - TIE_TOLERANCE)

    def _select_model(self, means: Floats) -> int:
        """Return the index of the model to recommend, never an instance-based or user-defined one.

        It is the highest-scoring of the simplest models that tie with the best. If no eligible
        model ties, it is the highest-scoring eligible one.
        """
        is_eligible = self._complexity_levels < ComplexityLevel.INSTANCE_BASED
        if (is_tied := is_eligible & self._find_ties(means)).any():
            is_eligible = is_tied & (
                self._complexity_levels == self._complexity_levels[is_tied].min()
            )
        return int(find_argmax(np.where(is_eligible, means, -1)))
