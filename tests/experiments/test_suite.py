"""The suite's datasets, variants and statistics. GLS methods run on `explore` datasets only."""

import json
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics.pairwise import cosine_similarity

from luroth import GLSClassifier, firing_times
from luroth.evaluation.protocols import FEW_SHOT
from luroth.experiments.suite import control, statistics, variants
from luroth.experiments.suite.ablations import ABLATIONS
from luroth.experiments.suite.analysis_plans import FIRST_PLAN, SECOND_PLAN, SENTENCE_TEMPLATES
from luroth.experiments.suite.catalogue import load_catalogue
from luroth.experiments.suite.methods import build_methods
from luroth.experiments.suite.read import prepare_dataset
from luroth.experiments.suite.results import SuiteResults
from luroth.experiments.suite.splitter import PoolSplitter
from luroth.neuron.maps import noise
from luroth.utils import seeds
from luroth.utils.checksum import compute_checksum
from tests.helpers.paths import BUNDLED, REFERENCE_DATA, ROOT, SUITE_CATALOGUE
from tests.helpers.projects import Project
from tests.helpers.splits import load_config


def load_dataset(name):
    return prepare_dataset(load_catalogue()[name].build_dataset_file(BUNDLED))


@pytest.mark.slow
def test_bundled_datasets_match_catalogue():
    parts = Counter(entry.part for entry in load_catalogue().values())
    assert parts == {"explore": 20, "confirm": 23, "replication": 100}
    paths = (SUITE_CATALOGUE, SUITE_CATALOGUE.with_name("replication.csv"))
    sizes = pd.concat(map(pd.read_csv, paths)).set_index("name")
    for name, entry in load_catalogue().items():
        assert compute_checksum(BUNDLED / entry.file.name, entry.file.gunzip) == entry.file.sha256
        dataset = load_dataset(name)
        actual = [*dataset.values.shape, len(dataset.classes), np.bincount(dataset.labels).min()]
        assert actual == sizes.loc[name, ["rows", "features", "classes", "smallest_class"]].tolist()
        assert bool(dataset.categories) == (
            entry.part == "replication" and entry.categorical_count > 0
        )


def test_one_hot_encoding_uses_training_rows_only():
    """Every row has a category of its own, so only the training rows may get an indicator."""
    dataset = load_dataset("haberman")
    codes = np.arange(len(dataset.labels))
    values = np.column_stack([codes, dataset.values])
    dataset = replace(dataset, values=values, categories={0: list(map(str, codes))})
    splits = list(PoolSplitter("haberman", 20, 200).generate_splits(dataset, {0: [2, 5]}))
    for size, split in zip([2, 5], splits, strict=True):
        training_rows = FEW_SHOT.build_training_data(split, size).train.values
        assert training_rows.shape == (2 * size, 3 + 2 * size)
        assert (training_rows[:, 3:] @ training_rows[:, 3:].T == np.eye(2 * size)).all()
        assert not split.held_out.test.values[:, 3:].any()


def test_noise_ablation_has_new_noise_for_each_seed():
    splits = PoolSplitter("iris", 20, 200).generate_splits(load_dataset("iris"), {0: [5], 1: [5]})
    method = replace(ABLATIONS["gls-noise"], b=(0.3, 0.6), q=(0.2, 0.4))
    models = [method.fit(FEW_SHOT.build_training_data(split, 5), {}) for split in splits]
    assert [model.map for model in models] == [noise(0), noise(1)]


@pytest.mark.parametrize("index", [0, 17, 39])
def test_control_signal_is_in_firing_times(index):
    """The signed sum of the planted neuron's firing times separates the classes."""
    data = control.generate_planted_dataset(index).data
    b, q = control._B_VALUES[index % 5], control._Q_VALUES[index % 8]
    signed_sums = firing_times(data.values, b=b, q=q) @ np.resize([1, -1], data.values.shape[1])
    assert np.mean((signed_sums < 0) == data.labels) > 0.95


