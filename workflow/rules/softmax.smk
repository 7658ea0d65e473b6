# The baseline: a port of a PHP softmax network, trained on all of MNIST.


rule softmax:
    """Train the network for a block of seeds, and test it after every step.

    Config: softmax, seeds.softmax.
    """
    input:
        dataset=expand(rules.read.output, dataset=SOFTMAX_DATASET),
    output:
        "results/work/softmax-seeds-{seeds}.npz",
    log:
        "results/logs/softmax-seeds-{seeds}.log",
    benchmark:
        "results/benchmarks/softmax-seeds-{seeds}.tsv"
    priority: LONG_JOB_PRIORITY
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_softmax_cost),
        runtime=request_runtime(estimate_softmax_cost),
    params:
        seeds=encode_json(get_softmax_seeds),
        options=config_provider("softmax"),
        code=digest_code("experiments.learning_curves.jobs.softmax"),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.softmax",
            "--dataset {input.dataset:q} --seeds {params.seeds:q} --options {params.options:q}",
            "--output {output:q}",
        )


rule softmax_logs:
    """Write each seed's log in the PHP program's format."""
    input:
        histories=expand(rules.softmax.output, seeds=partition_seeds(CONFIG.seeds.softmax)),
    output:
        expand("results/softmax/seed-{seed}.log", seed=range(CONFIG.seeds.softmax)),
    log:
        "results/logs/softmax_logs.log",
    priority: BACKGROUND_PRIORITY
    localrule: True
    conda:
        ENVIRONMENT
    params:
        code=digest_code("experiments.learning_curves.jobs.softmax_logs"),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.softmax_logs",
            "--histories {input.histories:q} --output {output:q}",
        )
