"""Claim verdicts on synthetic results, and the runs that the claims depend on."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from luroth.datasets.dataset import Dataset
from luroth.evaluation.intervals import Estimate
from luroth.evaluation.results import TrainingHistory
from luroth.evaluation.search_results import ScoreGrid
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.experiments.learning_curves.evaluation_spec import list_evaluation_specs
from luroth.experiments.learning_curves.resampling import build_resampling_spec
from luroth.experiments.learning_curves.tables.claim_specs import load_claims
from luroth.experiments.learning_curves.tables.claims import (
    compute_verdict,
    evaluate_claim,
    evaluate_claims,
)
from luroth.experiments.learning_curves.tables.protocol_results import ClaimEvidence
from luroth.utils.errors import LurothError
from tests.helpers.claims import CLAIMS, make_curve_evidence, make_evidence
from tests.helpers.projects import MINIMAL_CONFIG, Project, merge_configs
from tests.helpers.splits import load_config

REPRODUCED, NOT_REPRODUCED, INCONCLUSIVE = "reproduced", "not reproduced", "inconclusive"
NOT_TYPICAL = "reached but not typical"


@pytest.mark.parametrize(
    ("rule", "low", "high", "expected"),
    [
        ("above", 0.51, 0.6, REPRODUCED),
        ("above", 0.49, 0.6, INCONCLUSIVE),
        ("above", 0.4, 0.49, NOT_REPRODUCED),
        ("below", 0.4, 0.49, REPRODUCED),
        ("below", 0.4, 0.51, INCONCLUSIVE),
        ("below", 0.51, 0.6, NOT_REPRODUCED),
        ("about", 0.485, 0.515, REPRODUCED),
        ("about", 0.47, 0.5, INCONCLUSIVE),
        ("about", 0.4, 0.6, INCONCLUSIVE),
        ("about", 0.525, 0.6, NOT_REPRODUCED),
        ("about", 0.4, 0.475, NOT_REPRODUCED),
        ("about-or-above", 0.485, 0.9, REPRODUCED),
        ("about-or-above", 0.4, 0.475, NOT_REPRODUCED),
        ("about-or-below", 0.1, 0.515, REPRODUCED),
        ("about-or-below", 0.525, 0.6, NOT_REPRODUCED),
        ("above", math.nan, math.nan, INCONCLUSIVE),
    ],
)
def test_verdict_rules(rule, low, high, expected):
    """The confidence interval (`low`, `high`) is tested against a claimed value of 0.5."""
    assert compute_verdict(rule, 0.5, Estimate((low + high) / 2, low, high)) == expected


def make_split_evidence(accuracies):
    """Return stub results in which each GLS model has the per-split `accuracies` at every size."""
    point = SimpleNamespace(accuracies=np.array(accuracies))
    models = ("gls", "gls-blog", "gls-worst")
    points = {(model, size): point for model in models for size in range(1, 26)}
    return make_evidence(SimpleNamespace(model_scores=points))


def compute_verdicts(evidence, *ids):
    """Return the verdict of each claim in `ids`, given the results in `evidence`."""
    return [evaluate_claim(CLAIMS[id], evidence).row["verdict"] for id in ids]


@pytest.mark.parametrize(
    ("reaching_count", "split_count", "expected"),
    [
        (151, 300, REPRODUCED),
        (150, 300, NOT_TYPICAL),
        (25, 300, NOT_TYPICAL),
        (8, 300, INCONCLUSIVE),
        (1, 300, NOT_REPRODUCED),
        (0, 150, NOT_REPRODUCED),
        (0, 30, INCONCLUSIVE),
        (1, 1, INCONCLUSIVE),
    ],
)
def test_result_verdict_uses_split_fraction(reaching_count, split_count, expected):
    """`reaching_count` of `split_count` splits reach the claimed accuracy."""
    row, split_rows = evaluate_claim(
        CLAIMS["pima-good-cell"],
        make_split_evidence([0.75] * reaching_count + [0.7] * (split_count - reaching_count)),
    )
    assert (row["verdict"], row["draws"], row["share_reaching"]) == (
        expected,
        split_count,
        reaching_count / split_count,
    )
    assert sum(split["meets_rule"] for split in split_rows) == reaching_count


def test_paper_and_blog_verdicts():
    ids = ("mnist-70-above-5", "mnist-80-at-20", "mnist-75-at-20", "mnist-peak-78", "mnist-bad-q")
    assert compute_verdicts(make_split_evidence([0.79] * 20 + [0.6] * 130), *ids) == [
        NOT_TYPICAL
    ] * 4 + [NOT_REPRODUCED]
    assert compute_verdicts(make_split_evidence([0.79] * 130 + [0.6] * 20), *ids) == [
        REPRODUCED
    ] * 4 + [NOT_REPRODUCED]
    assert compute_verdicts(make_split_evidence([0.21] * 150), *ids) == [NOT_REPRODUCED] * 4 + [
        REPRODUCED
    ]
    near_miss_row = evaluate_claim(CLAIMS["mnist-80-at-20"], make_split_evidence([0.79] * 10)).row
    assert (near_miss_row["share_reaching"], near_miss_row["share_meeting"]) == (0, 1)
    assert compute_verdicts(
        make_split_evidence([0.9] * 150), "mnist-80-at-20", "mnist-75-at-20"
    ) == [NOT_REPRODUCED, REPRODUCED]


@pytest.mark.parametrize("seed_count", [2, 10, 30])
def test_cifar_split_count_ignores_seeds(seed_count):
    """The configured splits can refute the claim, whatever `seeds` says."""
    config = load_config({"seeds": {"search": seed_count, "curves": seed_count}})
    resampling_spec = build_resampling_spec(*list_evaluation_specs(config, "cifar10", ["blog"]))
    (run,) = resampling_spec.runs
    assert run.schedule == {seed: list(range(1, 26)) for seed in range(150)}
    evidence = make_split_evidence([0.26] * resampling_spec.split_count)
    assert compute_verdicts(evidence, "cifar-peak-30") == [NOT_REPRODUCED]


def test_curve_claims():
    ids = ("mnist-plateau", "mnist-overlap")
    assert compute_verdicts(make_curve_evidence(lambda *_: 0.8), *ids) == [REPRODUCED] * 2
    assert (
        compute_verdicts(
            make_curve_evidence(lambda _, size, seed: 0.5 + size / 500, overlap=200), *ids
        )
        == [NOT_REPRODUCED] * 2
    )


def test_baseline_claims():
    ids = ("mnist-beats-ml", "mnist-matches-dl", "mnist-dl-overtakes", "iris-declines")
    ids += ("iris-comparable-ml",)
    ahead = make_curve_evidence(
        lambda model, size, seed: 0.9 - size / 400 if "gls" in model else 0.6
    )
    assert compute_verdicts(ahead, *ids) == [REPRODUCED] * 5
    behind = make_curve_evidence(
        lambda model, size, seed: 0.5 + size / 500 if "gls" in model else 0.7
    )
    assert compute_verdicts(behind, *ids) == [NOT_REPRODUCED] * 5
    behind_one = make_curve_evidence(
        lambda model, size, _: {"gls": 0.7, "svm": 0.1 + size / 10}.get(model, 0.6)
    )
    row = evaluate_claim(CLAIMS["mnist-beats-ml"], behind_one).row
    assert (row["verdict"], row["measured"]) == (NOT_REPRODUCED, pytest.approx(-0.1))
    assert "SVM, at 7" in row["note"]


def test_main_claim_verdict_per_svm():
    evidence = make_curve_evidence(
        lambda model, size, _: {"gls": 0.6, "svm": 0.1 + size / 10}.get(model, 0.5)
    )
    ids = ("mnist-beats-ml", "mnist-beats-ml-2019")
    assert compute_verdicts(evidence, *ids) == [NOT_REPRODUCED, REPRODUCED]
    note = evaluate_claim(CLAIMS["mnist-beats-ml"], evidence).row["note"]
    assert note.endswith(
        "at 1, 3, 5 and 7 per class; SVM at 1 and 3 per class. "
        "GLS loses to SVM at 7 per class. "
        "GLS is not clearly different from SVM at 5 per class."
    )


def test_svm_2019_runs_only_on_mnist_blog():
    config = load_config({})
    actual = [
        (name, spec.protocol.name, run.schedule[9])
        for name in config.run
        for spec in list_evaluation_specs(config, name)
        for method in {job.wildcards["method"] for job in spec.list_evaluation_jobs()}
        for run in spec.list_method_runs(method)
        if run.name == "svm-2019"
    ]
    assert actual == [("mnist", "blog", [1, 3, 5, 7])]


def test_unknown_extra_baseline():
    with pytest.raises(LurothError, match=r"mnist\.blog\.extra_baselines.*svm-2091"):
        load_config({"datasets": {"mnist": {"blog": {"extra_baselines": ["svm-2091"]}}}})


@pytest.mark.parametrize(
    ("correct", "expected"),
    [
        ([-1, 985, 500, 750], [REPRODUCED, REPRODUCED, REPRODUCED, REPRODUCED]),
        ([-1, 700, 800, 600], [NOT_REPRODUCED, NOT_REPRODUCED, NOT_REPRODUCED, NOT_REPRODUCED]),
        ([-1, 985, 500, -1], [REPRODUCED, REPRODUCED, REPRODUCED, NOT_REPRODUCED]),
    ],
)
def test_search_claims(correct, expected):
    """`correct` has four candidates' correct counts out of 1,000; -1 marks a silent neuron."""
    b, q = np.array([0.55, 0.55, 0.55, 0.6]), np.array([0.49, 0.5, 0.51, 0.5])
    scores = np.broadcast_to(np.array(correct)[:, None, None], (4, 150, 2))
    sizes = np.arange(150), np.array([5, 21]), np.array([1000, 1000])
    grid = ScoreGrid(np.full(4, "global"), np.full(4, 0.1), b, q, *sizes, scores, np.empty(0))
    ids = ("iris-peak-98", "iris-best-cell", "mnist-q-sensitive", "mnist-some-q-works")
    assert compute_verdicts(make_evidence(grid=grid), *ids) == expected


