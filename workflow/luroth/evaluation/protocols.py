"""The protocols: which rows select a method's parameters, and which rows fit its scaling.

To add a protocol, add an entry to PROTOCOLS.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from luroth.evaluation.splitters import Pool, Split
from luroth.evaluation.training_data import FeatureBounds, TrainingData
from luroth.utils.sizes import find_nearest_size


@dataclass(frozen=True)
class Protocol:
    """The rules for which rows of a split a method may use.

    Attributes
    ----------
    name : str
        The name in the config, result paths and tables.
    split_config_key : {"blog", "holdout"}
        The section of a dataset's config that defines the splits.
    tuning_set : {"training", "validation", "test"}
        The rows on which parameters are selected. "training" means leave-one-out.
    scaling_set : {"training", "non-test", "all"}
        The rows on which min-max scaling is fitted.
    description : str
        The explanation in the report.
    """

    name: str
    split_config_key: Literal["blog", "holdout"]
    tuning_set: Literal["training", "validation", "test"]
    scaling_set: Literal["training"] | Pool
    description: str = ""

    @property
    def is_leave_one_out(self) -> bool:
        return self.tuning_set == "training"

    def select_tuning_size(self, searched_sizes: Iterable[int], samples_per_class: int) -> int:
        """Return the element of `searched_sizes` whose parameters `samples_per_class` reuses.

        Under leave-one-out, parameters selected at a larger size would leak additional labels.
        """
        return find_nearest_size(
            searched_sizes, samples_per_class, allow_larger=not self.is_leave_one_out
        )

    def build_training_data(self, split: Split, samples_per_class: int) -> TrainingData:
        """Return the rows of `split` that a method may use at `samples_per_class`."""
        held_out = split.held_out
        train_indices = split.select_training_indices(samples_per_class)
        train = held_out.select_rows(train_indices)
        return TrainingData(
            dataset_name=split.dataset_name,
            seed=split.seed,
            samples_per_class=samples_per_class,
            class_count=len(split.train_indices_by_class),
            train=train,
            tuning=None if self.is_leave_one_out else getattr(held_out, self.tuning_set),
            feature_bounds=FeatureBounds.from_rows(train.values)
            if self.scaling_set == "training"
            else held_out.compute_feature_bounds(self.scaling_set),
            folds=None if split.folds is None else split.folds[train_indices],
            is_balanced=split.is_balanced,
        )


BLOG = Protocol(
    "blog",
    split_config_key="blog",
    tuning_set="test",
    scaling_set="all",
    description="As the blog post did it, flaws included: the scaling's range comes from all rows, "
    "the parameters are selected on the test rows, and on images the training and test rows can "
    "overlap.",
)
HOLDOUT = Protocol(
    "holdout",
    split_config_key="holdout",
    tuning_set="validation",
    scaling_set="non-test",
    description="Training, validation and test rows are disjoint. The parameters are selected on "
    "the validation rows, whose labels are in addition to the stated samples per class.",
)
FEW_SHOT = Protocol(
    "few-shot",
    split_config_key="holdout",
    tuning_set="training",
    scaling_set="training",
    description="All parameters are selected on the training rows alone, by leave-one-out. Only "
    "here are the stated samples per class all the labels that were used.",
)
# Ordered from least to most strict.
PROTOCOLS = {protocol.name: protocol for protocol in (BLOG, HOLDOUT, FEW_SHOT)}
# Its scores are biased. It is searched only to measure the bias of selecting on the test rows.
ORACLE = Protocol("oracle", split_config_key="holdout", tuning_set="test", scaling_set="non-test")
PROTOCOLS_WITH_ORACLE = PROTOCOLS | {ORACLE.name: ORACLE}
