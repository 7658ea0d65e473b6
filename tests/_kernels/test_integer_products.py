"""The int16 dot products of pixels and firing times must equal exact integer products."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

from luroth._kernels.integer_products import PackedIntegerVectors
from luroth.methods._distances import NearestNeighbours, predict_cosine_batch
from luroth.neuron.cosine import compute_cosines, find_argmax
from tests.helpers.kernels import assert_products_match


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 7, 3), (8, 64, 80), (13, 785, 161)])
@pytest.mark.parametrize("background", [0, 39, 255])
def test_dot_products_for_shapes_and_backgrounds(shape, background):
    assert_products_match(*shape, background=background)


@pytest.mark.parametrize("max_row_value", [255, 32_767, 32_768])
@pytest.mark.parametrize("max_vector_value", [0, 32_767, 32_768, 2**24])
def test_dot_products_do_not_overflow(max_row_value, max_vector_value):
    assert_products_match(6, 601, 4, max_row_value, max_vector_value)


@pytest.mark.parametrize("vector", [[0.5, 1.0], [-40_000.0, 1.0]])
def test_non_int16_vectors_are_not_truncated(vector):
    rows = np.array([[2, 3]], dtype=np.uint8)
    assert_array_equal(
        PackedIntegerVectors(np.array([vector])).compute_dot_products(rows),
        rows @ np.array([vector]).T,
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_batch_prediction_matches_individual_models(dtype):
    rng = np.random.default_rng(0)
    rows = rng.integers(3, size=(900, 6)).astype(dtype)
    sums = rng.integers(4, size=(40, 5, 6)) * 1.0
    rows[0] = sums[0, 0] = 0
    expected = [find_argmax(compute_cosines(rows, class_sums)) for class_sums in sums]
    assert_array_equal(list(predict_cosine_batch(sums, rows)), expected)


def test_nearest_neighbours_match_sklearn():
    rng = np.random.default_rng(0)
    train_rows, test_rows = (
        rng.integers(256, size=(row_count, 90), dtype=np.uint8) for row_count in (600, 700)
    )
    labels = rng.integers(2, size=len(train_rows))
    (estimator := NearestNeighbours(3)).fit(train_rows, labels)
    reference = KNeighborsClassifier(3).fit(train_rows / 255, labels)
    assert_array_equal(estimator.predict(test_rows), reference.predict(test_rows / 255))
