"""Repeat some of a protocol's runs on many seeds, and keep only their accuracies."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.grid_selection import score_grid_block, select_candidates
from luroth.evaluation.protocols import PROTOCOLS_WITH_ORACLE
from luroth.evaluation.search_results import load_selected_candidates
from luroth.experiments.learning_curves.jobs.evaluate import evaluate_runs
from luroth.experiments.learning_curves.resampling_spec import ResamplingSpec
from luroth.utils import archive


def run(output: Path, dataset: Path, selection: Path, spec: ResamplingSpec) -> None:
    """Write an accuracy array MODEL/SAMPLES_PER_CLASS per run, and search scores under grid/."""
    data, protocol, candidates = (
        Dataset.load(dataset),
        PROTOCOLS_WITH_ORACLE[spec.protocol],
        load_selected_candidates(selection),
    )
    arrays: dict[str, Any] = defaultdict(list)
    if search := spec.search:
        seeds = list(range(spec.split_count))
        grid = score_grid_block(
            data, search.splitter, protocol, seeds, search.sample_sizes, search.grid_search
        )
        candidates = select_candidates(grid, per_seed=True)
        arrays.update(replace(grid, margin=np.empty(0)).iter_arrays("grid/"))
    for result in evaluate_runs(data, candidates, spec.splitter, protocol, spec.runs):
        arrays[f"{result.model}/{result.samples_per_class}"].append(
            np.mean(result.predictions == result.labels)
        )
    archive.save_arrays(output, arrays.items(), compress=True)
