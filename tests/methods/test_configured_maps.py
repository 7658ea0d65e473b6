"""A configured map reaches the estimators, from `search.map` and from `methods`."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from luroth import GLSClassifierCV, GLSEnsembleClassifier
from luroth.ensemble.cells import agreement
from luroth.estimators.twins import compute_random_step_disagreement
from luroth.evaluation.protocols import FEW_SHOT
from luroth.experiments.job_plan import JobPlan
from luroth.experiments.suite import kernel
from luroth.experiments.suite.ablations import ABLATIONS
from luroth.methods.configured import ConfiguredMethod
from luroth.methods.gls_cv import CrossValidatedGLS
from luroth.methods.gls_ensemble import GLSEnsembleMethod
from luroth.neuron.maps import LOGISTIC
from luroth.utils import archive
from luroth.utils.errors import LurothError
from tests.helpers.paths import ROOT
from tests.helpers.projects import MINIMAL_CONFIG, Project
from tests.helpers.splits import TABULAR_SPLITTER, load_config, load_iris_dataset, make_split

MAP_PATH = "user_maps:step"
MAP_SOURCE = "def step(z, b):\n    return (z / b) % 1.0\n"
ENSEMBLE = "luroth:GLSEnsembleClassifier"
NEURON = {"map": "logistic", "epsilon": 0.05, "max_steps": 500}
SUITE_RUN = {"run": ["suite"], "suite": {"variant_parts": ["explore"]}}


@pytest.fixture
def user_map(tmp_path, monkeypatch):
    """The map function at MAP_PATH, in a temporary importable module."""
    (tmp_path / "user_maps.py").write_text(MAP_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("user_maps").step
    del sys.modules["user_maps"]


def make_training_data(samples_per_class=5):
    return FEW_SHOT.build_training_data(
        make_split(load_iris_dataset(), TABULAR_SPLITTER, samples_per_class), samples_per_class
    )


def test_search_section_reaches_estimators():
    grid, training_data = {"b": [0.25, 0.85], "q": [0.08, 0.59]}, make_training_data()
    search = load_config({"search": NEURON | grid}).search
    for method, expected in (
        (GLSEnsembleMethod(), GLSEnsembleClassifier(**NEURON)),
        (CrossValidatedGLS(), GLSClassifierCV(**NEURON, **grid)),
    ):
        actual = search.configure_method(method).fit(training_data, {})
        np.testing.assert_array_equal(
            actual.predict_proba(load_iris_dataset().values),
            expected.fit(*training_data.train).predict_proba(load_iris_dataset().values),
        )
    for name in ("ensemble-noise", "ensemble-random-steps"):
        assert (
            search.configure_method(ABLATIONS[name]).build_estimator(training_data).epsilon == 0.05
        )


@pytest.mark.parametrize(("map", "q"), [("skew-tent", 0.5), ("logistic", 0.49)])
def test_single_row_fit_skips_silent_neuron(map, q):
    """With one row per class, the fit takes an initial state `q` that fires on every input."""
    classifier = replace(CrossValidatedGLS(), map=map, q=(0.49, 0.5)).fit(make_training_data(1), {})
    assert (classifier.b, classifier.q, classifier.map) == (0.55, q, map)


@pytest.mark.parametrize("epsilon", [0.02, 0.1, 0.2])
def test_random_steps_match_neuron_kernel_width(epsilon):
    """The random-step ablation separates two close inputs about as often as the neurons do."""
    inputs = np.array([0.5 - epsilon / 4, 0.5 + epsilon / 4])
    expected = 1 - agreement(inputs, epsilon=epsilon)[0, 1]
    assert compute_random_step_disagreement(inputs, 0, epsilon)[0, 1] == pytest.approx(
        expected, abs=0.1
    )


def test_suite_kernel_uses_map(tmp_path):
    kernel.run(tmp_path / "kernel.npz", [], GLSEnsembleMethod(map="logistic"))
    inputs = (np.arange(kernel.POINT_COUNT) + 0.5) / kernel.POINT_COUNT
    expected = agreement(inputs, map=LOGISTIC).diagonal(10).mean()
    assert archive.NpzArchive(tmp_path / "kernel.npz")["agreement"][10] == expected


def test_map_parameter_imported(user_map):
    estimator = {"estimator": ENSEMBLE, "params": {"map": MAP_PATH}}
    pipeline = {"estimator": "sklearn.pipeline:Pipeline", "params": {"steps": [["gls", estimator]]}}
    grid = {"estimator": pipeline, "param_grid": {"gls__map": ["logistic", MAP_PATH]}}
    method = ConfiguredMethod("sklearn.model_selection:GridSearchCV", grid)
    method.validate_estimator()
    search = method.build_estimator()
    assert search.estimator["gls"].map.step is user_map
    assert search.param_grid["gls__map"] == ["logistic", search.estimator["gls"].map]
    assert "user_maps" in method.modules


@pytest.mark.parametrize("map", ["missing_module:step", "math:pi", "logistik"])
def test_bad_map_parameter_rejected(map):
    with pytest.raises(LurothError, match=f"methods.mine: .*{map}"):
        load_config({"methods": {"mine": {"estimator": ENSEMBLE, "params": {"map": map}}}})


def test_estimator_rejects_import_path(user_map):
    """A saved model's `map` reaches the estimators as text, which must never be imported."""
    with pytest.raises(LurothError, match="map must be one of"):
        GLSEnsembleClassifier(map=MAP_PATH).fit(*make_training_data().train)


