"""The leaderboard's scores are unbiased, and the saved model matches the scored one."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, get_scorer
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import luroth
from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.readers.study import read_study_dataset, read_study_table
from luroth.evaluation.intervals import Estimate
from luroth.evaluation.protocols import FEW_SHOT
from luroth.leaderboard import fitting
from luroth.leaderboard.assess import compute_findings
from luroth.leaderboard.config import CrossValidationConfig, StudyConfig
from luroth.leaderboard.diagnostics import compute_diagnostics
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.model_specs import ComplexityLevel, ModelSpec, build_builtin_specs
from luroth.leaderboard.page import StudyDatasetReport
from luroth.leaderboard.ranking import ModelRanking
from luroth.leaderboard.summary import StudySummaryFormatter
from luroth.persistence.export import export_predictor
from luroth.persistence.predictors import Predictor
from luroth.persistence.schema import load_model_file
from tests.helpers.paths import CASES_DIRECTORY, RELEASED_DIRECTORY, ROOT, SEEDLINGS_PATH
from tests.helpers.study_data import make_blob_frame, write_image_directory

MODEL_SPECS = build_builtin_specs()
FAST_OPTIONS = {"rivals": ["logistic-regression"], "cross_validation": {"rounds": 1}}


def make_cross_validation(frame, rounds=1, **options):
    return CrossValidation(
        read_study_table(frame, StudyReadOptions(**options)), CrossValidationConfig(rounds=rounds)
    )


def list_split_indices(cv, name="lda", train_fraction=1):
    """Return the (train, test) row indices of each fold, for the model `name`."""
    return [
        (split.select_training_indices(0), split.held_out.test_indices)
        for split in cv.generate_preprocessed_splits(MODEL_SPECS[name], train_fraction)
    ]


def compute_cv_score(cv, name):
    """Return the first round's out-of-fold balanced accuracy of the model `name`."""
    return balanced_accuracy_score(cv.data.labels, cv.predict_out_of_fold(MODEL_SPECS[name])[0])


@pytest.fixture(scope="module")
def seedlings_study():
    return luroth.study(pd.read_csv(SEEDLINGS_PATH), **FAST_OPTIONS)


@pytest.mark.parametrize(
    ("name", "classifier"),
    [
        ("logistic-regression", LogisticRegression(class_weight="balanced")),
        ("svm", SVC(C=10, class_weight="balanced")),
    ],
)
def test_predictions_match_sklearn_pipeline(name, classifier):
    frame = pd.read_csv(SEEDLINGS_PATH).astype({"fenced": float})
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), ["fenced", "height_cm", "stem_mm"]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["site", "soil"]),
    )
    pipeline, cv = (
        make_pipeline(columns, StandardScaler(), classifier),
        make_cross_validation(frame),
    )
    expected = cross_val_predict(pipeline, frame, frame["outcome"], cv=list_split_indices(cv))
    assert (
        cv.data.classes[cv.predict_out_of_fold(MODEL_SPECS[name])[0]].tolist() == expected.tolist()
    )


def test_forest_matches_sklearn_balanced_weights():
    training_data = FEW_SHOT.build_training_data(
        make_cross_validation(make_blob_frame([40, 8])).build_full_split(MODEL_SPECS["lda"])[0], 0
    )
    fitted = MODEL_SPECS["extra-trees"].method.fit(training_data, {"scaling": "standardised"})
    forest = ExtraTreesClassifier(
        class_weight="balanced",
        min_weight_fraction_leaf=fitted.classifier.min_leaf_fraction,
        random_state=fitted.classifier.seed,
    )
    forest.fit(fitted.scale(training_data.train.values), training_data.train.labels)
    new_rows = np.random.default_rng(1).normal(size=(50, 4))
    np.testing.assert_allclose(
        fitted.classifier.predict_proba(new_rows), forest.predict_proba(new_rows)
    )


def test_builtin_models_are_classified_and_documented():
    documentation = (ROOT / "docs/study.md").read_text()
    assert all(
        spec.complexity < ComplexityLevel.CODE and f"`{name}`" in documentation
        for name, spec in MODEL_SPECS.items()
    )


def test_imputation_uses_only_training_rows():
    frame = make_blob_frame([10, 10])
    frame.loc[0, "x0"] = np.nan
    for split in make_cross_validation(frame).generate_preprocessed_splits(MODEL_SPECS["lda"]):
        assert (
            split.held_out.data.values[0, 0]
            == frame["x0"].iloc[split.select_training_indices(0)].median()
        )


