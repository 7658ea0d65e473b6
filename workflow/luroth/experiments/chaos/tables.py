"""The chaos experiment's result tables: random orbits, step function traits and precision."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd

from luroth.evaluation.intervals import BootstrapReplicates, compute_t_interval
from luroth.evaluation.protocols import PROTOCOLS
from luroth.evaluation.results import load_evaluation_results
from luroth.evaluation.scoring import ScoredResults
from luroth.evaluation.search_results import load_score_grid
from luroth.experiments.chaos.metadata import METHOD_BY_ORBIT, ChaosMetadata, list_noise_methods
from luroth.pipeline.job_inputs import JobInputs
from luroth.reporting.tables import Row, write_frames, write_rows
from luroth.utils.archive import NpzArchive

CHAOTIC_METHOD = METHOD_BY_ORBIT["chaotic"]
PARAM_COLUMNS = ["epsilon", "b", "q"]
TRAIT_COLUMNS = ["monotonicity", "trend", "time_at_zero", "pieces", "orbit_steps"]


def run(output: list[Path], inputs: list[Path], metadata: ChaosMetadata) -> None:
    output_directory, files = output[0].parent, JobInputs(inputs)
    _write_comparisons(output_directory, files, metadata)
    trait_rows: list[Row] = []
    precision_rows: list[Row] = []
    frames = []
    for name, dataset in metadata.datasets.items():
        for orbit, method in METHOD_BY_ORBIT.items():
            traits = _load_frame(
                files.find_single_path("experiments/chaos", dataset.grid_of, f"traits-{orbit}")
            )
            selection_path = files.find_single_path(name, dataset.cells_from, method, "selected")
            candidates = _build_candidate_frame(selection_path, traits, metadata.best_share)
            key = {"dataset": name, "protocol": dataset.cells_from, "orbit": orbit}
            frames.append(candidates.assign(**key)[[*key, *candidates]])
            trait_rows += ({**key, **row} for row in build_trait_rows(candidates))
            if orbit == "chaotic":
                changes = _load_frame(
                    files.find_single_path("experiments/chaos", dataset.grid_of, "precision")
                )
                precision_rows += (
                    {**key, **row}
                    for row in build_precision_rows(changes, candidates, metadata.changed_share)
                )
    write_frames(output_directory / "chaos_cells.csv", frames)
    write_rows(output_directory / "chaos_traits.csv", trait_rows)
    write_rows(output_directory / "chaos_precision.csv", precision_rows)


def _write_comparisons(output_directory: Path, files: JobInputs, metadata: ChaosMetadata) -> None:
    """Write chaos.csv and chaos_noises.csv: chaotic against random orbits, mean and per set."""
    noise_methods = list_noise_methods(metadata.noises)
    mean_rows: list[Row] = []
    noise_rows: list[Row] = []
    for name, protocol in product(metadata.datasets, PROTOCOLS):
        if results := _load_scored_results(files, name, protocol, noise_methods):
            for samples_per_class in sorted(
                {samples_per_class for _, samples_per_class in results.model_scores}
            ):
                key = {
                    "dataset": name,
                    "protocol": protocol,
                    "samples_per_class": samples_per_class,
                }
                mean_rows.append(
                    {**key, **compare_with_noise_mean(results, samples_per_class, noise_methods)}
                )
                noise_rows += (
                    {**key, **row}
                    for row in _compare_with_each_noise(results, samples_per_class, noise_methods)
                )
    write_rows(output_directory / "chaos.csv", mean_rows)
    write_rows(output_directory / "chaos_noises.csv", noise_rows)


def _load_scored_results(
    files: JobInputs, name: str, protocol: str, noise_methods: list[str]
) -> ScoredResults | None:
    """Load the GLS results for each orbit type, with the `method` wildcard as the model name."""
    evaluations = [
        replace(evaluation, model=method)
        for method in (CHAOTIC_METHOD, *noise_methods)
        for path in files.find_evaluation_paths(name, protocol, method)
        for evaluation in load_evaluation_results(path)
        if evaluation.model == "gls"
    ]
    return (
        ScoredResults(evaluations, files.read_class_count(name), name, protocol)
        if evaluations
        else None
    )


def compare_with_noise_mean(
    results: ScoredResults, samples_per_class: int, noise_methods: list[str]
) -> Row:
    """Estimate the chaotic accuracy minus the mean accuracy of `noise_methods`.

    The sets of random orbits are a sample too, so their variance widens the interval.
    """
    chaotic = results.model_scores[CHAOTIC_METHOD, samples_per_class].replicates
    random = [
        results.model_scores[noise_method, samples_per_class].replicates
        for noise_method in noise_methods
    ]
    noise_means = np.array([replicates.seed_means.mean() for replicates in random])
    difference = results.bootstrap.estimate_mean(chaotic - BootstrapReplicates.compute_mean(random))
    return {
        "seeds": len(chaotic.seed_means),
        "chaotic_accuracy": chaotic.seed_means.mean(),
        "random_accuracy": noise_means.mean(),
        **difference.add_uncertainty(compute_t_interval(noise_means)).to_columns("difference"),
        "noises": len(noise_methods),
        "noises_behind": np.count_nonzero(noise_means < chaotic.seed_means.mean() - 1e-12),
        "worst_noise": noise_means.min(),
        "best_noise": noise_means.max(),
    }


def _compare_with_each_noise(
    results: ScoredResults, samples_per_class: int, noise_methods: list[str]
) -> Iterator[Row]:
    """Yield the chaotic accuracy minus that of each set of random orbits in `noise_methods`."""
    for noise_method in noise_methods:
        yield {
            "noise": noise_method.removeprefix("gls-"),
            "accuracy": results.model_scores[noise_method, samples_per_class].accuracies.mean(),
            **results.estimate_difference(
                (CHAOTIC_METHOD, samples_per_class), (noise_method, samples_per_class)
            ).to_columns("difference"),
        }


def _load_frame(path: Path) -> pd.DataFrame:
    return pd.DataFrame(dict(NpzArchive(path)))


def _build_candidate_frame(
    selection: Path, traits: pd.DataFrame, best_fraction: float
) -> pd.DataFrame:
    """Return the non-silent candidates' traits and mean scores at the largest searched size."""
    grid = load_score_grid(selection)
    scores = {
        "samples_per_class": grid.counts[-1],
        "accuracy": grid.correct[:, :, -1].mean(axis=1) / grid.scored[-1],
    }
    axes = {"scaling": grid.scaling, "epsilon": grid.epsilon, "b": grid.b, "q": grid.q}
    candidates = pd.DataFrame(axes | scores).merge(traits, on=PARAM_COLUMNS)
    ranks = candidates["accuracy"].rank(method="first")
    group_size = ceil(best_fraction * len(candidates))
    group = np.select(
        [ranks > len(candidates) - group_size, ranks <= group_size], ["best", "worst"], "middle"
    )
    return candidates.assign(group=group)


