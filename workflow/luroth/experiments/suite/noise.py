"""Compare the few-shot search over chaotic orbits with the same search over noise orbits.

Each seed has its own noise, so the variance between seeds includes that between noises.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from luroth.datasets.dataset import Dataset
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.grid_selection import score_grid_block, select_candidates
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import FEW_SHOT
from luroth.evaluation.results import EvaluationResult
from luroth.evaluation.scoring import ScoredResults
from luroth.evaluation.search_results import SelectedCandidates, load_selected_candidates
from luroth.evaluation.splitters import HoldoutSplitter, Split
from luroth.methods.gls import FixedParamsGLS
from luroth.methods.no_neuron import NoNeuron
from luroth.neuron.maps import noise
from luroth.utils import archive


@dataclass(frozen=True)
class NoiseComparisonSpec:
    """The splits and the grid search of the few-shot learning curve, at one sample size."""

    splitter: HoldoutSplitter
    samples_per_class: int
    seed_count: int
    grid_search: GridSearch


def run(output: Path, inputs: list[Path], settings: NoiseComparisonSpec) -> None:
    """Save GLS's paired accuracy difference from each ablation.

    `inputs` are the dataset and the few-shot learning curve's selection of GLS parameters.
    """
    dataset, size = Dataset.load(inputs[0]), settings.samples_per_class
    results = ScoredResults(
        evaluate_models(dataset, load_selected_candidates(inputs[1]), settings),
        len(dataset.classes),
        settings.splitter.dataset_name,
        FEW_SHOT.name,
    )
    rows = [
        {
            "rival": ablation,
            "samples_per_class": size,
            "seeds": settings.seed_count,
            "gls_accuracy": results.model_scores["gls", size].accuracies.mean(),
            "rival_accuracy": results.model_scores[ablation, size].accuracies.mean(),
            **results.estimate_difference(("gls", size), (ablation, size)).to_columns("difference"),
        }
        for ablation in ("gls-noise", "no-neuron")
    ]
    archive.save_columns(output, rows)


def evaluate_models(
    dataset: Dataset, gls_selection: SelectedCandidates, settings: NoiseComparisonSpec
) -> Iterator[EvaluationResult]:
    """Yield the results of `gls`, `gls-noise` and `no-neuron` for every seed."""
    seeds, sample_sizes = list(range(settings.seed_count)), [settings.samples_per_class]
    splitter, grid_search = settings.splitter, settings.grid_search
    splits = list(splitter.generate_splits(dataset, dict.fromkeys(seeds, sample_sizes)))

    def evaluate_selection(
        name: str, map_name: str, selection: SelectedCandidates, selection_splits: list[Split]
    ) -> Iterator[EvaluationResult]:
        return evaluate_method(
            name,
            FixedParamsGLS(map_name, grid_search.max_steps),
            FEW_SHOT,
            selection_splits,
            select_params=lambda data: selection.get_params(
                "selected", data.seed, data.samples_per_class
            ),
        )

    yield from evaluate_selection("gls", grid_search.map, gls_selection, splits)
    for split in splits:
        search = replace(grid_search, map=noise(split.seed).name)
        scores = score_grid_block(dataset, splitter, FEW_SHOT, [split.seed], sample_sizes, search)
        selection = select_candidates(scores, per_seed=True)
        yield from evaluate_selection("gls-noise", search.map, selection, [split])
    no_neuron = NoNeuron((grid_search.grid.scaling[0],))
    yield from evaluate_method("no-neuron", no_neuron, FEW_SHOT, splits)
