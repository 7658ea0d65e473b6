"""Classifiers and maps that a config names, with the examples of docs/extending.md."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import yaml
from pydantic_core import to_json
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from luroth import GLSClassifier, GLSTransformer
from luroth.evaluation.protocols import HOLDOUT
from luroth.evaluation.runs import MethodRunSpec
from luroth.experiments.learning_curves.jobs import evaluate
from luroth.methods._scaled import derive_random_state
from luroth.neuron.maps import apply_logistic_map
from luroth.pipeline.code_digest import hash_source_files
from luroth.pipeline.job import _parse_arguments
from luroth.utils.errors import LurothError
from tests.helpers.paths import ROOT, SOURCE_DIRECTORY
from tests.helpers.projects import MINIMAL_CONFIG, Project, merge_configs
from tests.helpers.splits import TABULAR_SPLITTER, load_config, load_iris_dataset, make_split

FOREST, SVC = "sklearn.ensemble:RandomForestClassifier", "sklearn.svm:SVC"


def find_doc_example(substring):
    """Return the first code block of docs/extending.md that contains `substring`."""
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    return next(block for block in blocks if substring in block)


def load_method(entry, name="custom"):
    """Return the validated method of the config entry `methods: {name: entry}`."""
    return load_config({"methods": {name: entry}}).methods[name]


def build_pipeline_config(*steps):
    """Return the `methods` entry of a scikit-learn Pipeline of the entries `steps`."""
    named_steps = [[f"step{index}", map_function] for index, map_function in enumerate(steps)]
    return {"estimator": "sklearn.pipeline:Pipeline", "params": {"steps": named_steps}}


def round_trip_runs(method, sample_sizes=(5,)):
    """Return the run specs of `method` (seed 3), serialised and parsed as a job's arguments are."""
    runs = to_json([MethodRunSpec.from_method("custom", method, {3: list(sample_sizes)})]).decode()
    return _parse_arguments(evaluate.run, ("--runs", runs))["runs"]


def evaluate_predictions(method, sample_sizes=(5,)):
    """Return the Iris test predictions of `method` under holdout, for each of `sample_sizes`."""
    results = evaluate.evaluate_runs(
        load_iris_dataset(), None, TABULAR_SPLITTER, HOLDOUT, round_trip_runs(method, sample_sizes)
    )
    return [result.predictions.tolist() for result in results]


class OffByOneClassifier(DummyClassifier):
    def predict(self, X):
        return super().predict(X) - 1


def test_documented_forest_matches_seeded_pipeline():
    method = load_config(yaml.safe_load(find_doc_example("gls-forest"))).baseline_methods[
        "gls-forest"
    ]
    split = make_split(load_iris_dataset(), TABULAR_SPLITTER, 5)
    training_data = HOLDOUT.build_training_data(split, 5)
    reference = make_pipeline(
        GLSTransformer(features=["time", "rate", "energy", "entropy"], scaling="per-feature"),
        RandomForestClassifier(
            50, random_state=derive_random_state(training_data, method.estimator)
        ),
    ).fit(*training_data.train)
    assert evaluate_predictions(method) == [reference.predict(split.held_out.test.values).tolist()]
    fitted = method.fit(training_data, method.select_params(training_data)).classifier.estimator
    assert fitted[-1].get_params() == reference[-1].get_params()


@pytest.mark.parametrize(
    ("key", "raw_value", "expected"),
    [
        ("n_estimators", "7", 7),
        ("max_features", ".5", 0.5),
        ("ccp_alpha", "1e-3", 0.001),
        ("bootstrap", "false", False),
        ("bootstrap", "False", False),
        ("max_features", "null", None),
        ("max_features", "None", None),
        ("max_features", "log2", "log2"),
        ("class_weight", {0: 2, "1": "3"}, {0: 2, 1: 3}),
        ("monotonic_cst", "(0, 1)", (0, 1)),
    ],
)
def test_parameter_value_type_preserved(key, raw_value, expected):
    (run,) = round_trip_runs(load_method({"estimator": FOREST, "params": {key: raw_value}}))
    value = getattr(run.method.build_estimator(), key)
    assert (value, type(value)) == (expected, type(expected))


