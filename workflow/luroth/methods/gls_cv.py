"""GLSClassifierCV as a method: the model `gls-cv`, which the suite's tables name `gls`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods.gls_base import NeuronMethod
from luroth.neuron.grid import BLOG_B, BLOG_Q, expand_pairs


@dataclass(frozen=True)
class CrossValidatedGLS(NeuronMethod):
    """Selects its own parameters in `fit`, by cross-validation on the training rows."""

    title = "GLS, one parameter setting"
    inline_title = "GLS with one parameter setting"
    description = (
        "Firing times and the cosine to the class means. Leave-one-out selects one point of the "
        "(b, q) grid, and global or per-feature scaling."
    )
    has_internal_search = True

    # None is GLSClassifierCV's default axis.
    b: tuple[float, ...] | None = None
    q: tuple[float, ...] | None = None

    def apply_search(self, search: GridSearch) -> Self:
        """Also copy the grid's values of `b` (branch point) and `q` (initial value)."""
        grid = search.grid
        return replace(super().apply_search(search), b=tuple(grid.b), q=tuple(grid.q))

    def fit(self, training_data: TrainingData, params: Params) -> Any:
        """Select the neuron's `b` (branch point) and `q` (initial value), and fit with them."""
        from luroth.estimators.gls import GLSClassifier, GLSClassifierCV
        from luroth.neuron.steps import NeuronBatch

        b_axis, q_axis, neuron_params = self.b or BLOG_B, self.q or BLOG_Q, self.neuron_params
        if len(training_data.train.labels) > training_data.class_count:
            search = GLSClassifierCV(
                b=b_axis, q=q_axis, cv=training_data.list_inner_splits() or None, **neuron_params
            )
            return search.fit(*training_data.train)
        # Leave-one-out needs two rows per class. Use the non-silent (b, q) nearest to the default.
        classifier, (b, q) = GLSClassifier(**neuron_params), expand_pairs(b_axis, q_axis)
        distances = np.hypot(b - classifier.b, q - classifier.q)
        index = np.where(
            NeuronBatch.from_params(b, q, **neuron_params).is_silent, np.inf, distances
        ).argmin()
        return classifier.set_params(b=float(b[index]), q=float(q[index])).fit(*training_data.train)


METHOD = CrossValidatedGLS()
