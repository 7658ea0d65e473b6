"""How often the 95% intervals cover the truth, with real classifiers on small noisy datasets.

`python -m tests.helpers.coverage_study` prints the table that docs/method.md summarises. The
classifiers are written over all seeds at once, since that takes millions of fits.
"""

from dataclasses import dataclass, replace

import numpy as np

from luroth import firing_times
from luroth.evaluation.intervals import TwoWayBootstrap

# The models are 0: nearest centroid, 1: nearest neighbour, and 2: GLS.
MODEL_PAIRS = ((0, 1), (2, 0), (2, 1))
NEURON_PARAMS = ((0.85, 0.08), (0.55, 0.5), (0.15, 0.93), (0.75, 0.03))
_INPUT_LEVELS = np.arange(256) / 256
_FIRING_TIMES = np.array(
    [firing_times(_INPUT_LEVELS, b=b, q=q, epsilon=0.1) for b, q in NEURON_PARAMS], dtype=float
)


@dataclass(frozen=True)
class SimulationDesign:
    """Sizes are rows per class."""

    seed_count: int
    train_per_class: int = 5
    validation_per_class: int = 0  # if positive, GLS selects its parameters on these rows
    test_per_class: int = 25
    rows_per_class: int = 50
    class_count: int = 3
    has_shared_test_set: bool = False
    class_separation: float = 1.5  # between the classes' centres, in standard deviations
    label_noise_rate: float = 0.1

    def compute_pool_fractions(self):
        """Return the fraction of the training pool that each model uses, as `Split` does."""
        if self.has_shared_test_set:
            return [
                self.train_per_class
                / (self.rows_per_class - self.validation_per_class - self.test_per_class)
            ] * 3
        return [self.train_per_class / self.rows_per_class] * 2 + [
            (self.train_per_class + self.validation_per_class) / self.rows_per_class
        ]


def generate_dataset(rng, design):
    """Return Gaussian classes in four columns. A mislabelled row comes from a random class."""
    labels = np.repeat(np.arange(design.class_count), design.rows_per_class)
    is_mislabelled = rng.random(len(labels)) < design.label_noise_rate
    source_classes = np.where(
        is_mislabelled, rng.integers(design.class_count, size=len(labels)), labels
    )
    return design.class_separation * np.eye(4)[source_classes] + rng.normal(
        size=(len(labels), 4)
    ), labels


def generate_split_indices(rng, design):
    """Return training, validation and test indices, each (seeds, rows), ordered by class."""
    keys = rng.random((design.seed_count, design.class_count, design.rows_per_class))
    held_out_count = design.validation_per_class + design.test_per_class
    if design.has_shared_test_set:
        keys[..., -held_out_count:] = 1 + np.arange(held_out_count)
    order = keys.argsort() + design.rows_per_class * np.arange(design.class_count)[:, None]
    parts = (
        order[..., : design.train_per_class],
        order[..., -held_out_count : -design.test_per_class],
        order[..., -design.test_per_class :],
    )
    return [part.reshape(design.seed_count, -1) for part in parts]


def compute_correctness(values, labels, train, validation, test):
    """Return, for each model, a (seeds, test rows) array of whether it is correct."""
    seeds, class_count = np.arange(len(train))[:, None], labels[-1] + 1

    def compute_class_means(features):
        """Return the training rows' class means, as (seeds, classes, 4 columns)."""
        return features[train].reshape(len(train), class_count, -1, 4).mean(axis=2)

    def find_nearest(points):
        """Return, for each seed and test row, the index of the nearest of that seed's `points`."""
        return (values[test] @ points.mT - (points**2).sum(axis=2)[:, None] / 2).argmax(axis=2)

    def check_gls_predictions(times, rows):
        """Return whether GLS is correct on `rows`. `times` has the firing time of 256 levels."""
        firing_features = times[np.clip((values + 3) * 32, 0, 255).astype(int)]
        class_means = compute_class_means(firing_features)
        class_means /= np.linalg.norm(class_means, axis=2, keepdims=True) + 1e-12
        return (firing_features[rows] @ class_means.mT).argmax(axis=2) == labels[rows]

    if validation.size:
        best_indices = np.argmax(
            [check_gls_predictions(times, validation).sum(axis=1) for times in _FIRING_TIMES],
            axis=0,
        )
        with_neuron = np.array([check_gls_predictions(times, test) for times in _FIRING_TIMES])[
            best_indices, seeds[:, 0]
        ]
    else:
        with_neuron = check_gls_predictions(_FIRING_TIMES[0], test)
    neighbour = labels[train[seeds, find_nearest(values[train])]]
    return [
        find_nearest(compute_class_means(values)) == labels[test],
        neighbour == labels[test],
        with_neuron,
    ]


