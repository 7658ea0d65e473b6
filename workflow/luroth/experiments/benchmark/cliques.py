"""The groups of methods that a critical-difference diagram joins."""

from collections.abc import Iterable, Sequence

from luroth.reporting.charts.specs import CliqueBar

SIGNIFICANCE_LEVEL = 0.05


def find_cliques(
    ranked_models: Sequence[str], p_values: Iterable[tuple[str, str, float]]
) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal run of models with no significant pair.

    `p_values` has the two models of each pair, in either order, and their corrected p-value.
    An untested pair is never joined, and a run has at least two models.
    """
    joinable_pairs = {frozenset(pair) for *pair, p in p_values if p >= SIGNIFICANCE_LEVEL}
    cliques: list[tuple[int, int]] = []
    for first in range(len(ranked_models)):
        last = first
        while last + 1 < len(ranked_models) and all(
            frozenset((model, ranked_models[last + 1])) in joinable_pairs
            for model in ranked_models[first : last + 1]
        ):
            last += 1
        if last > first and (not cliques or last > cliques[-1][1]):
            cliques.append((first, last))
    return cliques


def build_clique_bars(cliques: Sequence[tuple[int, int]]) -> list[CliqueBar]:
    """Assign the result of `find_cliques` to as few columns as keep overlapping bars apart."""
    column_count = max(
        (sum(first <= index <= last for first, last in cliques) for index, _ in cliques), default=1
    )
    return [CliqueBar(*clique, index % column_count) for index, clique in enumerate(cliques)]
