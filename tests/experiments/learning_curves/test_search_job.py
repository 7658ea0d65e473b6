"""The search job's scores, the merging of its blocks, and the evaluation jobs that follow it."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import cosine_similarity

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.grid_selection import score_grid_block, select_candidates
from luroth.evaluation.protocols import HOLDOUT
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec
from luroth.experiments.learning_curves.jobs.search import drop_non_best_margins
from luroth.experiments.learning_curves.jobs.select import merge_score_grids
from luroth.experiments.questions.skew import subsample_minority_classes
from luroth.methods.gls import FixedParamsGLS
from tests.helpers.splits import GRID, TABULAR_SPLITTER, load_config, load_iris_dataset, make_split

PARAMS = {"b": 0.55, "q": 0.15, "epsilon": 0.1, "scaling": "global"}
SINGLE_CANDIDATE_GRID = GRID._replace(b=[PARAMS["b"]], q=[PARAMS["q"]])


def run_search(seeds, grid):
    """Return the ScoreGrid of `grid` on Iris under holdout, at 5 training rows per class."""
    return score_grid_block(
        load_iris_dataset(), TABULAR_SPLITTER, HOLDOUT, seeds, [5], GridSearch(grid)
    )


def test_margin_matches_cosine_difference():
    training_data = HOLDOUT.build_training_data(
        make_split(load_iris_dataset(), TABULAR_SPLITTER, 5), 5
    )
    model, (values, labels) = FixedParamsGLS().fit(training_data, PARAMS), training_data.tuning
    cosines = cosine_similarity(model.extract_features(values), model.class_sums)
    is_true_class = np.eye(3, dtype=bool)[labels]
    margins = cosines[is_true_class] - np.where(is_true_class, -1, cosines).max(axis=1)
    assert run_search([3], SINGLE_CANDIDATE_GRID).margin.item() == pytest.approx(
        margins.mean(), abs=1e-6
    )


def test_balanced_score_matches_sklearn():
    training_data = HOLDOUT.build_training_data(
        subsample_minority_classes(make_split(load_iris_dataset(), TABULAR_SPLITTER, 10), ratio=5),
        10,
    )
    ((score, _),) = GridSearch(SINGLE_CANDIDATE_GRID).score_candidates(
        lambda: [training_data], balanced=True
    )
    gls = FixedParamsGLS()
    (predictions,) = gls.predict([gls.fit(training_data, PARAMS)], training_data.tuning.values)
    assert score.item() == pytest.approx(
        balanced_accuracy_score(training_data.tuning.labels, predictions)
    )


def test_dropping_margins_preserves_selection():
    grid = run_search([0, 1, 2, 3], GRID)
    expected, actual = (
        select_candidates(scores, per_seed=True) for scores in (grid, drop_non_best_margins(grid))
    )
    assert expected.tied.max() > 1
    assert (expected.b.tolist(), expected.q.tolist()) == (actual.b.tolist(), actual.q.tolist())


def test_merged_blocks_match_full_search():
    grid_blocks = GRID._replace(q=GRID.q[7:]), GRID._replace(q=GRID.q[:7])
    merged = merge_score_grids(
        [run_search(seeds, block) for block in grid_blocks for seeds in ([0, 1], [2])]
    )
    np.testing.assert_equal(
        dict(merged.iter_arrays()), dict(run_search([0, 1, 2], GRID).iter_arrays())
    )


def test_multi_axis_search_matches_merged_blocks():
    grid = GRID._replace(scaling=["global", "per-feature"], epsilon=[0.06, 0.1])
    blocks = [
        run_search([0, 1], grid._replace(scaling=[scaling], epsilon=[epsilon]))
        for scaling in grid.scaling
        for epsilon in grid.epsilon
    ]
    np.testing.assert_equal(
        dict(run_search([0, 1], grid).iter_arrays()), dict(merge_score_grids(blocks).iter_arrays())
    )


@pytest.mark.parametrize("seed_count", [1, 30, 31])
def test_jobs_cover_each_seed_once(seed_count):
    spec = EvaluationSpec(load_config({"seeds": {"curves": seed_count}}), "iris", HOLDOUT)
    runs = (
        spec.list_method_runs("gls", job.wildcards["seeds"])[0]
        for job in spec.list_evaluation_jobs("gls")
    )
    assert [seed for run in runs for seed in run.schedule] == list(range(seed_count))


def test_ablation_uses_gls_scaling():
    spec = EvaluationSpec(
        load_config({"search": {"scaling": "per-feature"}, "rivals": []}), "iris", HOLDOUT
    )
    (ablation,) = spec.list_method_runs("tuned-rivals")
    assert ablation.method.list_candidates(None) == [{"scaling": "per-feature"}]