@pytest.mark.parametrize(
    ("final_accuracy", "class_size", "expected"),
    [(0.91, 267, REPRODUCED), (0.85, 268, NOT_REPRODUCED)],
)
def test_softmax_claim_uses_last_step(final_accuracy, class_size, expected):
    accuracy = np.full((150, 1000), 0.92)
    accuracy[:, -1] = final_accuracy
    pima = SimpleNamespace(title="Pima", class_sizes=[500, class_size])
    evidence = ClaimEvidence(
        {}, {"pima": pima}, [TrainingHistory(np.arange(150), accuracy, accuracy)]
    )
    assert compute_verdicts(evidence, "softmax-92", "pima-class-sizes") == [expected] * 2


def test_claims_without_results():
    rows = {row["id"]: row for row, _ in evaluate_claims(ClaimEvidence({}, {}, []))}
    assert rows.pop("cifar-below-chance")["verdict"] == NOT_REPRODUCED
    assert {row["verdict"] for row in rows.values()} == {"not run"}


def test_claimed_values_match_claim_text():
    for claim in load_claims():
        assert math.isnan(claim.claimed) == (claim.boundary is not None), claim.id
        claimed_text = (
            f"{100 * claim.claimed:g}%" if claim.unit == "fraction" else f"{claim.claimed:g}"
        )
        assert claim.boundary is not None or claimed_text in claim.claim


