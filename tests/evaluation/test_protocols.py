"""Each protocol uses the documented rows for training, tuning and testing."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.grid_selection import score_grid_block, select_candidates
from luroth.evaluation.protocols import HOLDOUT, ORACLE, PROTOCOLS_WITH_ORACLE
from luroth.evaluation.search_results import ScoreGrid
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec
from luroth.experiments.learning_curves.jobs.evaluate import evaluate_runs
from luroth.experiments.learning_curves.jobs.extract import extract_matrices
from luroth.experiments.learning_curves.jobs.select import merge_score_grids
from luroth.experiments.questions.skew import subsample_minority_classes
from luroth.utils.errors import LurothError
from tests.helpers.projects import MINIMAL_CONFIG, Project
from tests.helpers.splits import (
    GRID,
    IMAGE_SPLITTER,
    TABULAR_SPLITTER,
    load_config,
    load_iris_dataset,
    make_image_dataset,
    make_split,
)


@pytest.mark.parametrize(
    ("load_dataset", "splitter"),
    [(load_iris_dataset, TABULAR_SPLITTER), (make_image_dataset, IMAGE_SPLITTER)],
)
def test_holdout_splits_disjoint_and_nested(load_dataset, splitter):
    data = load_dataset()
    splits = list(splitter.generate_splits(data, {seed: [10] for seed in range(5)}))
    for split in splits:
        train, held_out = np.stack(split.train_indices_by_class), split.held_out
        rows = np.concatenate([train.ravel(), held_out.validation_indices, held_out.test_indices])
        assert len(set(rows)) == len(rows)
        assert (data.labels[train] == np.arange(3)[:, None]).all()
        assert np.array_equal(
            make_split(data, splitter, 4, split.seed).train_indices_by_class, train[:, :4]
        )
        assert np.array_equal(split.select_training_indices(4), train[:, :4].ravel())
    assert len({split.select_training_indices(10).tobytes() for split in splits}) == 5
    validations = {split.held_out.validation_indices.tobytes() for split in splits}
    assert len(validations) == (1 if splitter.is_shared else 5)


def test_blog_split_overlaps_test_rows():
    """With `has_overlap`, training rows are sampled with replacement and may be test rows."""
    split = make_split(
        make_image_dataset(), HoldoutSplitter("images", "blog", True, 0, 20, has_overlap=True), 30
    )
    train, test = split.select_training_indices(30), split.held_out.test_indices
    assert len(np.unique(train)) < train.size
    assert np.isin(train, test).any()
    assert test.max() < make_image_dataset().test_start


def test_small_class_error_names_class():
    with pytest.raises(LurothError, match=r"51 rows per class .* class 'Iris-setosa' has 50"):
        make_split(load_iris_dataset(), TABULAR_SPLITTER, 11)


def test_images_stay_uint8_with_fixed_range():
    training_data = HOLDOUT.build_training_data(
        make_split(make_image_dataset(), IMAGE_SPLITTER, 5), 5
    )
    assert training_data.train.values.dtype == training_data.tuning.values.dtype == np.uint8
    levels = training_data.feature_bounds.get_range("global").apply(np.array([0, 51, 255]))
    assert np.array_equal(levels, [0, 0.2, np.nextafter(1, 0)])


@pytest.mark.parametrize(
    ("protocol", "expected"), [("holdout", [2, 2, 7, 7]), ("few-shot", [2, 2, 2, 7])]
)
def test_tuning_size_selection(protocol, expected):
    """`expected` gives, for each training size, the searched size whose parameters it uses."""
    search_sizes = {"search_at": [2, 7]}
    dataset_config = {"counts": [2, 4, 5, 9], "holdout": search_sizes, "few_shot": search_sizes}
    config = load_config({"seeds": {"curves": 1}, "datasets": {"iris": dataset_config}})
    spec = EvaluationSpec(config, "iris", PROTOCOLS_WITH_ORACLE[protocol])
    grid = score_grid_block(
        load_iris_dataset(),
        TABULAR_SPLITTER,
        spec.protocol,
        [0],
        spec.search_sample_sizes,
        GridSearch(GRID),
    )
    selection = replace(
        select_candidates(grid, True), b=np.array([0.25, 0.75]), q=np.array([0.59, 0.59])
    )
    job_arguments = (
        load_iris_dataset(),
        selection,
        TABULAR_SPLITTER,
        spec.protocol,
        spec.list_method_runs("gls")[:1],
    )
    searched_at = {0.25: 2, 0.75: 7}
    assert [searched_at[result.params["b"]] for result in evaluate_runs(*job_arguments)] == expected
    stored = {
        size: searched_at[matrix.b]
        for matrix in extract_matrices(*job_arguments)
        for size in matrix.counts
    }
    assert [stored[size] for size in dataset_config["counts"]] == expected


def make_score_grid(q, correct, margin):
    """Return a one-seed, one-size ScoreGrid whose candidates differ only in the parameter `q`.

    `correct` has their correct counts out of 10 (-1 if silent), and `margin` their tie-breakers.
    """
    candidate_count = len(q)
    axes = (
        np.full(candidate_count, "global"),
        np.full(candidate_count, 0.1),
        np.full(candidate_count, 0.3),
        np.array(q),
    )
    scores = (np.array(values).reshape(candidate_count, 1, 1) for values in (correct, margin))
    return ScoreGrid(*axes, np.array([0]), np.array([5]), np.array([10]), *scores)


def test_selection_tie_breaking():
    """Ties in correct count go to the larger margin, then to the earlier candidate."""
    later = make_score_grid([0.4, 0.5], [9, 2], [0.3, 0.9])
    earlier = make_score_grid([0.0, 0.1, 0.2], [-1, 9, 9], [np.nan, 0.1, 0.3])
    selection = select_candidates(merge_score_grids([later, earlier]), per_seed=False, worst=True)
    assert selection.role.tolist() == ["selected", "worst"]
    assert selection.q.tolist() == [0.2, 0.5]
    assert selection.tied.tolist() == [3, 1]


def test_minority_subsampling_keeps_test_rows():
    subsampled = subsample_minority_classes(
        make_split(load_iris_dataset(), TABULAR_SPLITTER, 10), ratio=5
    )
    training_data = HOLDOUT.build_training_data(subsampled, 10)
    sizes = zip(
        np.bincount(training_data.train.labels),
        np.bincount(training_data.tuning.labels),
        strict=True,
    )
    assert sorted(sizes) == [(2, 3), (10, 15), (10, 15)]
    assert np.bincount(subsampled.held_out.test.labels).tolist() == [25, 25, 25]


@pytest.mark.slow
def test_tuning_table_matches_learning_curves(tmp_path):
    project = Project(tmp_path)
    project.update_config({"tuning_cost": True, "protocols": ["holdout", "few-shot"]})
    project.run()
    tuning_table = pd.read_csv(tmp_path / "results/tables/tuning.csv").set_index("picked_on")
    means = pd.read_csv(tmp_path / "results/tables/summary.csv")
    means = means.query("model == 'gls' and samples_per_class == 5").set_index("protocol").accuracy
    assert tuning_table.accuracy["validation"] == pytest.approx(means["holdout"])
    assert tuning_table.accuracy["training"] == pytest.approx(means["few-shot"])
    assert tuning_table.labels_used.tolist() == [90, 60, 15, 15]

    grid_search = GridSearch(GRID._replace(**MINIMAL_CONFIG["search"]))
    scores = score_grid_block(
        load_iris_dataset(), TABULAR_SPLITTER, ORACLE, [0, 1], [5], grid_search
    ).accuracy
    assert tuning_table.accuracy["test"] == pytest.approx(np.nanmax(scores, axis=0).mean())
    assert tuning_table.accuracy["random"] == pytest.approx(np.nanmean(scores))
