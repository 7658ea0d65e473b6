"""Synthetic evidence for evaluating claims."""

from types import SimpleNamespace

import numpy as np

from luroth.evaluation.results import EvaluationResult
from luroth.evaluation.scoring import ScoredResults
from luroth.experiments.base import describe_method
from luroth.experiments.learning_curves.tables.claim_specs import load_claims
from luroth.experiments.learning_curves.tables.protocol_results import ClaimEvidence
from luroth.methods import discover_methods

CLAIMS = {claim.id: claim for claim in load_claims()}
DATASETS = ("mnist", "iris", "pima", "cifar10")


def make_evidence(scores=None, grid=None):
    """Return the results that claims are tested on, with `scores` and `grid` for each dataset."""
    methods = {name: describe_method(method) for name, method in discover_methods().items()}
    result = SimpleNamespace(scores=scores, grid=grid, resampling_path=None, methods=methods)
    return ClaimEvidence({name: {"blog": result} for name in DATASETS}, {}, [])


def make_curve_evidence(accuracy, overlap=0):
    """Return synthetic results of three seeds, which score `accuracy(model, sample_size, seed)`.

    `overlap` is the number of test rows that are also training rows.
    """
    rows = np.arange(4000)
    baselines = [*CLAIMS["mnist-beats-ml"].arguments["baselines"], "svm-2019", "neural-network"]
    sample_sizes = dict.fromkeys(("gls", "gls-blog"), (5, 10, 20, 21, 50, 1, 3, 7, 200))
    sample_sizes |= dict.fromkeys(baselines, (1, 3, 5, 7, 200))
    results = (
        EvaluationResult(
            model,
            seed,
            sample_size,
            {},
            overlap,
            rows,
            rows % 2,
            (rows + (rows >= correct_count)) % 2,
        )
        for model in sample_sizes
        for sample_size in sample_sizes[model]
        for seed in range(3)
        for correct_count in [4000 * accuracy(model, sample_size, seed)]
    )
    return make_evidence(ScoredResults(results, 2, "made up"))
