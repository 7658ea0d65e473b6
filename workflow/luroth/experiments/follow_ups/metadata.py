"""The follow-ups' entry in study.json."""

from luroth.experiments.metadata import ExperimentMetadata
from luroth.utils.frozen_model import FrozenModel


class ReplicationMetadata(FrozenModel):
    """One published score."""

    paper: str
    dataset: str
    title: str
    metric: str
    b: float
    q: float
    epsilon: float
    published: float
    confusion: list[list[int]] | None = None


class HybridMetadata(ReplicationMetadata):
    classifier: str  # the classifier's title


class FollowUpMetadata(ExperimentMetadata):
    cases: dict[str, ReplicationMetadata]
    hybrids: dict[str, dict[str, HybridMetadata]]  # by job name, then by classifier
    splits: int
    tolerance: float
    credits: dict[str, str]  # by the dataset's title
