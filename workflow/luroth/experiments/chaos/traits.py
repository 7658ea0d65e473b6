"""Traits of each candidate's step function, for correlation with its score."""

from pathlib import Path

import numpy as np

from luroth.evaluation.grid_search import GridSearch
from luroth.neuron.grid import expand_pairs
from luroth.utils import archive
from luroth.utils.arrays import Floats, Ints


def run(output: Path, inputs: list[Path], settings: GridSearch) -> None:
    """Save one array per trait, over the non-silent candidates."""
    rows = []
    b, q = expand_pairs(settings.grid.b, settings.grid.q)
    for epsilon in settings.grid.epsilon:
        neurons = settings.build_neurons(epsilon)
        rows += [
            {
                "epsilon": epsilon,
                "b": b[index],
                "q": q[index],
                **compute_step_function_traits(*neurons.get_step_function(index)),
            }
            for index in np.flatnonzero(~neurons.is_silent).tolist()
        ]
    archive.save_columns(output, rows)


def compute_step_function_traits(starts: Floats, times: Ints) -> dict[str, float]:
    """Return the exact traits for inputs that are uniformly distributed on [0, 1).

    An input from `starts[i]` up to the next start has the firing time `times[i]`.
    """
    widths = np.diff(starts, append=1.0)
    probability_by_time = np.bincount(times, widths)
    ranks = (probability_by_time.cumsum() - probability_by_time / 2)[times] - 0.5
    std_product = np.sqrt((widths * ranks**2).sum() / 12)
    trend = (
        (widths * ranks * (starts + widths / 2 - 0.5)).sum() / std_product
        if std_product > 1e-9
        else 0.0
    )
    return {
        "monotonicity": abs(trend),
        "trend": trend,  # Spearman's correlation of the firing time with the input
        "time_at_zero": times[0] / max(times.max(), 1),
        "pieces": len(times),
        "orbit_steps": times.max() + 1,
    }
