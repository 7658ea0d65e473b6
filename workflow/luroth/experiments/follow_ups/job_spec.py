"""The parameters of the follow-ups' jobs."""

from dataclasses import dataclass

from luroth.methods.configured import ConfiguredMethod
from luroth.methods.gls import FixedParamsGLS


@dataclass(frozen=True)
class ReplicationJobSpec:
    dataset_name: str
    gls: FixedParamsGLS
    neuron_params: dict[str, float]
    scaling: str
    range_from: str  # the paper fits its scaler on "all" rows, or on "each-part" of the split
    test_fraction: float
    random_state: int
    samples_per_class: list[int]
    random_split_count: int


@dataclass(frozen=True)
class HybridJobSpec:
    replication: ReplicationJobSpec  # defines the split and the scaling
    methods: dict[str, ConfiguredMethod]