def test_near_zero_column():
    frame = make_blob_frame([10, 10], separation=9)
    assert (
        compute_cv_score(
            make_cross_validation(frame.assign(x3=frame["x3"] * 1e-200)), "logistic-regression"
        )
        == 1
    )


def test_folds_partition_rows():
    splits = list_split_indices(make_cross_validation(make_blob_frame([200, 4, 90])))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(294))
    assert all(len(train) + len(test) == 294 for train, test in splits)


def test_subsampling_preserves_rare_class():
    cv = make_cross_validation(make_blob_frame([3000, 10], columns=2))
    assert cv.is_subsampled(MODEL_SPECS["nearest-neighbour"]) and not cv.is_subsampled(
        MODEL_SPECS["lda"]
    )
    for train, test in list_split_indices(cv, "nearest-neighbour"):
        assert np.bincount(cv.data.labels[train]).tolist() == [1992, 8]
        assert not np.intersect1d(train, test).size


@pytest.mark.parametrize(
    ("name", "grouped_options", "ungrouped_options"),
    [
        ("subjects.csv", {"group": "subject"}, {"ignore": "subject", "independent": True}),
        ("noise-repeated.csv", {"repeats": "together"}, {"repeats": "keep"}),
    ],
)
def test_grouped_noise_scores_near_chance(name, grouped_options, ungrouped_options):
    frame = pd.read_csv(CASES_DIRECTORY / name)
    assert (
        compute_cv_score(make_cross_validation(frame, **ungrouped_options), "nearest-neighbour")
        > 0.9
    )
    cv = make_cross_validation(frame, **grouped_options)
    assert compute_cv_score(cv, "nearest-neighbour") < 0.7
    groups = cv.data.groups
    for train, test in list_split_indices(cv) + list_split_indices(cv, train_fraction=0.25):
        assert not np.intersect1d(groups[train], groups[test]).size


def test_tuning_respects_groups():
    cv = make_cross_validation(pd.read_csv(CASES_DIRECTORY / "subjects.csv"), group="subject")
    training_data = FEW_SHOT.build_training_data(
        next(cv.generate_preprocessed_splits(MODEL_SPECS["lda"])), 0
    )
    ungrouped_data, params = replace(training_data, folds=None), {"scaling": "global", "k": 1}
    neighbours, gls = MODEL_SPECS["nearest-neighbour"].method, MODEL_SPECS["gls"].method
    assert (
        neighbours.score(training_data, params)
        < 0.7
        < 0.9
        < neighbours.score(ungrouped_data, params)
    )
    assert (len(gls.fit(training_data, {}).cv), gls.fit(ungrouped_data, {}).cv) == (4, None)