def test_methods_by_part():
    config = load_config({"suite": {"variant_parts": ["explore"]}})
    explore, replication = (build_methods(config, part) for part in ("explore", "replication"))
    assert {*SECOND_PLAN.models, "svm"} <= replication.keys() < explore.keys()
    assert "cfx" not in replication and "random-forest" not in explore


def test_user_method_shadows_random_forest():
    methods = {"random-forest": {"estimator": "sklearn.dummy:DummyClassifier"}}
    for user_methods, expected in (({}, "RandomForest"), (methods, "ConfiguredMethod")):
        config = load_config({"methods": user_methods, "suite": {"rivals": ["random-forest"]}})
        assert type(build_methods(config, "explore")["random-forest"]).__name__ == expected


def test_pool_splits_nested_and_disjoint():
    dataset = load_dataset("haberman")
    first, second = PoolSplitter("haberman", 20, 100).generate_splits(
        dataset, {0: [2, 20], 1: [2, 20]}
    )
    assert np.bincount(dataset.labels[first.held_out.test_indices]).tolist() == [100, 79 - 20]
    assert not set(first.select_training_indices(20)) & set(first.held_out.test_indices)
    assert (
        set(first.select_training_indices(2))
        < set(first.select_training_indices(20))
        != set(second.select_training_indices(20))
    )
    assert np.array_equal(
        seeds.sample_indices(500, 9, "a"), seeds.generate_permutation(500, "a")[:9]
    )


def test_imputation_uses_training_rows_only():
    dataset = load_dataset("penguins")
    splits = list(PoolSplitter("penguins", 20, 200).generate_splits(dataset, {0: [2, 5]}))
    assert [split.training_sizes for split in splits] == [[2], [5]]
    row, column = np.argwhere(np.isnan(dataset.values))[0]
    for split in splits:
        training_values = dataset.values[
            split.select_training_indices(*split.training_sizes), column
        ]
        assert split.held_out.data.values[row, column] == np.nanmedian(training_values)


@pytest.mark.parametrize("name", [*variants.VARIANTS, *ABLATIONS])
def test_suite_method_learns_without_leakage(name):
    method, dataset = (variants.VARIANTS | ABLATIONS)[name], load_dataset("wine_recognition")
    (split,) = PoolSplitter("wine", 20, 200).generate_splits(dataset, {0: [10]})
    unused_indices = np.setdiff1d(np.arange(len(dataset.labels)), split.select_training_indices(10))
    values = dataset.values.copy()
    values[unused_indices] *= -7
    perturbed_split = replace(
        split, held_out=replace(split.held_out, data=replace(dataset, values=values))
    )
    training_sets = [
        FEW_SHOT.build_training_data(variant_split, 10)
        for variant_split in (split, perturbed_split)
    ]
    rows, labels = split.held_out.test
    first, second = method.predict(
        [
            method.fit(training_data, method.select_params(training_data))
            for training_data in training_sets
        ],
        rows,
    )
    assert first.tolist() == second.tolist()
    assert np.mean(first == labels) > 0.6  # Chance accuracy is 1/3.


@pytest.mark.parametrize("name", ["cfx", "logistic-neuron"])
def test_cfx_selection_matches_reference_leave_one_out(name):
    """The variant's selected (b, q) scores at least as well as every fourth candidate."""
    method = variants.VARIANTS[name]
    (split,) = PoolSplitter("heart", 20, 200).generate_splits(load_dataset("heart_c"), {0: [6]})
    training_data = FEW_SHOT.build_training_data(split, 6)
    rows, labels = training_data.train

    def compute_reference_accuracy(b, q):
        model = GLSClassifier(
            b=b, q=q, map=method.map, features=method.features, scaling="per-feature"
        )
        features = model.fit(rows, labels).extract_features(rows)
        training_masks = ~np.eye(len(rows), dtype=bool)
        means = [
            [features[mask & (labels == c)].mean(axis=0) for c in (0, 1)] for mask in training_masks
        ]
        return np.mean(
            [cosine_similarity([x], m).argmax() for x, m in zip(features, means, strict=True)]
            == labels
        )

    scores = [
        compute_reference_accuracy(b, q) for b, q in variants._tabulate_features(method.map)[0][::4]
    ]
    selected_params = method.select_params(training_data)
    assert (
        compute_reference_accuracy(selected_params["b"], selected_params["q"])
        >= max(scores)
        > np.median(scores)
    )


