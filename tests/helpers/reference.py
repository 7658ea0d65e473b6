"""A direct reference implementation of the method, which shares no code with the package."""

import math

import numpy as np

BELOW_ONE = math.nextafter(1, 0)


def iterate_orbit(b, q, max_steps=10_000, map="skew-tent"):
    """Yield `max_steps` states of `map` with threshold `b`, from the initial state `q`."""
    z = q
    for _ in range(max_steps):
        yield z
        if map == "logistic":
            z = (4.0 * z) * (1 - z)
        elif z < b:
            z = z / b
        elif map == "skew-tent":
            z = (1 - z) / (1 - b)
        else:
            z = (z - b) / (1 - b)


def compute_orbit_prefix(x, b, q, epsilon, max_steps=10_000, map="skew-tent"):
    """Return the orbit before the neuron fires, or None if it never does."""
    prefix = []
    for z in iterate_orbit(b, q, max_steps, map):
        if abs(x - z) < epsilon:
            return prefix
        prefix.append(z)
    return None


def compute_firing_time(x, *neuron, **options):
    """Return the steps until the orbit is within epsilon of `x`, or -1 if it never is.

    `neuron` is (b, q, epsilon, ...), as for `compute_orbit_prefix`.
    """
    prefix = compute_orbit_prefix(x, *neuron, **options)
    return -1 if prefix is None else len(prefix)


def compute_firing_times(inputs, *neuron, **options):
    """Apply `compute_firing_time` to each element of `inputs`."""
    values, inverse = np.unique(inputs, return_inverse=True)
    times = np.array([compute_firing_time(x, *neuron, **options) for x in values.tolist()])
    return times[inverse].reshape(np.shape(inputs))


def compute_features(x, b, *neuron, **options):
    """Return the features of the orbit before the neuron fires on `x`, by name.

    "rate" is the fraction of states above the threshold `b`; "ttss" includes those equal to it.
    """
    prefix = compute_orbit_prefix(x, b, *neuron, **options)
    if not prefix:
        return dict.fromkeys(["time", "rate", "energy", "entropy", "ttss"], 0.0)
    p = sum(z > b for z in prefix) / len(prefix)
    return {
        "time": len(prefix),
        "rate": p,
        "energy": math.fsum(z * z for z in prefix),
        "entropy": -p * math.log2(p) - (1 - p) * math.log2(1 - p) if 0 < p < 1 else 0.0,
        "ttss": sum(z >= b for z in prefix) / len(prefix),
    }


def normalise_values(values, low, high):
    """Min-max scale `values`, clipped to [0, 1). An empty range gives 0."""

    def normalise_value(x, low, high):
        return min(max((x - low) / (high - low), 0.0), BELOW_ONE) if high > low else 0.0

    return np.vectorize(normalise_value, otypes=[float])(values, low, high)


def compute_cosine(u, v):
    lengths = math.sqrt(math.fsum(u * u)) * math.sqrt(math.fsum(v * v))
    return math.fsum(u * v) / lengths if lengths else 0.0


def compute_class_cosines(row, classes):
    """`classes` holds each class's training rows. A class without any has a zero vector."""
    row = np.asarray(row, dtype=float)
    return [compute_cosine(row, np.mean(rows, axis=0)) if len(rows) else 0.0 for rows in classes]


def find_argmax(scores):
    """Return the first index whose score is within 1e-12 of the maximum."""
    return next(index for index, score in enumerate(scores) if score >= max(scores) - 1e-12)


def compute_weighted_scores(times, members, scored, labels, weights, leave_out=False):
    """Return the weighted correct count and margin sum. `members` has each class's row indices."""
    correct = margin = 0.0
    for row, label in zip(scored, labels, strict=True):
        training_indices = [
            [index for index in indices if not (leave_out and index == row)] for indices in members
        ]
        scores = compute_class_cosines(times[row], [times[indices] for indices in training_indices])
        correct += weights[label] * (find_argmax(scores) == label)
        margin += weights[label] * (scores[label] - max(scores[:label] + scores[label + 1 :]))
    return correct, margin
