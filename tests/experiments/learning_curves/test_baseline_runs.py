"""The assignment of the baselines' runs to jobs."""

import pytest

from luroth.evaluation.protocols import HOLDOUT
from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec
from tests.helpers.splits import load_config


@pytest.mark.parametrize(
    ("dataset_name", "expected_wildcards"),
    [("mnist", {"fixed-rivals"}), ("cifar10", {"svm", "lda"})],
)
def test_fixed_baselines_share_job_unless_test_set_is_large(dataset_name, expected_wildcards):
    config = load_config({"rivals": ["no-neuron-tuned", "svm", "lda"]})
    jobs = EvaluationSpec(config, dataset_name, HOLDOUT).list_evaluation_jobs()
    assert {job.wildcards["method"] for job in jobs} == {"gls", "tuned-rivals", *expected_wildcards}
