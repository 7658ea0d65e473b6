"""Benchmarks of the estimators and `firing_times` on floating-point inputs."""

from collections.abc import Iterator

import numpy as np
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from benchmarks.references import Reference, compute_cosines, find_first_argmax
from benchmarks.timing import format_comparison, require_match, time_call
from luroth import GLSClassifierCV, GLSTransformer, firing_times
from luroth.neuron.tuning import trace_block
from luroth.utils.arrays import Floats, Ints

B, Q = 0.37, 0.23  # Not silent, even at epsilon 0.001.
# The reference's time is linear in the number of values, so it is timed on at most this many.
MAX_REFERENCE_VALUES = 10**6


def run_benchmarks(reference: Reference) -> Iterator[str]:
    """Yield Markdown rows of timings for GLSClassifierCV, `transform` and `firing_times`."""
    with threadpool_limits(1, "blas"):
        for row_count, column_count, sample_size in (
            (150, 4, 400),
            (1000, 30, 100),
            (20_000, 100, 12),
        ):
            for n_jobs in (1, 2):
                yield _compare_cross_validation(
                    reference, row_count, column_count, sample_size, n_jobs
                )
    for epsilon in (0.1, 0.001):
        for exponent in (4, 6, 8):
            yield _compare_transform(reference, exponent, epsilon)
    for epsilon in (0.1, 0.001):
        for exponent in (7, 8):
            yield _compare_firing_times(reference, exponent, epsilon)


def make_dataset(row_count: int, column_count: int, class_count: int = 3) -> tuple[Floats, Ints]:
    informative_count = min(column_count, 10)
    values, labels = make_classification(
        row_count,
        column_count,
        n_informative=informative_count,
        n_redundant=0,
        n_classes=class_count,
        n_clusters_per_class=1,
        random_state=7,
    )
    return values, labels


def _fit_uncached(values: Floats, labels: Ints, n_jobs: int) -> GLSClassifierCV:
    trace_block.cache_clear()  # A second fit would reuse cached neurons, unlike the reference.
    return GLSClassifierCV(n_jobs=n_jobs).fit(values, labels)


def _compare_cross_validation(
    reference: Reference, row_count: int, column_count: int, sample_size: int, n_jobs: int
) -> str:
    """Return a Markdown row that times GLSClassifierCV's search against `reference`.

    The reference scores `sample_size` random parameter settings, and its time is extrapolated.
    """
    values, labels = make_dataset(row_count, column_count)
    GLSClassifierCV().fit(*make_dataset(30, 4))
    fitted, luroth_time = time_call(lambda: _fit_uncached(values, labels, n_jobs))

    scaled = {}
    for scaling, axis in (("global", None), ("per-feature", 0)):
        low = values.min(axis=axis)
        scaled[scaling] = np.minimum(
            (values - low) / (values.max(axis=axis) - low), np.nextafter(1, 0)
        )
    one_hot = np.eye(labels.max() + 1)[labels]

    def score_leave_one_out(scaling: str, b: float, q: float, epsilon: float) -> float:
        times = reference.compute_firing_times(scaled[scaling], b, q, epsilon)
        sums, squares = one_hot.T @ times, np.einsum("ij,ij->i", times, times)[:, None]
        dots = times @ sums.T
        sum_squares = (sums**2).sum(axis=1) + one_hot * (squares - 2 * dots)
        is_correct = (
            find_first_argmax(compute_cosines(dots - one_hot * squares, squares, sum_squares))
            == labels
        )
        return float(np.mean(is_correct @ one_hot / one_hot.sum(axis=0)))

    scores = fitted.cv_results_["mean_test_score"]
    active_indices = np.flatnonzero(~np.isnan(scores))
    sampled_indices = np.random.default_rng(0).choice(active_indices, sample_size, replace=False)
    candidates = [fitted.cv_results_["params"][index] for index in sampled_indices]
    reference_scores, reference_time = time_call(
        lambda: [score_leave_one_out(**params) for params in candidates]
    )
    workload = f"`GLSClassifierCV(n_jobs={n_jobs})`, {row_count:,} x {column_count}"
    require_match(
        np.allclose(reference_scores, scores[sampled_indices], rtol=0, atol=1e-9), workload
    )
    notes = f"reference extrapolated from {sample_size} of {len(active_indices):,} settings"
    return format_comparison(
        workload,
        reference.name,
        reference_time * (len(active_indices) / sample_size),
        luroth_time,
        notes,
    )


def _generate_uniform(exponent: int) -> Floats:
    """Return 10**`exponent` uniform values in [0, 1), in 100 columns."""
    return np.random.default_rng(exponent).random((10**exponent // 100, 100))


def _compare_transform(reference: Reference, exponent: int, epsilon: float) -> str:
    """Return a Markdown row that times `transform` and `reference` on 10**`exponent` values."""
    values = _generate_uniform(exponent)
    features = ("rate", "energy", "time", "entropy")
    transformer = GLSTransformer(b=B, q=Q, epsilon=epsilon, features=features, scaling=None)
    sample = values[: MAX_REFERENCE_VALUES // 100]
    actual = transformer.fit_transform(sample)
    luroth_time = time_call(lambda: transformer.transform(values).shape)[1]
    expected, reference_time = time_call(lambda: reference.compute_features(sample, B, Q, epsilon))
    workload = f"`transform`, 10^{exponent} values, epsilon {epsilon}"
    require_match(np.allclose(actual, expected, rtol=1e-12, atol=0), workload)
    notes = "reference extrapolated from 10^6" if len(sample) < len(values) else ""
    return format_comparison(
        workload, reference.name, reference_time * (len(values) / len(sample)), luroth_time, notes
    )


def _compare_firing_times(reference: Reference, exponent: int, epsilon: float) -> str:
    """Check `firing_times` against `reference`, and return a row that times it against a copy."""
    values = _generate_uniform(exponent)
    workload = f"`firing_times`, 10^{exponent} values, epsilon {epsilon}"
    sample = values[:100]
    require_match(
        np.array_equal(
            firing_times(sample, b=B, q=Q, epsilon=epsilon),
            reference.compute_firing_times(sample, B, Q, epsilon),
        ),
        workload,
    )
    luroth_time = time_call(lambda: firing_times(values, b=B, q=Q, epsilon=epsilon).shape)[1]
    copy_time = time_call(lambda: values.copy().shape)[1]
    return format_comparison(
        workload,
        "a memory copy",
        copy_time,
        luroth_time,
        f"takes {luroth_time.cpu / copy_time.cpu:.1f} times as long",
    )