@pytest.mark.slow
def test_map_edit_reruns_dependent_jobs(tmp_path):
    (tmp_path / "user_maps.py").write_text(MAP_SOURCE)
    method = {"estimator": "luroth:GLSClassifier", "params": {"map": MAP_PATH, "b": 0.3, "q": 0.2}}
    project = Project(
        tmp_path, MINIMAL_CONFIG | {"methods": {"mine": method}, "rivals": ["mine", "lda"]}
    )
    project.run()
    assert b"iris,holdout,mine,5," in project.read_tables()["summary.csv"]
    (tmp_path / "user_maps.py").write_text(MAP_SOURCE.replace("z / b", "0.1 + z / b"))
    assert set(project.list_outdated_jobs()) == {"evaluate/iris/holdout/mine", "gather", "tables"}


def test_suite_jobs_depend_on_map_module(user_map):
    job_specs = JobPlan(load_config(SUITE_RUN | {"search": {"map": MAP_PATH}}), ROOT).get_job_specs(
        "suite"
    )
    dependent = {
        name for name, job_spec in job_specs.items() if "user_maps" in job_spec.extra_modules
    }
    assert dependent == {"kernel", "scores/gls/seeds-0..9", "epsilon/gls", "epsilon/gls-ensemble"}


def test_suite_job_grouping():
    config = load_config(
        {
            "run": ["suite"],
            "methods": {"mine": {"estimator": ENSEMBLE}},
            "suite": {"rivals": ["lda", "svm", "logistic-regression", "random-forest", "mine"]},
        }
    )
    job_by_model = {
        run.name: name.split("/")[1]
        for name, job_spec in JobPlan(config, ROOT).get_job_specs("suite").items()
        if name.startswith("scores/")
        for run in job_spec.settings.runs_by_part["explore"]
    }
    expected = {
        **dict.fromkeys(("gls", "gls-noise", "gls-ensemble", "ensemble-no-neuron"), "gls"),
        **dict.fromkeys(("no-neuron", "lda", "svm", "logistic-regression"), "fixed-rivals"),
        **{name: name for name in ("extra-trees", "random-forest", "mine")},
    }
    assert job_by_model.items() >= expected.items()


def test_suite_scores_use_search_neuron():
    job_specs = JobPlan(load_config(SUITE_RUN | {"search": NEURON}), ROOT).get_job_specs("suite")
    runs = job_specs["scores/gls/seeds-0..9"].settings.runs_by_part["explore"]
    actual = {run.name: run.method.neuron_params for run in runs}
    assert actual == dict.fromkeys(("gls", "gls-ensemble", *ABLATIONS), NEURON)
    for name in ("gls", "gls-ensemble"):
        for run in job_specs[f"epsilon/{name}"].settings.runs_by_part["explore"]:
            assert run.method.neuron_params == NEURON | {"epsilon": float(run.name)}
