"""Reduce contrast by blending images with clutter. Min-max scaling would undo uniform dimming."""

from functools import partial
from math import isqrt
from pathlib import Path

import numpy as np

from luroth.experiments.questions.comparison import evaluate_transformed_images
from luroth.experiments.questions.job_spec import LevelJobSpec
from luroth.utils.arrays import Array, Floats


def run(output: Path, inputs: list[Path], settings: LevelJobSpec) -> None:
    transform = partial(blend_with_clutter, clutter_weight=settings.fade)
    evaluate_transformed_images(
        output, inputs[0], settings, "contrast", settings.clutter_patches**2, transform
    )


def blend_with_clutter(images: Array, random_values: Floats, clutter_weight: float) -> Array:
    """Alpha-blend each image with a grid of grey patches, one per entry of `random_values`."""
    patches_per_side = isqrt(random_values.shape[1])
    patch_rows, patch_columns = (
        np.arange(size) * patches_per_side // size for size in images.shape[2:]
    )
    clutter = (
        (random_values * 256).astype(np.uint8).reshape(-1, 1, patches_per_side, patches_per_side)
    )
    grey_levels = np.arange(256)
    blend_table = np.rint(
        (1 - clutter_weight) * grey_levels[:, None] + clutter_weight * grey_levels
    ).astype(np.uint8)
    return np.asarray(blend_table[images, clutter[:, :, patch_rows[:, None], patch_columns]])
