# Grid search over the GLS neuron's parameters b and q, on the rows that the protocol allows for
# tuning. The `method` wildcard is gls, or gls-random for the ablation whose orbits are noise.
# `b`, `q` and `seeds` are ranges, such as 0.05..0.45.


rule search:
    """Normalise the data to [0, 1), and score one block of the grid at each sample size and seed.

    The `scaling` wildcard selects global or per-feature min-max bounds.

    Config: search, seeds.search, seeds.curves; datasets.NAME.search, .split, .counts, .worst_cell,
    and the protocol's section (.blog, .holdout or .few_shot).
    """
    input:
        dataset=rules.read.output,
    output:
        "results/work/{dataset}/{protocol}/{method}/search/{scaling}_epsilon-{epsilon}_b-{b}_q-{q}_seeds-{seeds}.npz",
    log:
        "results/logs/{dataset}/{protocol}/{method}/search/{scaling}_epsilon-{epsilon}_b-{b}_q-{q}_seeds-{seeds}.log",
    benchmark:
        "results/benchmarks/{dataset}/{protocol}/{method}/search/{scaling}_epsilon-{epsilon}_b-{b}_q-{q}_seeds-{seeds}.tsv"
    priority: BLOCKING_PRIORITY
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_search_cost),
        runtime=request_runtime(estimate_search_cost),
    params:
        splitter=encode_json(get_search_splitter),
        seeds=encode_json(get_search_seeds),
        sample_sizes=encode_json(get_search_sample_sizes),
        grid_search=encode_json(get_block_search),
        best_only=encode_json(needs_best_scores_only),
        code=digest_code("experiments.learning_curves.jobs.search", get_map_modules),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.search",
            "--dataset {input.dataset:q} --protocol {wildcards.protocol}",
            "--splitter {params.splitter:q} --seeds {params.seeds:q}",
            "--sample-sizes {params.sample_sizes:q} --grid-search {params.grid_search:q}",
            "--best-only {params.best_only} --output {output:q}",
        )


rule select:
    """Merge the blocks, and select the best parameters: per seed, or by the mean over seeds.

    Config: datasets.NAME.split, .worst_cell.
    """
    input:
        blocks=collect_outputs("search", get_search_jobs),
    output:
        "results/work/{dataset}/{protocol}/{method}/selected.npz",
    log:
        "results/logs/{dataset}/{protocol}/{method}/select.log",
    priority: BLOCKING_PRIORITY
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_selection_cost),
        runtime=request_runtime(estimate_selection_cost),
    params:
        options=encode_json(get_selection_options),
        code=digest_code("experiments.learning_curves.jobs.select"),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.select",
            "--blocks {input.blocks:q} --options {params.options:q} --output {output:q}",
        )
