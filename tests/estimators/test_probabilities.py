"""`predict_proba`: the temperature calibration, and the quality of the probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_iris
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from luroth import GLSClassifier, GLSClassifierCV
from tests.helpers import reference

X, Y = load_iris(return_X_y=True)


def test_temperature_minimises_leave_one_out_loss():
    rows, labels = X[:101:7], Y[:101:7]
    rows, labels = np.vstack([rows, X[-1]]), np.append(labels, 2)  # a class of one row
    model = GLSClassifier(scaling="per-feature").fit(rows, labels)
    times, row_count = model.extract_features(rows), len(rows)
    times_by_class = [times[labels == label] for label in range(3)]
    leave_one_out_cosines = [
        reference.compute_class_cosines(
            times[row],
            [times[(labels == label) & (np.arange(row_count) != row)] for label in range(3)],
        )
        for row in range(row_count - 1)
    ]
    scores = np.array(
        leave_one_out_cosines
        + [
            reference.compute_class_cosines(class_times.sum(axis=0), times_by_class)
            for class_times in times_by_class
        ]
    )
    targets = (row_count * np.eye(3)[[*labels[:-1], 0, 1, 2]] + 1) / (row_count + 3)
    weights = [1] * (row_count - 1) + [1 / 3] * 3
    losses = [
        -(targets * log_softmax(scores / (model.temperature_ * factor), axis=1)).sum(1) @ weights
        for factor in (0.999, 1, 1.001)
    ]
    assert np.argmin(losses) == 1
    expected = softmax(
        np.array(reference.compute_class_cosines(times[0], times_by_class)) / model.temperature_
    )
    assert_allclose(model.predict_proba(rows[:1])[0], expected)


@pytest.mark.parametrize("stride", [50, 10, 2])
def test_probabilities_match_predict_and_outperform_uniform(stride):
    model = GLSClassifier(scaling="per-feature").fit(X[::stride], Y[::stride])
    probabilities = model.predict_proba(X[1::2])
    assert_array_equal(probabilities.argmax(axis=1), model.predict(X[1::2]))
    assert log_loss(Y[1::2], probabilities) < np.log(3)


@pytest.mark.parametrize("train_size", [30, 600])
def test_noise_gives_near_uniform_probabilities(train_size):
    noise = np.random.default_rng(0).random((train_size + 300, 50))
    labels = np.arange(train_size + 300) % 3
    model = GLSClassifier().fit(noise[:train_size], labels[:train_size])
    probabilities = model.predict_proba(noise[train_size:])
    assert_array_equal(probabilities.argmax(axis=1), model.predict(noise[train_size:]))
    assert log_loss(labels[train_size:], probabilities) < 1.05 * np.log(3)


def test_soft_voting_and_roc_auc():
    voting_classifier = VotingClassifier(
        [("gls", GLSClassifierCV()), ("bayes", GaussianNB())], voting="soft"
    )
    for model in (GLSClassifierCV(), voting_classifier):
        assert cross_val_score(model, X, Y, cv=3, scoring="roc_auc_ovr").mean() > 0.95
