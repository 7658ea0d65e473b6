"""Data leakage: no method's fit depends on rows that its protocol forbids."""

from dataclasses import dataclass, field, replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.grid_selection import score_grid_block, select_candidates
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import FEW_SHOT, PROTOCOLS, PROTOCOLS_WITH_ORACLE
from luroth.evaluation.splitters import HeldOutData
from luroth.experiments.base import discover_experiments
from luroth.experiments.follow_ups import replication as follow_ups
from luroth.experiments.suite.ablations import ABLATIONS
from luroth.experiments.suite.variants import VARIANTS
from luroth.methods import discover_methods
from luroth.methods.configured import ConfiguredMethod
from luroth.methods.gls import FixedParamsGLS
from luroth.methods.no_neuron import NoNeuron
from tests.helpers.splits import (
    GRID,
    IMAGE_SPLITTER,
    TABULAR_SPLITTER,
    load_config,
    load_iris_dataset,
    make_image_dataset,
)

METHODS = discover_methods() | {
    "gls": FixedParamsGLS(),
    "no-neuron": NoNeuron(("per-feature",)),
    "configured": ConfiguredMethod("sklearn.naive_bayes:GaussianNB"),
}
# These run only under few-shot, so they need not use the rows that other protocols allow.
SUITE_METHODS = VARIANTS | ABLATIONS
DATASETS = {
    "tabular": (load_iris_dataset, TABULAR_SPLITTER),
    "images": (make_image_dataset, IMAGE_SPLITTER),
}
SEED, TRAINING_SIZE = 3, 4
# The subsets that each protocol may use besides its training rows. Duplicated here, so that an
# error in protocols.py does not change the expectation.
ALLOWED_SUBSETS = {
    "blog": {"tuning": "test", "values": {"validation", "test", "unused"}},
    "oracle": {"tuning": "test", "values": {"validation", "test", "unused"}},
    "holdout": {"tuning": "validation", "values": {"validation", "unused"}},
    "few-shot": {"tuning": None, "values": set()},
}
SUBSETS = {"validation", "test", "unused"}


@dataclass
class RecordingMethod:
    """A wrapper that records a method's candidate scores and predictions on fixed probe rows."""

    method: object
    probes: np.ndarray
    outputs: list = field(default_factory=list)

    def __getattr__(self, name):
        return getattr(self.method, name)

    def select_params(self, training_data):
        if len(candidates := self.method.list_candidates(training_data)) > 1:
            self.outputs.append([self.method.score(training_data, params) for params in candidates])
        return self.method.select_params(training_data)

    def predict(self, models, rows):
        """Batch the probes with the test rows, to detect a model that fits on its input batch."""
        for predictions in self.method.predict(models, np.concatenate([self.probes, rows])):
            self.outputs.append(predictions[: len(self.probes)].tolist())
            yield predictions[len(self.probes) :]


def perturb_rows(data, value_rows=(), label_rows=()):
    """Return a copy with out-of-range `value_rows` and different labels in `label_rows`."""
    perturbed = replace(data, values=data.values.copy(), labels=data.labels.copy())
    value_rows, label_rows = list(value_rows), list(label_rows)
    perturbed.values[value_rows] = 255 - perturbed.values[value_rows]
    perturbed.labels[label_rows] = (perturbed.labels[label_rows] + 1) % 3
    return perturbed


