"""The grid search's tables: all parameter settings, the best ones, and the selected ones."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from luroth.evaluation.search_results import ALL_SEEDS
from luroth.experiments.learning_curves.tables.protocol_results import ProtocolResults
from luroth.reporting.tables import Row

BEST_CANDIDATE_COUNT = 5


def build_search_frames(result: ProtocolResults) -> Iterator[pd.DataFrame]:
    """Yield one frame per searched sample size."""
    grid = result.grid
    for size_index, samples_per_class in enumerate(grid.counts):
        correct = grid.correct[:, :, size_index]
        is_silent = correct[:, 0] < 0
        standard_deviation = correct.std(axis=1, ddof=1) if len(grid.seeds) > 1 else np.nan
        yield pd.DataFrame(
            {
                **result.key_columns,
                "scaling": grid.scaling,
                "b": grid.b,
                "q": grid.q,
                "epsilon": grid.epsilon,
                "samples_per_class": samples_per_class,
                "scored_on": result.metadata.scored_on,
                "silent": is_silent,
                "accuracy_mean": np.where(
                    is_silent, np.nan, correct.mean(axis=1) / grid.scored[size_index]
                ),
                "accuracy_sd": np.where(
                    is_silent, np.nan, standard_deviation / grid.scored[size_index]
                ),
            }
        )


def select_best_candidates(frame: pd.DataFrame) -> list[Any]:
    return (
        frame.nlargest(BEST_CANDIDATE_COUNT, "accuracy_mean")
        .dropna(subset="accuracy_mean")
        .drop(columns="silent")
        .to_dict("records")
    )


def iter_search_arrays(result: ProtocolResults) -> Iterator[tuple[str, Any]]:
    """Yield the score grid's arrays as ("DATASET/PROTOCOL/NAME", array), except the margins."""
    for name, array in result.grid.iter_arrays(f"{result.dataset}/{result.protocol}/"):
        if not name.endswith("/margin"):
            yield name, array


def build_selected_rows(result: ProtocolResults) -> Iterator[Row]:
    """Yield the rows of selected.csv: the parameter settings that the search selected."""
    columns = asdict(result.selected_candidates)
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        row = dict(zip(columns, values, strict=True))
        seed = "all" if row["seed"] == ALL_SEEDS else row["seed"]
        yield result.key_columns | row | {"seed": seed, "scored_on": result.metadata.scored_on}
