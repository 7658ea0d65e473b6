import numpy as np
import pytest

from luroth import GLSClassifier
from luroth.evaluation.protocols import HOLDOUT
from luroth.methods.gls import FixedParamsGLS
from tests.helpers.splits import (
    IMAGE_SPLITTER,
    TABULAR_SPLITTER,
    load_iris_dataset,
    make_image_dataset,
    make_split,
)


@pytest.mark.parametrize("scaling", ["global", "per-feature"])
@pytest.mark.parametrize("features", [("time",), ("rate", "energy")])
@pytest.mark.parametrize(
    ("load_dataset", "splitter"),
    [(load_iris_dataset, TABULAR_SPLITTER), (make_image_dataset, IMAGE_SPLITTER)],
)
def test_matches_public_classifier(load_dataset, splitter, features, scaling):
    data, method = load_dataset(), FixedParamsGLS(features=features)
    training_data = HOLDOUT.build_training_data(make_split(data, splitter, 5), 5)
    settings = [{"b": 0.55, "q": q, "epsilon": 0.1} for q in (0.15, 0.15, 0.72)]
    models = [method.fit(training_data, params | {"scaling": scaling}) for params in settings]
    scale = training_data.feature_bounds.get_range(scaling)
    predictions = method.predict(models, data.values)
    for params, model, actual in zip(settings, models, predictions, strict=True):
        expected = GLSClassifier(**params, features=features, scaling=scale)
        expected.fit(*training_data.train)
        np.testing.assert_array_equal(model.class_sums, expected.class_sums_)
        np.testing.assert_array_equal(actual, expected.predict(data.values))