def test_explicit_random_state_preserved():
    method = load_method({"estimator": FOREST, "params": {"random_state": 0}})
    assert (
        method.build_classifier(
            HOLDOUT.build_training_data(make_split(load_iris_dataset(), TABULAR_SPLITTER, 5), 5), {}
        ).estimator.random_state
        == 0
    )


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"estimator": "nowhere:Model"}, "methods.custom: cannot import nowhere:Model"),
        ({"estimator": "sklearn.svm:SVK"}, "cannot import sklearn.svm:SVK"),
        (
            {"estimator": SVC, "params": {"c": 1}},
            "methods.custom: .*unexpected keyword argument 'c'",
        ),
        ({"estimator": SVC, "params": {"C": -1}}, "'C' parameter of SVC must be"),
        (
            build_pipeline_config({"estimator": SVC, "params": {"kernel": "rfb"}}),
            "'kernel' parameter of SVC",
        ),
        (
            build_pipeline_config({"estimator": SVC, "C": 1}),
            "parameters of sklearn.svm:SVC under params",
        ),
        ({"estimator": SVC, "param": {}}, "custom.param: unknown key. Did you mean 'params'"),
        ({"estimator": SVC, "scaling": "global"}, "custom.scaling: must be 'standard' or 'none'"),
        ({"params": {}}, "methods.custom.estimator: this key is needed"),
        (SVC, "methods.custom: must be a section"),
        ({"estimator": "sklearn.svm:SVR"}, "SVR is not a scikit-learn classifier"),
        ({"estimator": "luroth:GLSTransformer"}, "is not a scikit-learn classifier"),
        ({"estimator": "builtins:object"}, "is not a scikit-learn classifier"),
    ],
)
def test_invalid_method_config_rejected(entry, message):
    with pytest.raises(LurothError, match=message):
        load_method(entry)


@pytest.mark.parametrize("name", ["gls", "svm", "no-neuron", "fixed-rivals", "gls-random-1"])
def test_reserved_method_name_rejected(name):
    with pytest.raises(LurothError, match="Luroth uses that name"):
        load_method({"estimator": SVC}, name)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        ("sklearn.discriminant_analysis:LinearDiscriminantAnalysis", "cannot be fitted on iris"),
        ("sklearn.neighbors:KNeighborsClassifier", "cannot predict on iris with 1 per class"),
        (f"{__name__}:OffByOneClassifier", "one of the labels given to fit"),
    ],
)
def test_estimator_failure_message(estimator, message):
    with pytest.raises(LurothError, match=message):
        evaluate_predictions(load_method({"estimator": estimator}), [1])


def create_nan_transformer():
    from sklearn.preprocessing import FunctionTransformer

    return FunctionTransformer(lambda rows: np.where(rows > 0, rows, np.nan))


def test_pipeline_producing_nan_rejected():
    steps = (
        {"estimator": f"{__name__}:create_nan_transformer"},
        {"estimator": "sklearn.naive_bayes:GaussianNB"},
    )
    with pytest.raises(LurothError, match="contains NaN"):
        evaluate_predictions(load_method(build_pipeline_config(*steps)))


def test_mutating_step_does_not_modify_dataset():
    def predict_with_scaler(copy):
        scaler = {"estimator": "sklearn.preprocessing:StandardScaler", "params": {"copy": copy}}
        return evaluate_predictions(
            load_method(build_pipeline_config(scaler, {"estimator": SVC}) | {"scaling": "none"}),
            [3, 5],
        )

    assert predict_with_scaler(copy=False) == predict_with_scaler(copy=True)


def test_source_hash_excludes_compiled_kernels():
    # Evaluating a GLS method writes compiled kernels to __pycache__.
    evaluate_predictions(
        load_method(yaml.safe_load(find_doc_example("gls-forest"))["methods"]["gls-forest"])
    )
    files = hash_source_files("luroth.methods.gls")
    assert "luroth/_kernels/cache.py" in files
    assert [name for name in files if "__pycache__" in name] == []


class ParentDirectoryProject(Project):
    """A project run from its parent directory, which has the user's files, by either command."""

    uses_luroth_command = False

    def run_unchecked(self, *arguments, target="tables"):
        command = self.build_command(*arguments, target=target)
        # As for an installed command, -P keeps the working directory off sys.path.
        command.insert(1, "-P")
        if self.uses_luroth_command:
            overlay = (self.directory / "overlay.yaml").rename(
                self.directory.parent / "overlay.yaml"
            )
            command[3:] = ["luroth", "reproduce", "--out", self.directory.name, "--", target]
            command += ["--configfile", overlay.name, *arguments]
        environment = os.environ | {"PYTHONPATH": str(SOURCE_DIRECTORY)}
        if not self.uses_luroth_command:
            environment["PWD"] = str(self.directory.parent)  # As a shell sets it.
        process = subprocess.run(
            command, cwd=self.directory.parent, env=environment, capture_output=True, text=True
        )
        self.output = process.stdout + process.stderr
        return process.returncode


def read_table(project, name):
    return pd.read_csv(project.directory / f"results/tables/{name}.csv")


def filter_training_jobs(jobs):
    return {job for job in jobs if job.startswith(("search/", "evaluate/"))}


