"""The benchmark's job plan, reference table, failure handling and result tables."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from luroth.experiments.benchmark import reference, score, tables
from luroth.experiments.benchmark.job_spec import BlockJobSpec
from luroth.experiments.benchmark.methods import SubjectClassifier
from luroth.experiments.benchmark.plan import EXPERIMENTS, build_builtin_methods
from luroth.experiments.suite import read
from luroth.experiments.suite.catalogue import load_catalogue
from luroth.experiments.suite.job_spec import ScoringJobSpec
from luroth.experiments.suite.plan import build_runs
from luroth.experiments.suite.score import score_datasets
from luroth.experiments.suite.storage import SuiteDataset
from luroth.utils.errors import LurothError
from tests.helpers.paths import BUNDLED, SEEDLINGS_PATH
from tests.helpers.splits import load_config

(BENCHMARK,) = EXPERIMENTS
NEIGHBOURS = {"KNN": {"estimator": "sklearn.neighbors:KNeighborsClassifier"}}
PIPELINE = make_pipeline(GaussianNB())


class ExitingClassifier(GaussianNB):
    def fit(self, X, y):
        if len(set(y)) == 2:
            raise SystemExit(0)
        return super().fit(X, y)


def load_benchmark_config(overlay=None, **section):
    section = {"classifiers": NEIGHBOURS} | section
    return load_config({"run": ["benchmark"], "benchmark": section} | (overlay or {}))


def score_against_reference(methods, dataset_name, seed_count):
    """Return the scores of `methods`, named as built-in ones, and their reference scores."""
    dataset = read.prepare_dataset(load_catalogue()[dataset_name].build_dataset_file(BUNDLED))
    runs = build_runs(methods, range(seed_count), reference.SAMPLE_SIZES)
    rows = score_datasets(
        [SuiteDataset("explore", dataset_name, dataset)], ScoringJobSpec({"explore": runs}, 20, 200)
    )
    pairs = pd.DataFrame(rows).merge(reference.load_scores(), on=reference.KEY_COLUMNS)
    assert len(pairs) == len(rows)
    return pairs["balanced_accuracy_x"], pairs["balanced_accuracy_y"]


def test_reference_is_complete():
    scores, models = reference.load_scores(), build_builtin_methods(load_config({}))
    assert not scores.duplicated(reference.KEY_COLUMNS).any()
    assert Counter(scores["model"]) == dict.fromkeys(models, 143 * 3 * 10)
    assert set(scores["table"]) == set(load_catalogue())
    assert scores["balanced_accuracy"].between(0, 1).all()


@pytest.mark.slow
def test_reference_matches_every_builtin_method():
    actual, expected = score_against_reference(build_builtin_methods(load_config({})), "heart_c", 2)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "estimator", "scaling"),
    [
        ("extra-trees", "sklearn.ensemble:ExtraTreesClassifier", "standard"),
        ("random-forest", "sklearn.ensemble:RandomForestClassifier", "standard"),
        ("logistic-regression", "sklearn.linear_model:LogisticRegression", "standard"),
        ("gls-ensemble", "luroth:GLSEnsembleClassifier", "none"),
        ("gls", "luroth:GLSClassifierCV", "none"),
    ],
)
def test_copy_of_builtin_has_reference_scores(name, estimator, scaling):
    method = SubjectClassifier(estimator, scaling=scaling)
    actual, expected = score_against_reference({name: method}, "penguins", 2)
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_stale_reference_detected():
    scores = reference.load_scores().query("part == 'explore'")
    assert reference.find_stale_scores(scores) == []
    # The mean is unchanged: half of the scores rise, and half fall.
    is_changed = (scores["model"] == "svm") & (scores["samples_per_class"] == 5)
    scores["balanced_accuracy"] += is_changed * (scores["seed"] % 2 - 0.5) / 100
    (message,) = reference.find_stale_scores(scores)
    assert message.startswith("suite.csv: explore, svm, at 5:")


@pytest.mark.parametrize(
    ("overlay", "section", "expected_models"),
    [
        ({}, {}, {"KNN"}),
        ({"suite": {"seeds": 3, "counts": [5], "parts": ["explore"]}}, {}, {"KNN"}),
        ({"search": {"b": [0.25]}}, {}, {"KNN", "gls", "gls-noise"}),
        ({"suite": {"seeds": 11}}, {}, None),
        ({"suite": {"counts": [3, 5]}}, {}, None),
        ({"suite": {"test_per_class": 50}}, {}, None),
        ({}, {"recompute": True}, None),
    ],
)
def test_only_uncovered_models_are_scored(overlay, section, expected_models):
    config = load_benchmark_config(overlay, **section)
    models = {name.split("/")[1] for name in BENCHMARK.build_job_specs(config)}
    assert models == (expected_models or {"KNN", *build_builtin_methods(config)})


def test_blocks_partition_the_suite():
    specs = BENCHMARK.build_job_specs(load_benchmark_config()).values()
    names = [name for spec in specs for name in spec.settings.dataset_names]
    assert sorted(names) == sorted(load_catalogue())


@pytest.mark.parametrize(
    ("overlay", "section", "expected"),
    [
        ({}, {"classifiers": {}}, "nothing to run"),
        ({"run": ["suite", "benchmark"]}, {}, "both write suite.csv"),
        ({}, {"classifiers": {"svm": NEIGHBOURS["KNN"]}}, "classifiers.svm: that name is taken"),
        ({}, {"maps": {"KNN": "operator:mul"}}, "maps.KNN: that name is taken"),
        ({}, {"maps": {"add": "operator:add"}}, "maps.add: The map operator:add gives"),
        ({}, {"classifiers": {"A": {"estimator": "missing:A"}}}, "cannot import missing:A"),
        ({}, {"data": {"a": {"path": "missing.csv"}}}, "data.a.path: there is no file"),
        ({}, {"data": {"a": {"path": str(SEEDLINGS_PATH), "read": {"group": "site"}}}}, "group="),
    ],
)
def test_invalid_config_rejected(overlay, section, expected):
    with pytest.raises(LurothError, match=expected):
        load_benchmark_config(overlay, **section)


def test_estimator_instance_is_cloned():
    method = SubjectClassifier(f"{__name__}:PIPELINE", {"gaussiannb__var_smoothing": 0.5})
    assert method.build_estimator()[0].var_smoothing == 0.5
    assert PIPELINE[0].var_smoothing == GaussianNB().var_smoothing


def test_system_exit_affects_one_dataset(tmp_path):
    names, inputs, output = ["haberman", "iris"], [tmp_path / "data.npz"], tmp_path / "scores.npz"
    config = load_benchmark_config(
        {"suite": {"tables": names, "seeds": 2}},
        classifiers={"Exiting": {"estimator": f"{__name__}:ExitingClassifier"}},
    )
    read.run(inputs[0], [], [load_catalogue()[name].build_dataset_file(BUNDLED) for name in names])
    job_spec = BENCHMARK.build_job_specs(config)["scores/Exiting/explore-1"]
    score.run(output, inputs, job_spec.settings)
    rows = tables.load_job_scores(output)
    assert set(zip(rows["table"], rows["error"], strict=True)) == {
        ("haberman", "SystemExit: 0"),
        ("iris", ""),
    }


def test_failure_affects_one_dataset_and_size(tmp_path, capsys):
    """Five neighbours need more than the 4 rows that two classes have at 2 per class."""
    names, work = ["haberman", "iris", "penguins"], tmp_path / "results/work/experiments"
    config = load_benchmark_config({"suite": {"tables": names, "seeds": 2}})
    inputs = [work / "suite/datasets/explore.npz", work / "benchmark/scores/KNN/explore-1.npz"]
    read.run(inputs[0], [], [load_catalogue()[name].build_dataset_file(BUNDLED) for name in names])
    settings = BENCHMARK.build_job_specs(config)["scores/KNN/explore-1"].settings
    score.run(inputs[1], inputs[:1], settings)
    log = capsys.readouterr().out
    assert log.count("Traceback") == 1 and "KNN failed on haberman, at 2 per class" in log
    tables.run([tmp_path / "suite.csv"], inputs, BENCHMARK.build_metadata(config, []))

    def read_table(name):
        return pd.read_csv(tmp_path / f"{name}.csv")

    (failure,) = read_table("benchmark_failures").itertuples()
    assert failure.table == "haberman" and failure.message.startswith("At 2 per class: ValueError")
    assert Path(failure.log) == Path("logs/experiments/benchmark/scores/KNN/explore-1.log")
    scores = read_table("suite")
    assert " ".join(scores) == "table part model samples_per_class seed balanced_accuracy"
    assert Counter(scores["model"])["KNN"] == 16 and Counter(scores["model"])["svm"] == 18
    means = scores.query("samples_per_class == 2 and table != 'haberman'").groupby("model")
    means = means["balanced_accuracy"].mean()
    summary = read_table("suite_summary").set_index(["samples_per_class", "model"])
    assert summary["tables"][2, "svm"] == 2 and summary["tables"][5, "svm"] == 3
    assert summary["balanced_accuracy"][2, "svm"] == pytest.approx(means["svm"])
    comparisons = read_table("suite_comparisons").set_index(["samples_per_class", "rival"])
    assert comparisons["difference"][2, "svm"] == pytest.approx(means["KNN"] - means["svm"])

    empty_block = BlockJobSpec(settings.scoring, ["haberman"])
    empty_block.scoring.runs_by_part["explore"][0].schedule.update({0: [2], 1: [2]})
    score.run(inputs[1], inputs[:1], empty_block)
    with pytest.raises(LurothError, match="KNN failed on every dataset"):
        tables.run([tmp_path / "suite.csv"], inputs, BENCHMARK.build_metadata(config, []))
