"""Vary position by shifting each image at random."""

from functools import partial
from pathlib import Path

import numpy as np

from luroth.experiments.questions.comparison import evaluate_transformed_images
from luroth.experiments.questions.job_spec import LevelJobSpec
from luroth.utils.arrays import Array, Floats


def run(output: Path, inputs: list[Path], settings: LevelJobSpec) -> None:
    evaluate_transformed_images(
        output, inputs[0], settings, "position", 2, partial(shift_images, max_shift=settings.shift)
    )


def shift_images(images: Array, random_values: Floats, max_shift: int) -> Array:
    """Shift each image cyclically by up to `max_shift` pixels per axis, so no pixel is lost."""
    offsets = (random_values * (2 * max_shift + 1)).astype(int) - max_shift
    shifted = np.empty_like(images)
    for offset in np.unique(offsets, axis=0):
        has_offset = (offsets == offset).all(axis=1)
        shifted[has_offset] = np.roll(images[has_offset], offset, axis=(2, 3))
    return shifted