def assert_gls_uses_map(project, map_function):
    """Assert that the workflow's GLS scores equal those of GLSClassifier with `map_function`."""
    for row in read_table(project, "curves").query("model == 'gls'").itertuples():
        split = make_split(load_iris_dataset(), TABULAR_SPLITTER, row.samples_per_class, row.seed)
        training_data = HOLDOUT.build_training_data(split, row.samples_per_class)
        model = GLSClassifier(
            b=row.b,
            q=row.q,
            map=map_function,
            scaling=training_data.feature_bounds.get_range("global"),
        )
        model.fit(*training_data.train)
        assert row.accuracy == pytest.approx(model.score(*split.held_out.test))
        selected = read_table(project, "selected").set_index(["seed", "searched_at"])
        assert selected.score[row.seed, row.samples_per_class] == pytest.approx(
            model.score(*training_data.tuning)
        )


@pytest.mark.slow
def test_user_code_reruns_only_when_changed(tmp_path):
    method_path, map_path = tmp_path / "mine.py", tmp_path / "my_maps.py"
    method_path.write_text("import helper\n" + find_doc_example("class Median"))
    map_path.write_text(find_doc_example("def skew_parabola"))
    (tmp_path / "helper.py").touch()
    project = ParentDirectoryProject(
        tmp_path / "out",
        merge_configs(MINIMAL_CONFIG, yaml.safe_load(find_doc_example("gls-forest"))),
    )
    project.update_config(
        {
            "rivals": ["gls-forest", "median"],
            "methods": {"median": {"estimator": "mine:Median"}},
            "search": {"map": "my_maps:skew_parabola"},
        }
    )
    project.run(target="all")
    assert set(read_table(project, "comparisons").rival) == {"no-neuron", "gls-forest", "median"}
    page = (project.directory / "results/report.html").read_text()
    assert "mine:Median" in page
    assert "my_maps:skew_parabola" in page
    sources = json.loads((project.directory / "results/provenance.json").read_text())["sources"]
    assert sources.keys() >= {"mine.py", "helper.py", "my_maps.py"}
    exec(map_path.read_text(), namespace := {})
    assert_gls_uses_map(project, namespace["skew_parabola"])

    (tmp_path / "unrelated.py").touch()
    method_path.touch()
    assert not project.list_outdated_jobs(target="all")
    (tmp_path / "helper.py").write_text("CHANGED = True\n")
    assert filter_training_jobs(project.list_outdated_jobs()) == {"evaluate/iris/holdout/median"}
    (tmp_path / "helper.py").write_text("")
    map_path.write_text(map_path.read_text().replace("(1 + tent) / 2", "(3 + tent) / 4"))
    assert filter_training_jobs(project.list_outdated_jobs()) == {
        "search/iris/holdout/gls",
        "evaluate/iris/holdout/gls",
    }


@pytest.mark.slow
def test_reproduce_accepts_methods_and_map_options(tmp_path):
    (method_path := tmp_path / "mine.py").write_text(find_doc_example("class Median"))
    project = ParentDirectoryProject(tmp_path / "out")
    project.uses_luroth_command = True
    svm = "gls-svm: {estimator: 'sklearn.svm:SVC', params: {C: 1e1, shrinking: false}}"
    methods = f"methods={{{svm}, median: {{estimator: 'mine:Median'}}}}"
    options = ["--config", "rivals=[gls-svm,median,svm]", "search={map: logistic}"]

    error_output = project.run_expecting_failure(*options, methods.replace("1e1", "-1"))
    assert "methods.gls-svm: The 'C' parameter" in error_output
    assert not (project.directory / "results").exists()

    project.run(*options, methods, target="all")
    scores = read_table(project, "comparisons").groupby("rival").rival_accuracy.apply(list)
    assert scores["gls-svm"] == scores["svm"] != scores["median"]
    assert_gls_uses_map(project, apply_logistic_map)
    method_path.write_text(method_path.read_text().replace("np.median", "np.mean"))
    assert filter_training_jobs(project.list_outdated_jobs(*options, methods)) == {
        "evaluate/iris/holdout/median"
    }


def test_job_limits_libraries_to_one_core(tmp_path):
    """LightGBM asks joblib for the core count, and passes it to OpenMP whatever its default."""
    script = """
import os
from luroth.pipeline import job
job.main("experiments.jobs.describe", "--metadata", "{}", "--output", "study.json")
import joblib
print(joblib.cpu_count(only_physical_cores=True), os.environ["OMP_THREAD_LIMIT"])
"""
    result = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(SOURCE_DIRECTORY)},
        capture_output=True,
        text=True,
    )
    assert result.stdout.split() == ["1", "1"]
