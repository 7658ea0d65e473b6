"""Select the runs to repeat on additional splits, for the claims that report a single run."""

from collections import defaultdict
from dataclasses import replace

from luroth.experiments.learning_curves.evaluation_spec import EvaluationSpec
from luroth.experiments.learning_curves.resampling_spec import ResamplingSearchSpec, ResamplingSpec
from luroth.experiments.learning_curves.tables.claim_specs import load_claims

# One job holds the scores of all splits in memory, so a very fine grid gets fewer splits.
_MAX_SCORE_COUNT = 5_000_000


def build_resampling_spec(spec: EvaluationSpec) -> ResamplingSpec | None:
    """Return the runs to repeat on more splits, for the claims about a single run.

    Return None if the learning curves' splits suffice, or `blog.draws` requests no more.
    """
    # The key None stands for the grid search.
    sizes_by_model: dict[str | None, set[int]] = defaultdict(set)
    for claim in load_claims():
        if (claim.kind, claim.dataset, claim.protocol) == (
            "result",
            spec.dataset_name,
            spec.protocol.name,
        ):
            arguments = claim.arguments
            required_sizes = (
                {arguments["samples_per_class"]}
                if "samples_per_class" in arguments
                else set(range(1, arguments["max_samples_per_class"] + 1))
            )
            if required_sizes <= set(
                spec.base_sample_sizes if "model" in arguments else spec.search_sample_sizes
            ):
                sizes_by_model[arguments.get("model")] |= required_sizes
    # Skip the worst parameter setting: it only substitutes for one that the blog did not state.
    runs = [
        run
        for run in spec.list_method_runs("gls")
        if sizes_by_model[run.name] and run.role != "worst"
    ]
    tuning_sizes = {
        run.tuning_sizes[size] for run in runs if run.role for size in sizes_by_model[run.name]
    }
    search_sizes = sorted(sizes_by_model[None] | tuning_sizes) if spec.is_per_seed else []

    grid_search, blog = spec.dataset.search.grid_search, spec.dataset.blog
    split_count = (blog and blog.draws) or 0
    if search_sizes:
        split_count = min(
            split_count, _MAX_SCORE_COUNT // (grid_search.grid.size * len(search_sizes))
        )
    if split_count <= spec.config.seeds.curves or not (runs or search_sizes):
        return None
    return ResamplingSpec(
        spec.protocol.name,
        spec.splitter,
        split_count,
        [
            replace(
                run, schedule=dict.fromkeys(range(split_count), sorted(sizes_by_model[run.name]))
            )
            for run in runs
        ],
        ResamplingSearchSpec(spec.search_splitter, search_sizes, grid_search)
        if search_sizes
        else None,
    )
