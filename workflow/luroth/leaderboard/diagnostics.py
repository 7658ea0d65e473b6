"""The saved model's errors and calibration, in the first round of cross-validation."""

from base64 import b64encode
from io import BytesIO

import numpy as np
import pandas as pd

from luroth.datasets.dataset import Dataset
from luroth.leaderboard.findings import ClassMetrics, Curve, MisclassifiedImage, ModelDiagnostics
from luroth.leaderboard.folds import CrossValidation
from luroth.leaderboard.out_of_fold import OutOfFoldResult
from luroth.utils.arrays import Array, Floats, Ints, count_earlier_occurrences

_MAX_CURVE_POINTS = 200
_MAX_CALIBRATION_BINS, _MIN_ROWS_PER_BIN = 10, 25
_MAX_IMAGE_COUNT, _MAX_IMAGE_SIDE = 12, 96


def compute_diagnostics(
    dataset: Dataset, result: OutOfFoldResult, show_errors: bool = False
) -> ModelDiagnostics:
    """With `show_errors`, the diagnostics of an image dataset include misclassified images."""
    from sklearn import metrics

    labels, predictions, classes = dataset.labels, result.predictions[0], dataset.classes.tolist()
    precisions, recalls, f1_scores, _ = metrics.precision_recall_fscore_support(
        labels, predictions, zero_division=0
    )
    class_scores = np.c_[precisions, recalls, f1_scores, result.compute_class_aucs(labels)].tolist()
    positive_class = roc = precision_recall = None
    if len(classes) == 2:
        positive_index = int(np.count_nonzero(labels) <= len(labels) / 2)  # the rarer class
        positive_class = classes[positive_index]
        outcomes, probabilities = labels == positive_index, result.probabilities[:, positive_index]
        roc = _subsample_curve(*metrics.roc_curve(outcomes, probabilities)[:2])
        curve_precisions, curve_recalls, _ = metrics.precision_recall_curve(outcomes, probabilities)
        precision_recall = _subsample_curve(curve_recalls, curve_precisions)
    else:
        outcomes = labels == result.probabilities.argmax(axis=1)
        probabilities = result.probabilities.max(axis=1)
    confusion = metrics.confusion_matrix(labels, predictions)
    return ModelDiagnostics(
        confusion=confusion.tolist(),
        class_metrics={
            name: ClassMetrics(*scores) for name, scores in zip(classes, class_scores, strict=True)
        },
        positive_class=positive_class,
        roc=roc,
        precision_recall=precision_recall,
        calibration=_compute_calibration_curve(outcomes, probabilities),
        misclassified_images=_select_misclassified_images(dataset, result) if show_errors else [],
    )


def tabulate_out_of_fold(cv: CrossValidation, result: OutOfFoldResult) -> pd.DataFrame:
    """Return a row for each row of the dataset. Folds are numbered from 1."""
    classes = cv.data.classes
    columns = {
        "row_index": np.arange(len(cv.data.labels)),
        "fold": cv.first_round_folds + 1,
        "true_class": classes[cv.data.labels],
        "predicted_class": classes[result.predictions[0]],
    }
    probabilities = pd.DataFrame(result.probabilities, columns=classes).add_prefix("probability_")
    return pd.DataFrame(columns).join(probabilities)


def _subsample_curve(x: Floats, y: Floats) -> Curve:
    indices: Ints = np.unique(np.linspace(0, len(x) - 1, _MAX_CURVE_POINTS).round().astype(int))
    return Curve(x[indices].tolist(), y[indices].tolist())


def _compute_calibration_curve(outcomes: Array, probabilities: Floats) -> Curve:
    from sklearn.calibration import calibration_curve

    bin_count = int(np.clip(len(outcomes) // _MIN_ROWS_PER_BIN, 2, _MAX_CALIBRATION_BINS))
    frequencies, mean_probabilities = calibration_curve(
        outcomes, probabilities, pos_label=True, n_bins=bin_count, strategy="quantile"
    )
    return Curve(mean_probabilities.tolist(), frequencies.tolist())


def _select_misclassified_images(
    dataset: Dataset, result: OutOfFoldResult
) -> list[MisclassifiedImage]:
    """Return the errors with the lowest probability of the true class, alternating the classes."""
    if len(dataset.image_shape) not in (2, 3):
        return []
    labels, predictions = dataset.labels, result.predictions[0]
    if not (indices := np.flatnonzero(labels != predictions)).size:
        return []
    indices = indices[np.argsort(result.probabilities[indices, labels[indices]], kind="stable")]
    indices = indices[np.argsort(count_earlier_occurrences(labels[indices]), kind="stable")]
    return [
        MisclassifiedImage(
            str(dataset.classes[labels[index]]),
            str(dataset.classes[predictions[index]]),
            _encode_thumbnail(dataset.values[index].reshape(dataset.image_shape)),
        )
        for index in indices[:_MAX_IMAGE_COUNT]
    ]


def _encode_thumbnail(pixels: Array) -> str:
    """Return a base64 PNG of `pixels`, whose channel axis is first, last or absent."""
    from PIL import Image

    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels)
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    if pixels.ndim == 3:
        pixels = pixels if pixels.shape[2] <= 4 else np.moveaxis(pixels, 0, -1)
        pixels = pixels[..., :3] if pixels.shape[2] in (3, 4) else pixels[..., 0]
    image, buffer = Image.fromarray(pixels), BytesIO()
    image.thumbnail((_MAX_IMAGE_SIDE, _MAX_IMAGE_SIDE))
    image.save(buffer, "PNG")
    return b64encode(buffer.getvalue()).decode()
