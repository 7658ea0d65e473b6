"""Compare the parameter setting selected on MNIST with a logarithmic transform.

From a small q the orbit first grows by the factor 1 / b, so the step at which it comes within
epsilon of a pixel is a logarithm of that pixel. No chaos is involved until it passes b.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.loop import evaluate_method
from luroth.evaluation.protocols import PROTOCOLS
from luroth.evaluation.search_results import load_selected_candidates
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import ScalingFunction
from luroth.methods.gls import FixedParamsGLS
from luroth.methods.no_neuron import NoNeuron
from luroth.neuron.firing import Neuron
from luroth.neuron.maps import load_map
from luroth.neuron.scaling import PIXEL_LEVELS
from luroth.utils import archive
from luroth.utils.arrays import Floats


@dataclass(frozen=True)
class LogarithmComparisonSpec:
    """The search that selected the parameters. Its splits are reused, which favours GLS."""

    splitter: HoldoutSplitter
    protocol: str
    samples_per_class: int
    seed_count: int
    gls: FixedParamsGLS


@dataclass(frozen=True)
class LogarithmAblation(NoNeuron):
    q: float = 1
    epsilon: float = 0

    def apply_logarithm(self, inputs: Floats) -> Floats:
        """Return log((`inputs` - epsilon) / q), clipped below at 0."""
        return np.asarray(np.log(np.maximum((inputs - self.epsilon) / self.q, 1)))

    def build_scaler(self, training_data: TrainingData, scaling: str) -> ScalingFunction:
        """Return the logarithmic transform of 8-bit pixels, ignoring both arguments."""
        return self._transform_pixels

    def _transform_pixels(self, pixels: Floats) -> Floats:
        return self.apply_logarithm(PIXEL_LEVELS)[pixels.astype(np.uint8, copy=False)]


def run(output: Path, inputs: list[Path], settings: LogarithmComparisonSpec) -> None:
    """Save the accuracies of GLS, the logarithm and raw pixels, and their correlation with GLS.

    `inputs` has the dataset and the search's selection. The correlation is between each feature and
    the firing time, over the grey levels.
    """
    dataset, selection = Dataset.load(inputs[0]), load_selected_candidates(inputs[1])
    params, gls = selection.get_params("selected", 0, settings.samples_per_class), settings.gls
    logarithm = LogarithmAblation(q=params["q"], epsilon=params["epsilon"])
    neuron = Neuron.from_params(
        params["b"], params["q"], params["epsilon"], gls.max_steps, load_map(gls.map)
    )
    firing_times = neuron.extract_features(PIXEL_LEVELS[None])[0]
    splits = list(
        settings.splitter.generate_splits(
            dataset, dict.fromkeys(range(settings.seed_count), (settings.samples_per_class,))
        )
    )
    rows = []
    for name, method, pixel_features in (
        ("gls", gls, firing_times),
        ("logarithm", logarithm, logarithm.apply_logarithm(PIXEL_LEVELS)),
        ("no-neuron", NoNeuron(), PIXEL_LEVELS),
    ):
        results = evaluate_method(
            name, method, PROTOCOLS[settings.protocol], splits, select_params=lambda _: params
        )
        rows.append(
            {
                "model": name,
                "b": params["b"],
                "q": params["q"],
                "samples_per_class": settings.samples_per_class,
                "accuracy": np.mean(
                    [np.mean(result.predictions == result.labels) for result in results]
                ),
                "correlation": np.corrcoef(firing_times, pixel_features)[0, 1]
                if np.ptp(pixel_features)
                else np.nan,
            }
        )
    archive.save_columns(output, rows)