def test_autochaosnet_matches_reference_features():
    expected = json.loads((REFERENCE_DATA / "autochaosnet.json").read_text())
    (actual,) = variants.compute_autochaos_features(np.array([expected["x"]]))
    np.testing.assert_allclose(actual, expected["trace_mean"] + expected["firing_rate"], rtol=1e-12)


@pytest.mark.parametrize(
    ("low", "high", "first_verdict", "second_verdict"),
    [
        (0.001, 0.02, "better", "better"),
        (-0.02, -0.001, "worse", "worse"),
        (-0.009, 0.009, "equivalent", "equivalent"),
        (0.002, 0.009, "equivalent", "slightly better"),
        (-0.009, -0.002, "equivalent", "slightly worse"),
        (-0.002, 0.011, "unsettled", "unsettled"),
        (-0.011, 0.002, "unsettled", "unsettled"),
        (np.nan, np.nan, "unsettled", "unsettled"),
    ],
)
def test_classify_difference(low, high, first_verdict, second_verdict):
    assert FIRST_PLAN.classify_difference(low, high) == first_verdict
    assert SECOND_PLAN.classify_difference(low, high) == second_verdict


def test_plan_documents_match_code():
    first_texts = [
        text for question in FIRST_PLAN.questions for text in question.sentences.values()
    ]
    second_texts = [
        *(question.title for question in SECOND_PLAN.questions),
        *(f"`{name}`" for name in SECOND_PLAN.models),
        *(template.format(subject="A", comparator="B") for template in SENTENCE_TEMPLATES.values()),
        f"{SECOND_PLAN.confidence:.0%} interval",
    ]
    for name, texts in {
        "plan": [*first_texts, *FIRST_PLAN.deviations],
        "replication": [*second_texts, *SECOND_PLAN.deviations],
    }.items():
        page = " ".join((ROOT / f"docs/{name}.md").read_text().split())
        assert [text for text in texts if text not in page] == []


def test_simulated_power_matches_noncentral_t():
    differences = 0.3 + 0.02 * stats.norm.ppf((np.arange(400) + 0.5) / 400)
    counts = statistics.simulate_verdicts(differences, 0.005, 100, SECOND_PLAN)
    expected = stats.nct.sf(stats.t.ppf(0.995, 99), 99, 0.005 / 0.002)
    actual = (counts["better"] + counts["slightly better"]) / counts.total()
    assert actual == pytest.approx(expected, abs=0.05)


def test_second_plan_intervals_and_subgroups():
    generator = np.random.default_rng(0)
    scores = pd.DataFrame(
        product("abcdef", ["replication"], SECOND_PLAN.models, [5], range(2)),
        columns=["table", "part", "model", "samples_per_class", "seed"],
    ).assign(balanced_accuracy=generator.uniform(0.6, 0.7, 72))
    datasets = pd.DataFrame(
        {"table": list("abcdef"), "part": "replication", "coded_categories": [0, 2, 0, 1, 0, 0]}
    )
    results = SuiteResults(scores, None)
    means = scores.groupby(["model", "table"]).balanced_accuracy.mean()
    names = {None: "abcdef", "with categories": "bd", "without categories": "acef"}
    rows = [*results.build_verdict_rows(), *results.build_subgroup_rows(datasets)]
    assert len(rows) == 15
    for row in rows:
        differences = (means[row["model"]] - means[row["rival"]])[list(names[row.get("kind")])]
        expected = stats.ttest_1samp(differences, 0).confidence_interval(0.99)
        assert (row["ci_low"], row["ci_high"]) == pytest.approx(np.clip(expected, -1, 1))


