"""Plan the baselines' runs on one dataset under one protocol, and assign them to jobs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from luroth.config.schema import BlogProtocolConfig, DatasetConfig, SeedsConfig, WorkflowConfig
from luroth.evaluation.method import Method
from luroth.evaluation.protocols import Protocol
from luroth.evaluation.runs import MethodRunSpec
from luroth.methods.no_neuron import NoNeuron

# Official test sets are assumed to have this many rows per class.
OFFICIAL_TEST_ROWS_PER_CLASS = 1000
# Up to this many test values, most methods take no longer than importing scikit-learn (about 2 s).
_MAX_SHARED_JOB_VALUES = 10_000_000


@dataclass(frozen=True)
class BaselinePlanner:
    config: WorkflowConfig
    dataset: DatasetConfig
    protocol: Protocol
    blog_config: BlogProtocolConfig | None  # None unless `protocol` uses the blog's splits
    sample_sizes: list[int]  # those at which GLS is evaluated

    def assign_runs(
        self, methods: Mapping[str, Method], test_size: int | None
    ) -> Iterator[tuple[str, MethodRunSpec]]:
        """Yield the runs of the no-neuron ablation and `methods`, each after its job's wildcard.

        `test_size` is the number of test rows per class, or None for the official test set.
        """
        dataset = self.dataset
        ablation = NoNeuron((dataset.search.scaling[0],))
        baseline_runs = [
            MethodRunSpec.from_method(
                "no-neuron", ablation, build_schedule(self.config.seeds, dataset, self.sample_sizes)
            )
        ]
        baseline_runs += [
            self._build_baseline_run(name, dataset.search.configure_method(method))
            for name, method in methods.items()
        ]
        test_row_count = (test_size or OFFICIAL_TEST_ROWS_PER_CLASS) * dataset.size.classes
        is_large = test_row_count * dataset.size.features > _MAX_SHARED_JOB_VALUES
        for run in (run for run in baseline_runs if run.schedule):
            # The tuned baselines only compute distances, which is fast on any dataset.
            is_training_only = run.method.is_training_only
            shared_wildcard = "fixed-rivals" if is_training_only else "tuned-rivals"
            # An edit of the user's code must not rerun the built-in methods.
            has_user_code = any(not name.startswith("luroth.") for name in run.method.modules)
            needs_separate_job = (
                (is_training_only and is_large) or run.name in self.config.methods or has_user_code
            )
            yield run.name if needs_separate_job else shared_wildcard, run

    def _build_baseline_run(self, name: str, method: Method) -> MethodRunSpec:
        """Return a run of the baseline `method`, with the seeds and sizes that the config sets."""
        dataset, max_seed_count = self.dataset, self.dataset.rival_seeds or self.config.seeds.curves
        available_sizes = (
            dataset.counts + dataset.long_counts if method.is_training_only else self.sample_sizes
        )
        if method.is_trained_on_validation:
            requested_sizes = (
                [dataset.primary_samples_per_class]
                if self.protocol.tuning_set == "validation"
                else []
            )
        elif blog := self.blog_config:
            is_requested = blog.rivals is None or name in [*blog.rivals, *blog.extra_baselines]
            requested_sizes = blog.rivals_at if is_requested else []
        else:
            requested_sizes = [
                *(dataset.rivals_at or available_sizes),
                dataset.primary_samples_per_class,
            ]
        # At the primary sample size, all seeds run for the primary baseline, and for every
        # baseline with the same `is_tuned`.
        primary_baseline = self.config.baseline_methods.get(dataset.primary.rival)
        uses_all_seeds = (
            not self.blog_config
            and primary_baseline
            and primary_baseline.is_tuned == method.is_tuned
        )
        schedule = {
            seed: scheduled_sizes
            for seed, sizes in build_schedule(
                self.config.seeds,
                dataset,
                [size for size in available_sizes if size in requested_sizes],
            ).items()
            if (
                scheduled_sizes := [
                    size
                    for size in sizes
                    if seed < max_seed_count
                    or (uses_all_seeds and size == dataset.primary_samples_per_class)
                ]
            )
        }
        # Like GLS, a baseline is not retuned at the sample sizes in `long_counts`.
        tuning_sizes = dict.fromkeys(
            dataset.long_counts if method.is_tuned else (), dataset.counts[-1]
        )
        return MethodRunSpec.from_method(name, method, schedule, tuning_sizes=tuning_sizes)


def build_schedule(
    seeds: SeedsConfig, dataset: DatasetConfig, sample_sizes: list[int]
) -> dict[int, list[int]]:
    """Return the sample sizes of each seed. Sizes in `long_counts` get fewer seeds."""
    seed_limits = {
        size: min(seeds.long, seeds.above_100 if size > 100 else seeds.long)
        for size in dataset.long_counts
    }
    return {
        seed: scheduled_sizes
        for seed in range(seeds.curves)
        if (
            scheduled_sizes := [
                size for size in sample_sizes if seed < seed_limits.get(size, seeds.curves)
            ]
        )
    }
