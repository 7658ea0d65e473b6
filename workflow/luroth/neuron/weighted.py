"""Grid search scores with sample weights, computed one neuron at a time.

The compiled search requires integer class sums, so it does not support sample weights.
"""

import numpy as np

from luroth.neuron.cosine import (
    compute_class_sums,
    compute_cosines,
    compute_leave_one_out_cosines,
    score_cosines,
)
from luroth.neuron.search import compute_class_weights
from luroth.neuron.steps import NeuronBatch
from luroth.utils.arrays import Array, Floats, Ints


def score_weighted(
    neurons: NeuronBatch,
    codes: Array,
    levels: Floats,
    labels: Ints,
    weights: Floats,
    train: Ints,
    test: Ints,
    leave_one_out: bool,
) -> Floats:
    """Return balanced accuracies and margins, of shape (2, neurons). NaN for a silent neuron.

    With `leave_one_out`, `test` equals `train`, and each row is left out with its full weight.
    The scaled inputs are `levels[codes]`, as `quantize_inputs` returns them.
    """
    class_count, test_labels = int(labels.max()) + 1, labels[test]
    balanced_weights = (
        weights[test] * compute_class_weights(test_labels, class_count, weights[test])[test_labels]
    )
    results = np.full((2, len(neurons)), np.nan)
    for neuron_index in np.flatnonzero(~neurons.is_silent).tolist():
        times = neurons.compute_firing_times(neuron_index, levels).astype(np.float64)[codes]
        sums = compute_class_sums(times[train], labels[train], class_count, weights[train])
        if leave_one_out:
            scores = compute_leave_one_out_cosines(times[test], test_labels, sums, weights[test])
        else:
            scores = compute_cosines(times[test], sums)
        results[:, neuron_index] = score_cosines(scores, test_labels, balanced_weights)
    return results