def build_trait_rows(candidates: pd.DataFrame) -> Iterator[Row]:
    """Yield each trait's rank correlation with accuracy, and its medians and maxima by group.

    `candidates` is the whole grid, not a sample, so these statistics have no interval.
    """
    best, worst = (candidates[candidates["group"] == group] for group in ("best", "worst"))
    # Round, so that floating-point error does not break ties between equal traits.
    correlations = (
        candidates[["accuracy", *TRAIT_COLUMNS]].round(9).corr(method="spearman")["accuracy"]
    )
    for trait in TRAIT_COLUMNS:
        yield {
            "trait": trait,
            "samples_per_class": candidates["samples_per_class"].iloc[0],
            "cells": len(candidates),
            "best_cells": len(best),
            "rank_correlation": correlations[trait],
            "median_of_best": best[trait].median(),
            "median_of_all": candidates[trait].median(),
            "median_of_worst": worst[trait].median(),
            "greatest_of_best": best[trait].max(),
            "greatest_of_all": candidates[trait].max(),
        }


def build_precision_rows(
    changes: pd.DataFrame, candidates: pd.DataFrame, threshold: float
) -> Iterator[Row]:
    """Yield, per number type, the counts of candidates that differ from float64.

    A candidate has changed if its firing time differs on more than `threshold` of [0, 1).
    """
    best = candidates.loc[candidates["group"] == "best", PARAM_COLUMNS].drop_duplicates()
    for arithmetic, rows in changes.groupby("arithmetic", sort=False):
        firing, silent = rows[~rows["silent_in_float64"]], rows[rows["silent_in_float64"]]
        yield {
            "arithmetic": arithmetic,
            "cells": len(firing),
            "changed": (firing["share_changed"] > threshold).sum(),
            "changed_at_a_grey_level": (firing["grey_levels_changed"] > 0).sum(),
            "fell_silent": firing["silent"].sum(),
            "best_cells": len(best),
            "best_changed": (
                firing.merge(best, on=PARAM_COLUMNS)["share_changed"] > threshold
            ).sum(),
            "silent_in_float64": len(silent),
            "began_to_fire": (~silent["silent"]).sum(),
        }
