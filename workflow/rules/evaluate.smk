# Train on a few samples per class, and predict the test rows. Every method gets the same splits.


rule evaluate:
    """Train and test a method at each sample size, for a block of seeds.

    GLS normalises each split to [0, 1), with the scaling that `select` chose. Fast baselines share
    a job, whose `method` wildcard is tuned-rivals or fixed-rivals.

    Config: rivals, methods, seeds; datasets.NAME.split, .counts, .long_counts, .rivals_at,
    .holdout, .blog, .blog_cell.
    """
    input:
        dataset=rules.read.output,
        selection=branch(needs_grid_search, then=rules.select.output),
    output:
        "results/work/{dataset}/{protocol}/{method}/seeds-{seeds}.npz",
    log:
        "results/logs/{dataset}/{protocol}/{method}/seeds-{seeds}.log",
    benchmark:
        "results/benchmarks/{dataset}/{protocol}/{method}/seeds-{seeds}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_evaluation_cost),
        runtime=request_runtime(estimate_evaluation_cost),
    params:
        splitter=encode_json(get_splitter),
        runs=encode_json(get_method_runs),
        code=digest_code("experiments.learning_curves.jobs.evaluate", get_method_modules),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.evaluate",
            "--dataset {input.dataset:q} --selection {input.selection:q}",
            "--protocol {wildcards.protocol} --splitter {params.splitter:q} --runs -",
            "--output {output:q} <<< {params.runs:q}",
        )


rule redraw:
    """Repeat the sources' single runs on many splits, to estimate their sampling variance.

    Each split is normalised to [0, 1), as in `evaluate`.

    Config: datasets.NAME.blog, .blog_cell, .search.
    """
    input:
        dataset=rules.read.output,
        selection="results/work/{dataset}/{protocol}/gls/selected.npz",
    output:
        "results/work/{dataset}/{protocol}/redrawn.npz",
    log:
        "results/logs/{dataset}/{protocol}/redraw.log",
    benchmark:
        "results/benchmarks/{dataset}/{protocol}/redraw.tsv"
    priority: LONG_JOB_PRIORITY
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_resampling_cost),
        runtime=request_runtime(estimate_resampling_cost),
    params:
        resampling=encode_json(get_resampling_spec),
        code=digest_code("experiments.learning_curves.jobs.resample", get_map_modules),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.resample",
            "--dataset {input.dataset:q} --selection {input.selection:q} --spec -",
            "--output {output:q} <<< {params.resampling:q}",
        )


rule extract:
    """Normalise the data to [0, 1), and export the firing times at the selected parameters.

    Config: as for `evaluate`.
    """
    input:
        dataset=rules.read.output,
        selection="results/work/{dataset}/{protocol}/gls/selected.npz",
    output:
        "results/features/{dataset}-{protocol}.npz",
    log:
        "results/logs/{dataset}/{protocol}/extract.log",
    priority: BACKGROUND_PRIORITY
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_evaluation_cost),
        runtime=request_runtime(estimate_evaluation_cost),
    params:
        splitter=encode_json(get_splitter),
        runs=encode_json(get_method_runs),
        code=digest_code("experiments.learning_curves.jobs.extract", get_map_modules),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.extract",
            "--dataset {input.dataset:q} --selection {input.selection:q}",
            "--protocol {wildcards.protocol} --splitter {params.splitter:q} --runs -",
            "--output {output:q} <<< {params.runs:q}",
        )


if CONFIG.model:

    rule refit:
        """Normalise all of a dataset's rows to [0, 1), and fit the model for `luroth predict`.

        Config: model, search, datasets.NAME.search.
        """
        input:
            dataset=expand(rules.read.output, dataset=CONFIG.model),
        output:
            "results/model.json",
        log:
            "results/logs/refit.log",
        conda:
            ENVIRONMENT
        resources:
            mem_mb=request_memory(estimate_refit_cost),
            runtime=request_runtime(estimate_refit_cost),
        params:
            grid=encode_json(get_refit_grid),
            code=digest_code("experiments.learning_curves.jobs.refit", get_refit_map_modules),
        shell:
            build_job_command(
                "experiments.learning_curves.jobs.refit",
                "--dataset {input.dataset:q} --search - --output {output:q} <<< {params.grid:q}",
            )