@dataclass
class SyntheticPredictions:
    """Synthetic predictions for a dataset of two equally large classes."""

    row_count: int = 200
    group_size: int = 1

    def rank_models(self, is_correct, complexity_levels):
        """Rank models "a", "b", ..., given the (models, rows) boolean array `is_correct`."""
        data = make_cross_validation(make_blob_frame([self.row_count // 2] * 2)).data
        data = replace(data, groups=np.arange(self.row_count) // self.group_size)
        names = "abcdefghijklmnopqrst"[: len(complexity_levels)]
        model_specs = {
            name: ModelSpec(name, None, level)
            for name, level in zip(names, complexity_levels, strict=True)
        }
        predictions = np.where(is_correct, data.labels, 1 - data.labels)[:, None]
        return ModelRanking(data, model_specs, dict(zip(names, predictions, strict=True)))


@pytest.mark.parametrize(
    ("error_counts", "complexity_levels", "recommended", "tied"),
    [
        (
            [21, 20, 22],
            [ComplexityLevel.LINEAR, ComplexityLevel.LARGE, ComplexityLevel.LINEAR],
            "a",
            "abc",
        ),
        (
            [60, 20, 21],
            [ComplexityLevel.LINEAR, ComplexityLevel.LARGE, ComplexityLevel.SMALL],
            "c",
            "bc",
        ),
        (
            [61, 60, 20],
            [ComplexityLevel.LINEAR, ComplexityLevel.LARGE, ComplexityLevel.INSTANCE_BASED],
            "b",
            "c",
        ),
    ],
)
def test_simplest_tied_model_is_recommended(error_counts, complexity_levels, recommended, tied):
    """The models are "a", "b" and "c"; `tied` lists those statistically tied with the best."""
    ranking = SyntheticPredictions().rank_models(
        np.arange(200) >= np.c_[error_counts], complexity_levels
    )
    assert (ranking.recommended, "".join(ranking.tied_models)) == (recommended, tied)


def test_ties_are_monotonic_in_score():
    """Model "b" loses consistently to "a", and the lower-scoring "c" errs on other rows."""
    rows = np.arange(200)
    is_correct = np.array([rows >= 20, rows >= 27, rows < 171])
    ranking = SyntheticPredictions().rank_models(is_correct, [ComplexityLevel.LINEAR] * 3)
    scores = ranking.scores
    assert scores.estimate_difference("a", "b").low > 0 > scores.estimate_difference("a", "c").low
    assert ranking.tied_models == ["a", "b", "c"]


def test_selection_bias_correction():
    """The best of 20 random models scores above 0.6, but the corrected score is about 0.5."""
    uncorrected_scores, corrected_scores = [], []
    for seed in range(12):
        is_correct = np.random.default_rng(seed).random((20, 60)) < 0.5
        ranking = SyntheticPredictions(60).rank_models(is_correct, [ComplexityLevel.LINEAR] * 20)
        uncorrected_scores.append(ranking.scores.means.max())
        corrected_scores.append(ranking.estimate_corrected_score(ranking.recommended))
    assert (
        np.mean(uncorrected_scores) > 0.6
        and abs(np.mean([estimate.value for estimate in corrected_scores]) - 0.5) < 0.03
    )
    assert sum(estimate.low < 0.5 < estimate.high for estimate in corrected_scores) >= 11


def test_interval_width_reflects_group_count():
    is_correct = np.array([np.arange(200) // 10 % 4 > 0, np.ones(200, dtype=bool)])
    ungrouped, grouped = (
        SyntheticPredictions(200, size).rank_models(is_correct, [ComplexityLevel.LINEAR] * 2).scores
        for size in (1, 10)
    )
    assert ungrouped.estimate_score("a").low == pytest.approx(
        0.686, abs=0.01
    )  # Wilson interval of 150 of 200
    assert grouped.estimate_score("a").low < 0.56
    assert grouped.estimate_score("b").low < 0.85 < 0.97 < ungrouped.estimate_score("b").low < 0.99


def test_near_perfect_score_has_narrow_interval():
    ranking = SyntheticPredictions().rank_models(
        np.arange(200) != np.c_[[-1, 0, 1, 2]],
        [ComplexityLevel.LARGE, *[ComplexityLevel.LINEAR] * 3],
    )
    assert ranking.estimate_corrected_score(ranking.recommended).low > 0.93


def test_shuffled_labels_score_at_chance():
    frame = pd.read_csv(SEEDLINGS_PATH)
    frame["outcome"] = np.random.default_rng(0).permutation(frame["outcome"])
    result = luroth.study(frame, **FAST_OPTIONS)
    recommended_row = result.leaderboard.iloc[0]
    assert (
        recommended_row.ci_low < 0.5 < recommended_row.ci_high
        and "not clearly better than" in result.summary[1]
    )


@pytest.mark.parametrize("shape", ["two classes", "three", "wide", "pixels"])
@pytest.mark.parametrize("name", MODEL_SPECS)
def test_exported_predictor_matches_fitted_method(name, shape, tmp_path):
    if shape == "pixels":
        data = read_study_dataset(
            "images", {"folder": write_image_directory(tmp_path)}, StudyReadOptions()
        )
        data = replace(data, values=data.values[:, :30])
    else:
        sizes = [15, 25] if shape == "two classes" else [15, 25, 10]
        data = make_cross_validation(
            make_blob_frame(sizes, columns=60 if shape == "wide" else 4)
        ).data
    spec = MODEL_SPECS[name]
    training_data = FEW_SHOT.build_training_data(
        CrossValidation(data, CrossValidationConfig()).build_full_split(spec)[0], 0
    )
    fitted = spec.method.fit(training_data, spec.method.select_params(training_data))
    exported = Predictor.model_validate_json(
        export_predictor(fitted, training_data).model_dump_json()
    )
    new_rows = np.random.default_rng(0).permuted(data.values, axis=0)
    agreement = (
        exported.compute_scores(new_rows).argmax(axis=1) == fitted.predict(new_rows)
    ).mean()
    # If the pairwise votes of three classes form a cycle, the SVM breaks the tie differently.
    assert agreement >= (0.95 if name == "svm" and len(data.classes) > 2 else 1)
    assert exported.classifier.holds_rows == (spec.complexity == ComplexityLevel.INSTANCE_BASED)


def test_svm_with_pca_export():
    cv, svm = (
        make_cross_validation(make_blob_frame([1010, 1000], separation=4, columns=51)),
        MODEL_SPECS["svm"],
    )
    training_data = FEW_SHOT.build_training_data(cv.build_full_split(svm)[0], 0)
    fitted, new_rows = (
        svm.method.fit(training_data, svm.method.select_params(training_data)),
        cv.data.values[::10] * 0.3,
    )
    assert (
        export_predictor(fitted, training_data).compute_scores(new_rows).argmax(axis=1)
        == fitted.predict(new_rows)
    ).all()


def test_probability_calibration():
    def compute_mean_confidence(separation, column_count):
        """Return LDA's mean top probability on new rows of two Gaussian classes."""
        cv = make_cross_validation(make_blob_frame([20, 20], separation, column_count))
        model = fitting.fit_model(cv, MODEL_SPECS["lda"], Estimate(0.5, 0, 1))
        new_rows = make_blob_frame([50, 50], separation, column_count, seed=1).to_numpy()[:, :-1]
        return (
            model.convert_to_probabilities(model.compute_scores(new_rows), "uniform")
            .max(axis=1)
            .mean()
        )

    assert (
        compute_mean_confidence(0, column_count=200) < 0.7
        and compute_mean_confidence(30, column_count=4) > 0.9
    )


def test_summary_leaderboard_and_model_agree(seedlings_study, tmp_path):
    seedlings_study.model.save(tmp_path / "model.json")
    saved, recommended_row = (
        json.loads((tmp_path / "model.json").read_text()),
        seedlings_study.leaderboard.iloc[0],
    )
    assert seedlings_study.leaderboard["recommended"].tolist() == [True, False, False]
    assert (
        saved["model"]
        == recommended_row.model
        == seedlings_study.recommended
        == "logistic-regression"
    )
    assert saved["balanced_accuracy"] == pytest.approx(recommended_row.balanced_accuracy)
    assert (
        f"{recommended_row.balanced_accuracy:.1%}" in seedlings_study.summary[0]
        and not saved["holds_rows"]
    )
    curve = seedlings_study.learning_curve.query("model == @recommended_row.model")
    assert curve["training_rows"].is_monotonic_increasing and curve["training_rows"].max() == 128
    assert curve["balanced_accuracy"].iloc[-1] == recommended_row.cross_validated
    assert "<table" in seedlings_study._repr_html_() and "'tag'" in repr(seedlings_study)


def test_loaded_model_handles_missing_and_unseen_values(seedlings_study, tmp_path):
    seedlings_study.model.save(tmp_path / "model.json")
    model, frame = luroth.load_model(tmp_path / "model.json"), pd.read_csv(SEEDLINGS_PATH)
    assert get_scorer("roc_auc")(model, frame, frame["outcome"]) > 0.9
    new_rows = frame.iloc[:3, ::-1].assign(site="moor").astype(object)
    new_rows.iloc[1] = None
    np.testing.assert_array_equal(
        model.predict_proba(new_rows), seedlings_study.model.predict_proba(new_rows)
    )
    assert model.predict(new_rows).shape == (3,)
    with pytest.warns(UserWarning, match="'height_cm' runs from"):
        model.predict(frame.assign(height_cm=frame["height_cm"] * 10))


def test_version_1_loads_as_estimator():
    model = luroth.load_model(RELEASED_DIRECTORY / "model.json")
    frame = pd.read_csv(RELEASED_DIRECTORY / "measurements.csv")
    expected = pd.read_csv(RELEASED_DIRECTORY / "predictions.csv")["prediction"].tolist()
    assert model.predict(frame).tolist() == expected
    assert model.predict(frame.to_numpy()[:, :4]).tolist() == expected


def test_best_user_method_gets_python_snippet(tmp_path, monkeypatch):
    frame = make_blob_frame([50, 30], separation=0, columns=2)
    frame["x1"] = frame["x0"] + frame["x1"] * np.where(frame["kind"], 0.05, 0.001)
    monkeypatch.chdir(tmp_path)
    frame.to_csv("it's.csv", index=False)
    qda = "sklearn.discriminant_analysis:QuadraticDiscriminantAnalysis"
    data = {"title": "", "files": {"table": {"path": "it's.csv"}}, "read": {"label": "kind"}}
    methods = {"qda": {"estimator": qda, "params": {"tol": 0}}}
    config = StudyConfig.parse({"data": {"d": data}, "methods": methods, **FAST_OPTIONS})
    cv, model_specs = (
        make_cross_validation(frame),
        config.build_model_specs(config.cross_validation),
    )
    results = {name: cv.evaluate_model(spec) for name, spec in model_specs.items()}
    findings = compute_findings(cv, model_specs, results)
    diagnostics = compute_diagnostics(cv.data, results[findings.recommended.model])
    formatter = StudySummaryFormatter(findings, diagnostics)
    assert (
        formatter.findings.best == "qda" != formatter.saved_model.model
        and "cannot hold" in formatter.describe_selection()
    )

    exec(
        StudyDatasetReport("d", config.data["d"], config, formatter, tmp_path).python_snippet,
        namespace := {},
    )
    assert namespace["model"].score(frame, frame["kind"]) > 0.9
    assert namespace["model"].predict_proba(frame).shape == (80, 2)
    with pytest.raises(luroth.LurothError, match="your own code"):
        namespace["model"].save(tmp_path / "model.json")


def test_integer_column_labels():
    frame = make_blob_frame([8, 8], separation=9).set_axis(range(5), axis="columns")
    model = luroth.study(frame, label=4, ignore=[3], **FAST_OPTIONS).model
    assert model.fitted.inputs.columns == ["0", "1", "2"]
    assert model.score(frame, frame[4]) == 1


def test_instance_based_model_privacy_warning():
    result = luroth.study(make_blob_frame([6, 6]), model="gls-ensemble", **FAST_OPTIONS)
    assert "holds rows of your data, so keep" in result.summary[-1]
    assert "too few to decide" in "".join(result.summary)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": 3}, "seeds: unknown key"),
        ({"rivals": ["svn"]}, "rivals: there is no model 'svn'. Did you mean 'svm'"),
        ({"cross_validation": {"fold": 3}}, "fold: unknown key. Did you mean 'folds'"),
        ({"cross_validation": {"folds": 2}}, "cross_validation.folds: must be .* 3, but is 2"),
        ({"model": "svm", "rivals": []}, "model: there is no model 'svm'"),
        ({"methods": {"lda": {"estimator": "sklearn.svm:SVC"}}}, "uses that name"),
        ({"methods": {"m": {"estimator": "sklearn.svm:SVC"}}, "model": "m"}, "m is code"),
    ],
)
def test_invalid_config_is_rejected(change, message):
    with pytest.raises(luroth.LurothError, match=message):
        StudyConfig.parse(
            {"data": {"d": {"title": "d", "files": {"table": {"path": "d"}}}}} | change
        )


STUMP = {"column": [9, 0, 0], "threshold": [0, 0, 0], "left": [1, -1, -1], "right": [2, 0, 0]}


@pytest.mark.parametrize(
    "classifier",
    [
        {"kind": "os:system"},
        *(
            {"kind": "trees", "shares": [[1, 0]], "trees": [STUMP | corruption]}
            for corruption in (
                {"left": [0, -1, -1]},
                {"left": [3, -1, -1]},
                {"right": [2, 0, 1]},
                {"right": [2, 0, -1]},
                {"column": [10, 0, 0]},
                {"column": [-1, 0, 0]},
                {key: [] for key in STUMP},
            )
        ),
        *(
            {"kind": "support-vectors", "gamma": 1, "intercepts": [0], "projection": None}
            | {"coefficients": [[1, -1]], "vectors": [[0] * 10] * 2, "labels": labels}
            for labels in ([0], [1, 0], [0, 2])
        ),
        {"kind": "layers", "layers": [{"weights": [[1, 2]], "biases": [0, 0]}]},
        {"kind": "cosine", "neuron": None, "class_sums": [["a"]]},
        {"kind": "cosine", "neuron": None, "class_sums": [[1] * 10] * 3},
    ],
)
def test_corrupt_model_is_rejected(seedlings_study, tmp_path, classifier):
    seedlings_study.model.save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["predictor"]["classifier"] = {"kind": "trees", "shares": [[1, 0]], "trees": [STUMP]}
    path.write_text(json.dumps(content))
    load_model_file(path)
    content["predictor"]["classifier"] = classifier
    path.write_text(json.dumps(content))
    with pytest.raises(luroth.LurothError, match="is damaged"):
        load_model_file(path)
