"""Store the firing-time matrices of the parameter settings that the learning curves use."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.method import Params
from luroth.evaluation.protocols import PROTOCOLS_WITH_ORACLE, Protocol
from luroth.evaluation.runs import MethodRunSpec
from luroth.evaluation.search_results import SelectedCandidates, load_selected_candidates
from luroth.evaluation.splitters import HoldoutSplitter, Split, Splitter
from luroth.methods.gls import FixedParamsGLS
from luroth.neuron.firing import Neuron
from luroth.neuron.maps import load_map
from luroth.neuron.scaling import Range
from luroth.utils.archive import NpzRecord
from luroth.utils.arrays import Array, Ints


@dataclass(frozen=True)
class FiringTimeMatrix(NpzRecord):
    """One parameter setting's firing times, for the splits that use it. See docs/results.md."""

    seeds: Ints
    counts: Ints
    rows: Ints  # row numbers in the dataset
    labels: Ints
    train: Ints  # (seeds, classes, n): indices into `rows`, padded with -1
    scored: Ints  # the test rows' indices into `rows`
    role: str  # selected, worst or blog
    scaling: str
    b: float
    q: float
    epsilon: float
    times: Array  # (rows, features), in the smallest unsigned type that holds them


@dataclass
class _MatrixSpec:
    role: str
    params: Params
    feature_range: Range
    splits: dict[int, Split] = field(default_factory=dict)
    sample_sizes: set[int] = field(default_factory=set)


def run(
    output: Path,
    dataset: Path,
    selection: Path,
    splitter: HoldoutSplitter,
    protocol: str,
    runs: list[MethodRunSpec],
) -> None:
    matrices = extract_matrices(
        Dataset.load(dataset),
        load_selected_candidates(selection),
        splitter,
        PROTOCOLS_WITH_ORACLE[protocol],
        runs,
    )
    FiringTimeMatrix.save_all(output, matrices, compress=True)


def extract_matrices(
    data: Dataset,
    candidates: SelectedCandidates,
    splitter: Splitter,
    protocol: Protocol,
    runs: list[MethodRunSpec],
) -> Iterator[FiringTimeMatrix]:
    """Return one matrix per distinct run, parameter setting, feature range and held-out set."""
    specs: dict[object, _MatrixSpec] = {}
    # The first run uses the selected parameters, and has every seed and sample size.
    for split in splitter.generate_splits(data, runs[0].schedule):
        for size in split.training_sizes:
            training_data = protocol.build_training_data(split, size)
            for method_run in (
                method_run for method_run in runs if size in method_run.schedule[split.seed]
            ):
                tuning_size = method_run.tuning_sizes.get(size, size)
                params = method_run.resolve_params(
                    candidates,
                    training_data
                    if tuning_size == size
                    else protocol.build_training_data(split, tuning_size),
                )
                feature_range = training_data.feature_bounds.get_range(params["scaling"])
                key = method_run.name, *params.values(), feature_range, split.held_out
                spec = specs.setdefault(
                    key, _MatrixSpec(method_run.role or "blog", params, feature_range)
                )
                spec.splits[split.seed] = split
                spec.sample_sizes.add(size)
    gls = FixedParamsGLS(**runs[0].method_fields)
    return (_compute_matrix(data, gls, spec) for spec in specs.values())


def _compute_matrix(data: Dataset, gls: FixedParamsGLS, spec: _MatrixSpec) -> FiringTimeMatrix:
    """Compute the firing times of the training and test rows of `spec.splits`."""
    splits, max_size = list(spec.splits.values()), max(spec.sample_sizes)
    train = np.full((len(splits), len(data.classes), max_size), -1)
    for padded_indices, split in zip(train, splits, strict=True):
        train_indices = np.stack(split.train_indices_by_class)[:, :max_size]
        padded_indices[:, : train_indices.shape[1]] = train_indices
    test_indices = splits[0].held_out.test_indices
    rows = np.union1d(train[train >= 0], test_indices)
    params, values = spec.params, data.values[rows]
    neuron = Neuron.from_params(
        params["b"], params["q"], params["epsilon"], gls.max_steps, load_map(gls.map)
    )
    dtype = np.min_scalar_type(int(neuron.times.max()))
    times = neuron.extract_compact_features(values, spec.feature_range).astype(dtype, copy=False)
    return FiringTimeMatrix(
        seeds=np.array(list(spec.splits)),
        counts=np.array(sorted(spec.sample_sizes)),
        rows=rows,
        labels=data.labels[rows],
        train=np.where(train >= 0, np.searchsorted(rows, train), -1),
        scored=np.searchsorted(rows, test_indices),
        role=spec.role,
        times=times,
        **params,
    )
