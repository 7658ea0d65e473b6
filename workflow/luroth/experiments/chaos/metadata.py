"""The chaos experiment's entry in study.json."""

from luroth.experiments.chaos.config import ChaosConfig
from luroth.experiments.metadata import ExperimentMetadata
from luroth.utils.frozen_model import FrozenModel

# Each kind of orbit, and the `method` wildcard that searches and evaluates it.
METHOD_BY_ORBIT = {"chaotic": "gls", "random": "gls-random"}


def list_noise_methods(noise_count: int) -> list[str]:
    """Return the `method` wildcard of each set of random orbits. Traits describe the first set."""
    base_name = METHOD_BY_ORBIT["random"]
    return [base_name, *(f"{base_name}-{index}" for index in range(1, noise_count))]


class ChaosDatasetMetadata(FrozenModel):
    title: str
    samples_per_class: int  # of the dataset's primary comparison
    cells_from: str  # the protocol whose search scored the candidates
    grid_of: str = ""  # the dataset under whose name the traits of this grid are stored


class ChaosMetadata(ChaosConfig, ExperimentMetadata):
    datasets: dict[str, ChaosDatasetMetadata]