def test_paired_statistics_match_reference():
    differences = np.array([0.03, 0.01, -0.02, 0.0, 0.05, 0.04])
    actual = statistics.summarise_differences(differences, FIRST_PLAN)
    expected = stats.ttest_1samp(differences, 0).confidence_interval()
    assert (actual["ci_low"], actual["ci_high"]) == pytest.approx(expected)
    assert (actual["wins"], actual["losses"], actual["verdict"]) == (4, 1, "unsettled")
    assert statistics.compute_wilcoxon_p_value(differences) == pytest.approx(6 / 32)
    assert statistics.apply_holm_correction(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx(
        [0.09, 0.04, 0.09, 0.6]
    )


def test_label_ratio_interpolation():
    """The label ratio is the baseline's sample size at an equal score, divided by the model's."""
    sample_sizes, intercepts = [2, 5, 20], np.random.default_rng(0).uniform(0.3, 0.6, (20, 1))
    baseline_curves = intercepts + 0.05 * np.log(sample_sizes)
    ratio = statistics.estimate_label_ratio(
        intercepts[:, 0] + 0.05 * np.log(10), baseline_curves, sample_sizes, 5
    )
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx((2, 2, 2))
    out_of_range = statistics.estimate_label_ratio(
        intercepts[:, 0] + 0.05 * np.log(30), baseline_curves, sample_sizes, 5
    )
    assert np.isnan(out_of_range.value)


@pytest.mark.slow
def test_suite_verdicts_match_scores(tmp_path):
    names = ["iris", "haberman", "penguins"]
    suite = {"tables": names, "seeds": 2, "rivals": [], "epsilon": [0.2], "epsilon_seeds": 1}
    suite |= {"counts": [2, 5, 20], "variant_parts": ["explore"]}
    Project(tmp_path, {"run": ["suite"], "offline": True, "suite": suite}).run(target="all")

    def read_table(name):
        return pd.read_csv(tmp_path / f"results/tables/{name}.csv")

    scores = read_table("suite")
    assert " ".join(scores) == "table part model samples_per_class seed balanced_accuracy"
    assert len(scores) == 3 * 13 * 3 * 2
    means = (
        scores.query("samples_per_class == 5").groupby(["model", "table"]).balanced_accuracy.mean()
    )
    assert means["gls-ensemble", "penguins"] > 0.9
    summary = " ".join((tmp_path / "results/summary.txt").read_text().split())
    for verdict_row in read_table("suite_answers").itertuples():
        question = next(item for item in FIRST_PLAN.questions if item.name == verdict_row.question)
        differences = means["gls-ensemble"] - means[question.baseline]
        expected = stats.ttest_1samp(differences, 0).confidence_interval()
        assert (verdict_row.ci_low, verdict_row.ci_high) == pytest.approx(expected)
        assert verdict_row.sentence == question.sentences[FIRST_PLAN.classify_difference(*expected)]
        assert verdict_row.sentence in summary
        comparisons = read_table("suite_comparisons").set_index(
            ["samples_per_class", "model", "rival"]
        )
        assert comparisons.difference[5, verdict_row.model, verdict_row.rival] == pytest.approx(
            differences.mean()
        )
    assert "only 3 of the 143 datasets" in (tmp_path / "results/report.html").read_text()


@pytest.mark.slow
def test_additional_seeds_run_only_new_block(tmp_path):
    suite = {"tables": ["iris", "haberman"], "seeds": 10, "rivals": []}
    project = Project(tmp_path, {"run": ["suite"], "offline": True, "suite": suite})
    target = "results/tables/suite.csv"
    project.run(target=target)
    previous = pd.read_csv(tmp_path / target)
    project.update_config({"suite": {"seeds": 12}})
    jobs = project.run(target=target)
    assert {job.rpartition("/")[2] for job in jobs} == {"seeds-10..11", "suite_tables"}
    scores = pd.read_csv(tmp_path / target)
    pd.testing.assert_frame_equal(scores.query("seed < 10").reset_index(drop=True), previous)
    assert scores.seed.tolist() == [*range(12)] * 2 * previous.model.nunique()