@cache
def record_fit(name, protocol, data_kind, values=frozenset(), labels=frozenset()):
    """Return the parameters and recorded outputs of a fit with the named subsets perturbed."""
    load_dataset, splitter = DATASETS[data_kind]
    data, method = load_dataset(), (METHODS | SUITE_METHODS)[name]
    protocol = PROTOCOLS_WITH_ORACLE[protocol]
    # The additional training rows of the larger size belong to the "unused" subset.
    (split,) = splitter.generate_splits(data, {SEED: [TRAINING_SIZE, TRAINING_SIZE + 3]})
    validation, test = split.held_out.validation_indices, split.held_out.test_indices
    subsets = {
        "train": split.select_training_indices(TRAINING_SIZE),
        "validation": validation,
        "test": test,
    }
    subsets["unused"] = np.setdiff1d(range(len(data.labels)), np.concatenate([*subsets.values()]))
    perturbed = perturb_rows(
        data, *([row for subset in names for row in subsets[subset]] for names in (values, labels))
    )
    splits = [
        replace(
            split, training_sizes=[TRAINING_SIZE], held_out=HeldOutData(perturbed, validation, test)
        )
    ]

    permuted_values = np.random.default_rng(0).permuted(data.values, axis=0)
    recorder = RecordingMethod(method, np.concatenate([data.values, permuted_values]))
    select_params = None
    if name == "gls":
        stub_splitter = SimpleNamespace(generate_splits=lambda *_: splits)
        grid_search = GridSearch(GRID._replace(scaling=["per-feature"]))
        grid = score_grid_block(
            perturbed, stub_splitter, protocol, [SEED], [TRAINING_SIZE], grid_search
        )
        recorder.outputs += [grid.correct.tolist(), np.nan_to_num(grid.margin).tolist()]

        def select_params(_):
            return select_candidates(grid, True).get_params("selected", SEED, TRAINING_SIZE)

    (result,) = evaluate_method(name, recorder, protocol, splits, select_params=select_params)
    return dict(result.params), recorder.outputs


def test_allowed_sets_cover_all_protocols():
    assert ALLOWED_SUBSETS.keys() == PROTOCOLS_WITH_ORACLE.keys() >= PROTOCOLS.keys()


@pytest.mark.parametrize("data_kind", DATASETS)
@pytest.mark.parametrize("protocol", PROTOCOLS_WITH_ORACLE)
@pytest.mark.parametrize("name", METHODS | SUITE_METHODS)
def test_forbidden_rows_do_not_affect_model(name, protocol, data_kind):
    method = (METHODS | SUITE_METHODS)[name]
    uses_validation = method.is_trained_on_validation
    is_training_only = method.is_training_only or (uses_validation and protocol != "holdout")
    allowed = ALLOWED_SUBSETS[FEW_SHOT.name if is_training_only else protocol]
    values = frozenset(SUBSETS - allowed["values"])
    labels = frozenset(
        SUBSETS - {allowed["tuning"] if method.is_tuned or uses_validation else None}
    )
    assert record_fit(name, protocol, data_kind, values, labels) == record_fit(
        name, protocol, data_kind
    )


@pytest.mark.parametrize("protocol", PROTOCOLS_WITH_ORACLE)
@pytest.mark.parametrize("name", METHODS)
def test_allowed_rows_affect_model(name, protocol):
    method, before = METHODS[name], record_fit(name, protocol, "tabular")
    assert record_fit(name, protocol, "tabular", values=frozenset({"train"})) != before
    if (
        method.is_tuned
        and not method.is_training_only
        and (subset := ALLOWED_SUBSETS[protocol]["tuning"])
    ):
        assert record_fit(name, protocol, "tabular", labels=frozenset({subset})) != before


@pytest.mark.parametrize(
    ("protocol", "subset", "is_used"),
    [("blog", "test", True), ("holdout", "unused", True), ("oracle", "test", False)],
)
def test_scaling_set_determines_feature_range(protocol, subset, is_used):
    """Perturbing the values of `subset` changes the fit only if `protocol` scales on those rows."""
    before = record_fit("no-neuron", protocol, "tabular")
    assert (record_fit("no-neuron", protocol, "tabular", frozenset({subset})) != before) == is_used


def test_replication_splits_scale_on_training_rows():
    config = load_config({"follow_ups": {"splits": 2}})
    replication = discover_experiments()["follow_ups"].build_job_specs(config)["cfx-iris"].settings

    def evaluate_first_split(data):
        return [
            result
            for result in follow_ups.evaluate_replication(data, replication)
            if result.seed == 0
        ]

    before = evaluate_first_split(load_iris_dataset())
    after = evaluate_first_split(
        perturb_rows(load_iris_dataset(), value_rows=before[0].test_indices[:1])
    )
    assert [result.model for result in before] == ["gls", "no-neuron-matched", "lda"]
    for expected, actual in zip(before, after, strict=True):
        assert expected.predictions[1:].tolist() == actual.predictions[1:].tolist()
