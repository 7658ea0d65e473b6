"""The decision function of a fitted SVM, on coefficients in libsvm's layout."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from luroth.methods._distances import build_similarity_function
from luroth.utils.arrays import Array, Floats, Ints


def build_rbf_kernel(points: Array, gamma: float) -> Callable[[Array], Array]:
    """Return an RBF kernel function. scikit-learn's would convert float32 images to float64."""
    compute_similarities = build_similarity_function(points)

    def compute_kernel(rows: Array) -> Array:
        exponents = compute_similarities(rows)
        exponents -= np.einsum("ij,ij->i", rows, rows)[:, None]
        exponents *= gamma
        return np.asarray(np.exp(exponents, out=exponents))

    return compute_kernel


def compute_pairwise_margins(
    kernel: Array, labels: Ints, coefficients: Floats, intercepts: Floats
) -> Iterator[tuple[int, int, Floats]]:
    """Yield each class pair (a, b) and its one-vs-one margins, which are positive for class a.

    `kernel` has shape (rows, support vectors). `labels` are the vectors' classes, ascending.
    """
    class_count = len(coefficients) + 1
    class_bounds = np.searchsorted(labels, range(class_count + 1))
    class_terms = [
        coefficients[:, class_slice] @ kernel[:, class_slice].T
        for class_slice in map(slice, class_bounds, class_bounds[1:])
    ]
    for (a, b), intercept in zip(combinations(range(class_count), 2), intercepts, strict=True):
        yield a, b, class_terms[a][b - 1] + class_terms[b][a] + intercept