@pytest.fixture(scope="module")
def results(build_once):
    """The results directory of a small Iris run under the blog and holdout protocols."""
    overrides = {
        "protocols": ["blog", "holdout"],
        "rivals": ["logistic-same-labels"],
        "datasets": {"iris": {"blog": {"draws": 40}}},
    }
    return (
        build_once(
            "claims",
            lambda directory: Project(directory, merge_configs(MINIMAL_CONFIG, overrides)).run(),
        )
        / "results"
    )


@pytest.mark.slow
def test_resampling_extends_curve_seeds(results):
    values = pd.read_csv(results / "tables/claim_draws.csv").groupby("id")["value"]
    assert values.size().to_dict() == dict.fromkeys(("iris-95-at-2", "iris-peak-98"), 40)
    curve = pd.read_csv(results / "tables/curves.csv").query(
        "protocol == 'blog' and model == 'gls' and samples_per_class == 2"
    )
    assert curve.accuracy.tolist() == values.get_group("iris-95-at-2")[:2].tolist()
    search = np.load(results / "tables/search_counts.npz")["iris/blog/correct"]
    peaks = values.get_group("iris-peak-98")
    assert peaks[:2].tolist() == pytest.approx(search.max(axis=0).ravel() / 135)
    assert peaks.nunique() > 2


@pytest.mark.slow
def test_same_labels_baseline_matches_sklearn(results):
    """This baseline trains on the training and validation rows: all the labels that GLS uses."""
    baseline_rows = pd.read_csv(results / "tables/comparisons.csv").query(
        "rival == 'logistic-same-labels'"
    )
    actual = baseline_rows[["protocol", "samples_per_class", "gls_labels", "rival_labels"]]
    assert actual.to_numpy().tolist() == [["holdout", 5, 60, 60]]

    data, scores = Dataset.load(results / "work/iris/dataset.npz"), []
    for split in HoldoutSplitter("iris", "holdout", False, 15, 25).generate_splits(
        data, {0: [5], 1: [5]}
    ):
        labelled_indices = np.concatenate(
            [split.select_training_indices(5), split.held_out.validation_indices]
        )
        model = make_pipeline(StandardScaler(), LogisticRegression())
        scores.append(
            model.fit(*split.held_out.select_rows(labelled_indices)).score(*split.held_out.test)
        )
    assert baseline_rows.rival_accuracy.item() == pytest.approx(np.mean(scores))
    samples_needed = pd.read_csv(results / "tables/samples_needed.csv").query(
        "protocol == 'holdout'"
    )
    assert samples_needed.samples_per_class.min() == 2