def estimate_population_scores(rng, design, dataset_count):
    """Return each model's expected accuracy, then each pair's difference, on fresh datasets."""
    large_design = replace(
        design,
        seed_count=100,
        rows_per_class=300 + design.validation_per_class,
        test_per_class=100,
        has_shared_test_set=False,
    )
    runs = (
        compute_correctness(
            *generate_dataset(rng, large_design), *generate_split_indices(rng, large_design)
        )
        for _ in range(dataset_count)
    )
    accuracy = np.mean([np.mean(run, axis=(1, 2)) for run in runs], axis=0)
    return np.array([*accuracy, *(accuracy[a] - accuracy[b] for a, b in MODEL_PAIRS)])


def simulate_coverage(design, studies, fresh_tables=200):
    """Return coverage and width, as (with and without the pool variance term, statistics).

    Width is relative to the minimum for 95% coverage: 1.96 standard deviations of the estimates.
    """
    rng, intervals = np.random.default_rng(0), []
    for study in range(studies):
        (values, labels), rows = generate_dataset(rng, design), generate_split_indices(rng, design)
        bootstrap = TwoWayBootstrap(rows[2], labels[rows[2]], study)
        replicates = list(
            map(
                bootstrap.resample_accuracy,
                compute_correctness(values, labels, *rows),
                design.compute_pool_fractions(),
            )
        )
        replicates += [replicates[a] - replicates[b] for a, b in MODEL_PAIRS]
        variants = [*replicates, *(replace(replicate, pool_fraction=0) for replicate in replicates)]
        intervals.append(
            [
                (estimate.value, estimate.low, estimate.high)
                for estimate in map(bootstrap.estimate_mean, variants)
            ]
        )
    value, low, high = np.reshape(intervals, (studies, 2, -1, 3)).transpose(3, 0, 1, 2)
    truth = estimate_population_scores(rng, design, fresh_tables)
    width = (high - low).mean(axis=0) / (2 * 1.96 * value.std(axis=0))
    return ((low <= truth) & (truth <= high)).mean(axis=0), width


DESIGNS = {
    "5 per class": SimulationDesign(30),
    "2 per class": SimulationDesign(30, train_per_class=2),
    "20 per class, two classes": SimulationDesign(
        30,
        train_per_class=20,
        test_per_class=50,
        rows_per_class=75,
        class_count=2,
        class_separation=1,
    ),
    "5 per class, and 15 to select parameters": SimulationDesign(30, validation_per_class=15),
    "80% of the rows": SimulationDesign(30, train_per_class=40, test_per_class=10),
    "5 per class, one test set": SimulationDesign(30, has_shared_test_set=True),
    "5 per class, one test set, 6,000 rows": SimulationDesign(
        30, rows_per_class=2000, test_per_class=300, has_shared_test_set=True
    ),
}

if __name__ == "__main__":
    print("| training rows | seeds | accuracy | difference | width | without the pool's term |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, design in DESIGNS.items():
        for seeds in (30, 300) if design.rows_per_class < 100 else (30,):
            coverage, width = simulate_coverage(replace(design, seed_count=seeds), 1000)
            with_pool_term, without_pool_term = (
                [f"{part.min():.1%}" for part in np.split(variants, 2)] for variants in coverage
            )
            row = (
                name,
                seeds,
                *with_pool_term,
                f"{width[0].mean():.2f}",
                ", ".join(without_pool_term),
            )
            print("|", " | ".join(map(str, row)), "|", flush=True)
