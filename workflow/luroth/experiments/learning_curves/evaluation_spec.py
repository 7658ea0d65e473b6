"""One dataset under one protocol: its splits, sample sizes and seeds, partitioned into jobs."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from luroth.config.schema import BlogProtocolConfig, DatasetConfig, WorkflowConfig
from luroth.evaluation.grid_search import GridSearch
from luroth.evaluation.method import Method
from luroth.evaluation.protocols import ORACLE, PROTOCOLS, Protocol
from luroth.evaluation.runs import MethodRunSpec
from luroth.evaluation.splitters import HoldoutSplitter
from luroth.experiments.learning_curves.baseline_runs import (
    OFFICIAL_TEST_ROWS_PER_CLASS,
    BaselinePlanner,
    build_schedule,
)
from luroth.experiments.metadata import ProtocolMetadata
from luroth.methods.gls import FixedParamsGLS
from luroth.neuron.grid import ParameterGrid
from luroth.pipeline.blocks import (
    SEEDS_PER_BLOCK,
    Job,
    format_range_wildcard,
    partition_grid,
    partition_seeds,
    select_in_range,
)
from luroth.utils.errors import LurothError


@dataclass(frozen=True)
class EvaluationSpec:
    config: WorkflowConfig
    dataset_name: str
    protocol: Protocol

    @property
    def dataset(self) -> DatasetConfig:
        return self.config.datasets[self.dataset_name]

    @property
    def is_applicable(self) -> bool:
        """Whether the dataset configures this protocol's split, and has a sample size for it."""
        return bool(
            getattr(self.dataset, self.protocol.split_config_key) and self.base_sample_sizes
        )

    @property
    def splitter(self) -> HoldoutSplitter:
        dataset, is_shared = self.dataset, self.dataset.split == "shared"
        if self._blog_config:
            return HoldoutSplitter(
                self.dataset_name,
                "blog",
                is_shared,
                0,
                self._blog_config.test,
                self._blog_config.overlap,
            )
        return HoldoutSplitter(
            self.dataset_name,
            "holdout",
            is_shared,
            dataset.holdout.validation,
            dataset.holdout.test,
        )

    @property
    def search_splitter(self) -> HoldoutSplitter:
        """`splitter`, with `blog.search_test` as its test size if that applies."""
        return replace(
            self.splitter,
            test_size=(self._blog_config and self._blog_config.search_test)
            or self.splitter.test_size,
        )

    @property
    def is_per_seed(self) -> bool:
        """Whether parameters are selected separately for each seed."""
        return self.dataset.split == "per-seed" or self.protocol.is_leave_one_out

    @property
    def search_seed_count(self) -> int:
        """If each seed selects its own parameters, every seed of the curves needs a search."""
        return self.config.seeds.curves if self.is_per_seed else self.config.seeds.search

    @cached_property
    def search_sample_sizes(self) -> list[int]:
        """The samples per class at which the grid search runs."""
        if self.protocol == ORACLE:
            return [self.dataset.primary_samples_per_class]
        protocol_config = getattr(self.dataset, self.protocol.name.replace("-", "_"), None)
        sizes = (protocol_config and protocol_config.search_at) or self.dataset.counts
        return [size for size in sizes if size > 1 or not self.protocol.is_leave_one_out]

    @cached_property
    def base_sample_sizes(self) -> list[int]:
        """The sample sizes that are evaluated with every seed of the learning curves."""
        if not self.protocol.is_leave_one_out:
            return self.dataset.counts
        return [
            size
            for size in self.dataset.counts
            if self.search_sample_sizes and size >= self.search_sample_sizes[0]
        ]

    @property
    def sample_sizes(self) -> list[int]:
        return self.base_sample_sizes + self.dataset.long_counts

    @property
    def should_select_worst(self) -> bool:
        """Whether the search's lowest-scoring parameter setting is evaluated too."""
        return (
            self.dataset.worst_cell
            and self.protocol != ORACLE
            and not self.protocol.is_leave_one_out
        )

    @property
    def should_store_matrices(self) -> bool:
        """False for image datasets with per-seed parameters, whose matrices take gigabytes."""
        return not (self.is_per_seed and self.splitter.is_shared)

    @property
    def extra_baselines(self) -> dict[str, Method]:
        """The methods of `blog.extra_baselines`, or none if no sample size runs baselines."""
        blog = self._blog_config
        if not blog or set(blog.rivals_at).isdisjoint(self.sample_sizes):
            return {}
        return {name: self.config.available_methods[name] for name in blog.extra_baselines}

    def make_job(self, rule: str, **wildcards: str) -> Job:
        return Job(rule, {"dataset": self.dataset_name, "protocol": self.protocol.name} | wildcards)

    def list_search_jobs(self, method: str) -> list[Job]:
        """Return the search jobs, grouped by grid block and ordered by seed within a group."""
        search = self.dataset.search
        axes = (
            search.scaling,
            map(repr, search.epsilon),
            self._grid_blocks,
            partition_seeds(self.search_seed_count),
        )
        return [
            self.make_job(
                "search", method=method, scaling=scaling, epsilon=epsilon, b=b, q=q, seeds=seeds
            )
            for scaling, epsilon, (b, q), seeds in product(*axes)
        ]

    def build_block_search(
        self, method: str, scaling: str, epsilon: str, b: str, q: str
    ) -> GridSearch:
        """Return the part of the grid search that the job with these wildcards runs."""
        gls = self.build_gls_method(method)
        grid = ParameterGrid([scaling], [float(epsilon)], *self._grid_blocks[b, q])
        return GridSearch(grid, gls.max_steps, gls.map)

    @cached_property
    def _grid_blocks(self) -> dict[tuple[str, str], tuple[list[float], list[float]]]:
        """Each block's values of b and of q, by its two wildcards."""
        search = self.dataset.search
        blocks = partition_grid(search.b, search.q, self.seconds_per_candidate, search.job_seconds)
        return {(format_range_wildcard(b), format_range_wildcard(q)): (b, q) for b, q in blocks}

    @property
    def score_count(self) -> int:
        """The size of the search's score array: candidates x seeds x sample sizes."""
        return (
            self.dataset.search.grid.size * self.search_seed_count * len(self.search_sample_sizes)
        )

    @property
    def seconds_per_candidate(self) -> float:
        """A rough runtime estimate per parameter setting, used to size the grid blocks."""
        size, seed_count = self.dataset.size, min(SEEDS_PER_BLOCK, self.search_seed_count)
        dot_product_count = (
            sum(
                self.count_tuning_rows(samples_per_class)
                for samples_per_class in self.search_sample_sizes
            )
            * seed_count
            * size.classes
        )
        return dot_product_count * (size.features + 30) / 2.5e11

    def count_tuning_rows(self, samples_per_class: int) -> int:
        """Return the number of rows, over all classes, that the search scores a candidate on."""
        splitter = self.search_splitter
        rows_per_class = {
            "training": samples_per_class,
            "validation": splitter.validation_size,
            "test": splitter.test_size,
        }
        return (
            rows_per_class[self.protocol.tuning_set] or OFFICIAL_TEST_ROWS_PER_CLASS
        ) * self.dataset.size.classes

    def list_evaluation_jobs(self, method: str | None = None) -> list[Job]:
        """Return the evaluation jobs of `method`, or of all methods if it is None.

        Protocols with the same splits share the jobs of a method that uses only training rows.
        """
        runs_by_wildcard = (
            {method: self.list_method_runs(method)} if method else self._runs_by_wildcard
        )
        return [
            self.make_job("evaluate", method=name, seeds=seeds)
            if not runs[0].method.is_training_only
            else self.make_job(
                "evaluate", method=name, seeds=seeds, protocol=self.protocol.split_config_key
            )
            for name, runs in runs_by_wildcard.items()
            for seeds in partition_seeds(max(max(run.schedule) for run in runs) + 1)
        ]

    def list_method_runs(self, method: str, seeds: str | None = None) -> list[MethodRunSpec]:
        """Return the runs of the `method` wildcard, restricted to the range `seeds` if given."""
        if method.startswith("gls-random"):
            runs = [self._build_searched_run("gls", self.build_gls_method(method))]
        elif not (runs := self._runs_by_wildcard.get(method, [])):
            raise LurothError(
                f"Dataset {self.dataset_name} has no method {method!r}. "
                f"Available methods: {', '.join(self._runs_by_wildcard)}."
            )
        if seeds is None:
            return runs
        seeds_by_run = (select_in_range(seeds, list(run.schedule)) for run in runs)
        return [
            replace(run, schedule={seed: run.schedule[seed] for seed in run_seeds})
            for run, run_seeds in zip(runs, seeds_by_run, strict=True)
        ]

    def build_metadata(self) -> ProtocolMetadata:
        protocol, splitter = self.protocol, self.splitter
        return ProtocolMetadata(
            picked_on=f"parameters selected on the {protocol.tuning_set} rows",
            description=protocol.description,
            scored_on=protocol.tuning_set,
            range_from=protocol.scaling_set,
            per_seed=self.is_per_seed,
            search_seeds=self.search_seed_count,
            search_at=self.search_sample_sizes,
            counts=self.sample_sizes,
            validation_per_class=splitter.validation_size
            if protocol.tuning_set == "validation"
            else 0,
            test_per_class=splitter.test_size,
            search_test_per_class=self.search_splitter.test_size,
            overlap=splitter.has_overlap,
        )

    @property
    def _blog_config(self) -> BlogProtocolConfig | None:
        return self.dataset.blog if self.protocol.split_config_key == "blog" else None

    def build_gls_method(self, method: str) -> FixedParamsGLS:
        """Return GLS for the `method` wildcard; gls-random is the ablation with noise orbits."""
        search = self.dataset.search
        return FixedParamsGLS(
            search.map if method == "gls" else method.removeprefix("gls-"), search.max_steps
        )

    def _build_searched_run(self, name: str, gls: FixedParamsGLS) -> MethodRunSpec:
        """Return a run of `gls` that takes its parameters from the grid search's selection."""
        tuning_sizes = {
            size: self.protocol.select_tuning_size(self.search_sample_sizes, size)
            for size in self.sample_sizes
        }
        return MethodRunSpec.from_method(
            name,
            gls,
            build_schedule(self.config.seeds, self.dataset, self.sample_sizes),
            tuning_sizes=tuning_sizes,
            role="selected",
        )

    @cached_property
    def _runs_by_wildcard(self) -> dict[str, list[MethodRunSpec]]:
        """The runs of each `method` wildcard: GLS variants, one baseline, or several fast ones."""
        dataset, gls, base_schedule = (
            self.dataset,
            self.build_gls_method("gls"),
            build_schedule(self.config.seeds, self.dataset, self.base_sample_sizes),
        )
        runs_by_wildcard = {"gls": [self._build_searched_run("gls", gls)]}
        if dataset.blog_cell:
            runs_by_wildcard["gls"].append(
                MethodRunSpec.from_method(
                    "gls-blog", gls, base_schedule, fixed_params=vars(dataset.blog_cell)
                )
            )
        if self.should_select_worst:
            runs_by_wildcard["gls"].append(
                MethodRunSpec.from_method("gls-worst", gls, base_schedule, role="worst")
            )
        planner = BaselinePlanner(
            self.config, dataset, self.protocol, self._blog_config, self.sample_sizes
        )
        for wildcard, run in planner.assign_runs(
            self.config.baseline_methods | self.extra_baselines, self.splitter.test_size
        ):
            runs_by_wildcard.setdefault(wildcard, []).append(run)
        return runs_by_wildcard


def list_evaluation_specs(
    config: WorkflowConfig, dataset_name: str, protocols: list[str] | None = None
) -> list[EvaluationSpec]:
    """Return a spec for each protocol that applies to the dataset, from least to most strict."""
    requested_protocols = (
        protocol
        for protocol in PROTOCOLS.values()
        if protocol.name in (protocols or config.get_protocol_names(dataset_name))
    )
    return [
        spec
        for protocol in requested_protocols
        if (spec := EvaluationSpec(config, dataset_name, protocol)).is_applicable
    ]
