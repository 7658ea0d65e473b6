"""Class imbalance: half of the classes are subsampled in the training and validation rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from luroth.datasets.dataset import Dataset
from luroth.evaluation.results import save_evaluation_results
from luroth.evaluation.splitters import Split
from luroth.experiments.questions.comparison import evaluate_methods, generate_splits
from luroth.experiments.questions.job_spec import LevelJobSpec
from luroth.utils import seeds


def run(output: Path, inputs: list[Path], settings: LevelJobSpec) -> None:
    splits = generate_splits(Dataset.load(*inputs), settings)
    save_evaluation_results(
        output,
        evaluate_methods(
            settings, [subsample_minority_classes(split, settings.ratio) for split in splits]
        ),
    )


def subsample_minority_classes(split: Split, ratio: int) -> Split:
    """Keep 1 / `ratio` of the minority classes' training and validation rows, and all test rows."""
    class_count = len(split.train_indices_by_class)
    # The minority classes vary by seed, so that the result does not depend on one choice.
    minority_labels = seeds.generate_permutation(
        class_count, "skew", split.dataset_name, split.seed
    )[: class_count // 2]
    train, validation = (
        [
            indices[: len(indices) // ratio] if label in minority_labels else indices
            for label, indices in enumerate(indices_by_class)
        ]
        for indices_by_class in (
            split.train_indices_by_class,
            split.held_out.validation_indices.reshape(class_count, -1),
        )
    )
    held_out = replace(split.held_out, validation_indices=np.concatenate(validation))
    return replace(split, train_indices_by_class=train, held_out=held_out)
