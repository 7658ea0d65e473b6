"""The baselines match scikit-learn's, and every method learns a separable dataset."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from luroth.evaluation.method import Method
from luroth.evaluation.metrics import (
    compute_balanced_accuracy,
    compute_confusion_matrix,
    compute_macro_f1,
)
from luroth.evaluation.training_data import FeatureBounds, LabelledRows, TrainingData
from luroth.methods import _distances, discover_methods
from luroth.methods._leave_one_out import LeaveOneOutRows
from luroth.methods._scaled import derive_random_state


def make_blobs(class_count=3, samples_per_class=8, feature_count=5, separation=1.0):
    """Return training rows as (classes, rows, features), flat labels, and 30 queries per class."""
    rng = np.random.default_rng(0)
    centres = separation * rng.normal(size=(class_count, 1, feature_count))
    train, queries = (
        centres + rng.normal(size=(class_count, n, feature_count)) for n in (samples_per_class, 30)
    )
    return (
        train,
        np.repeat(np.arange(class_count), samples_per_class),
        queries.reshape(-1, feature_count),
    )


def make_training_data(train, labels, tuning=None):
    """Wrap the rows and labels of `make_blobs`, and optional `tuning` rows, as TrainingData."""
    rows = train.reshape(len(labels), -1)
    return TrainingData(
        "blobs",
        0,
        train.shape[1],
        len(train),
        LabelledRows(rows, labels),
        tuning,
        FeatureBounds.from_rows(rows),
    )


def fit_and_predict(method, training_data, queries):
    (predictions,) = method.predict(
        [method.fit(training_data, method.select_params(training_data))], queries
    )
    return predictions


def predict_by_cosine(rows, labels, queries):
    """Return, for each query, the class whose mean has the highest cosine similarity."""
    means = [rows[labels == label].mean(axis=0) for label in np.unique(labels)]
    return metrics.pairwise.cosine_similarity(queries, means).argmax(axis=1)


def make_reference(model):
    """Wrap a scikit-learn `model` as a function (rows, labels, queries) -> predictions."""
    return lambda rows, labels, queries: model.fit(rows, labels).predict(queries)


@pytest.mark.parametrize(
    ("estimator", "reference", "class_count"),
    [
        (_distances.CosineCentroidClassifier(), predict_by_cosine, 3),
        (_distances.NearestCentroid(), make_reference(NearestCentroid()), 3),
        (_distances.NearestNeighbours(1), make_reference(KNeighborsClassifier(1)), 3),
        (_distances.NearestNeighbours(5), make_reference(KNeighborsClassifier(5)), 2),
    ],
)
@pytest.mark.parametrize("standardise", [False, True])
@pytest.mark.parametrize(("samples_per_class", "feature_count"), [(8, 5), (3, 30)])
@pytest.mark.filterwarnings("ignore:.*zero standard deviation")
def test_distance_baseline_matches_sklearn(
    estimator, reference, class_count, standardise, samples_per_class, feature_count
):
    train, labels, queries = make_blobs(
        class_count, samples_per_class, feature_count, separation=0.3
    )
    train[..., 0] = 7
    train[0, 0, 0] = 9  # Without this row, the first feature is constant.
    rows = train.reshape(len(labels), -1)
    estimator.fit(rows, labels)
    assert estimator.predict(queries).tolist() == reference(rows, labels, queries).tolist()

    def predict_without_row(i):
        scaler = StandardScaler(with_mean=standardise, with_std=standardise)
        other_rows = scaler.fit_transform(np.delete(rows, i, 0))
        return reference(other_rows, np.delete(labels, i), scaler.transform(rows[[i]]))[0]

    actual = estimator.predict_leave_one_out(LeaveOneOutRows(rows, labels, standardise))
    assert actual.tolist() == [predict_without_row(i) for i in range(len(rows))]


@pytest.mark.parametrize(
    ("name", "reference", "feature_count"),
    [
        ("svm", SVC(C=10), 5),
        ("svm", SVC(C=10), 60),
        ("logistic-regression", LogisticRegression(), 5),
    ],
)
def test_untuned_baseline_matches_sklearn_pipeline(name, reference, feature_count):
    train, labels, queries = make_blobs(feature_count=feature_count, separation=0.2)
    rows = train.reshape(len(labels), -1)
    expected = make_reference(make_pipeline(StandardScaler(), reference))(rows, labels, queries)
    predictions = fit_and_predict(
        discover_methods()[name], make_training_data(train, labels), queries
    )
    assert predictions.tolist() == expected.tolist()


@pytest.mark.parametrize("samples_per_class", [8, 700])
def test_svm_2019_matches_sklearn(samples_per_class):
    """The rows are not standardised, since at unit variance gamma="auto" equals "scale"."""
    train, labels, queries = make_blobs(samples_per_class=samples_per_class, separation=0.2)
    training_data, queries = make_training_data(3 * train, labels), 3 * queries
    classifier = discover_methods()["svm-2019"].build_classifier(training_data, {})
    classifier.fit(*training_data.train)
    expected = SVC(C=1, gamma="auto").fit(*training_data.train).predict(queries)
    assert classifier.predict(queries).tolist() == expected.tolist()
    assert (SVC(C=1).fit(*training_data.train).predict(queries) != expected).any()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_network_matches_sklearn_on_centred_pixels():
    train, labels, queries = make_blobs(feature_count=30, separation=0.3)
    train, queries = ((180 + 15 * array).astype(np.uint8) for array in (train, queries))
    training_data, method = make_training_data(train, labels), discover_methods()["neural-network"]
    network = method.build_classifier(training_data, {})
    expected = make_reference(make_pipeline(StandardScaler(with_std=False), network))(
        training_data.train.values / np.float32(255), labels, queries / np.float32(255)
    )
    assert fit_and_predict(method, training_data, queries).tolist() == expected.tolist()


@pytest.mark.parametrize("name", discover_methods())
@pytest.mark.parametrize("samples_per_class", [1, 8])
def test_method_learns_separable_blobs(name, samples_per_class):
    method = discover_methods()[name]
    train, labels, queries = make_blobs(
        samples_per_class=max(samples_per_class, 2 if method.is_tuned else 1), separation=20
    )
    predictions = fit_and_predict(method, make_training_data(train, labels), queries)
    assert (predictions == np.repeat([0, 1, 2], 30)).mean() > 0.9


@pytest.mark.parametrize("name", ["nearest-centroid", "nearest-neighbour", "no-neuron-tuned"])
@pytest.mark.parametrize("has_tuning_set", [False, True])
def test_tuned_baseline_selects_best_candidate(name, has_tuning_set):
    train, labels, queries = make_blobs(separation=3)
    noise = np.random.default_rng(1).normal(size=len(labels) + len(queries))
    # A high-variance noise feature dominates the distances unless features are scaled separately.
    train[..., 0], queries[:, 0] = 1e4 * noise[:24].reshape(3, 8), 1e4 * noise[24:]
    query_labels, method = np.repeat([0, 1, 2], 30), discover_methods()[name]
    training_data = make_training_data(
        train, labels, LabelledRows(queries, query_labels) if has_tuning_set else None
    )
    assert method.score(training_data, {"scaling": "global", "k": 1}) < 0.6
    assert method.select_params(training_data)["scaling"] != "global"
    assert (fit_and_predict(method, training_data, queries) == query_labels).mean() > 0.85


def test_leave_one_out_standardisation_excludes_row():
    train, labels, _ = make_blobs(samples_per_class=3, feature_count=30, separation=0.3)
    training_data, model = (
        make_training_data(train, labels),
        make_pipeline(StandardScaler(), KNeighborsClassifier(1)),
    )
    expected = cross_val_predict(model, *training_data.train, cv=LeaveOneOut())
    predictions = discover_methods()["nearest-neighbour"].predict_leave_one_out(
        training_data, {"scaling": "standardised", "k": 1}
    )
    assert predictions.tolist() == expected.tolist()


def test_candidate_tie_selects_first():
    class TiedMethod(Method):
        def list_candidates(self, training_data):
            return [
                {"score": score, "index": index} for index, score in enumerate([0.2, 0.9, 0.9, 0.5])
            ]

        def score(self, training_data, params):
            return params["score"]

    assert TiedMethod().select_params(None)["index"] == 1


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_metrics_match_sklearn():
    rng = np.random.default_rng(0)
    labels, predictions = rng.choice([0, 0, 0, 1, 2], 60), rng.choice([0, 1, 3], 60)
    confusion = compute_confusion_matrix(labels, predictions, 5)
    assert compute_macro_f1(confusion) == pytest.approx(
        metrics.f1_score(labels, predictions, average="macro")
    )
    assert compute_balanced_accuracy(confusion) == pytest.approx(
        metrics.balanced_accuracy_score(labels, predictions)
    )


def test_vote_tie_selects_nearest_neighbour():
    model = _distances.NearestNeighbours(3)
    model.fit(np.array([[0.0], [1.0], [2.0]]), np.arange(3))
    assert model.predict(np.array([[0.1], [0.9], [1.9]])).tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["nearest-centroid", "nearest-neighbour", "no-neuron-tuned"])
def test_candidates_match_description(name):
    method = discover_methods()[name]
    candidates = method.list_candidates(make_training_data(*make_blobs()[:2]))
    described_values = re.findall(r"\d+|global|per-feature|standardised", method.description)
    assert {str(value) for params in candidates for value in params.values()} == set(
        described_values
    )


def test_random_state_differs_per_fit():
    training_data = make_training_data(*make_blobs()[:2])
    variants = [
        training_data,
        replace(training_data, seed=1),
        replace(training_data, samples_per_class=2),
        replace(training_data, dataset_name="other"),
    ]
    assert (
        len({derive_random_state(variant, name) for variant in variants for name in ("one", "two")})
        == 8
    )
