"""Extract a neuron's features with default parameters."""

from luroth.neuron.firing import Neuron


def extract_features(X, b=0.55, q=0.5, epsilon=0.1, scale=None, **options):
    """Return the features of `X` from the neuron with map threshold `b` and initial state `q`."""
    return Neuron.from_params(b, q, epsilon, **options).extract_features(X, scale)
