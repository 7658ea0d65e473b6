# From mirrors and URLs to verified files in data/raw, and from those to arrays.
#
# The raw files are not declared as outputs: Snakemake would delete one that a user had supplied.


rule fetch:
    """Download or copy a dataset's files, and verify their checksums.

    Config: datasets.NAME.files, mirrors, offline.
    """
    output:
        temp("results/work/{dataset}/fetched.json"),
    log:
        "results/logs/{dataset}/fetch.log",
    priority: BLOCKING_PRIORITY
    localrule: True
    conda:
        ENVIRONMENT
    params:
        # The checksums fix the content, so a different URL or mirror reruns nothing.
        files=untrack_param(encode_json(get_downloads)),
        network=untrack_param(encode_json(NETWORK)),
    shell:
        build_job_command(
            "experiments.jobs.fetch",
            "--files {params.files:q} --network {params.network:q} --output {output:q}",
        )


checkpoint try_optional:
    """Try once to fetch the optional datasets, and record the reason for each failure.

    Config: datasets.NAME.optional, require_all, mirrors, offline.
    """
    input:
        get_run_marker,
    output:
        "results/optional_data.json",
    log:
        "results/logs/try_optional.log",
    priority: BLOCKING_PRIORITY
    localrule: True
    conda:
        ENVIRONMENT
    params:
        datasets=encode_json(get_optional_downloads),
        # The job does not read these two: a change to either triggers a retry.
        sources=encode_json([CONFIG.mirrors, CONFIG.offline] if PLAN.optional_data_files else []),
        checksum_mismatches=encode_json(find_checksum_mismatches),
        network=untrack_param(encode_json(NETWORK)),
    shell:
        build_job_command(
            "experiments.jobs.try_optional",
            "--datasets {params.datasets:q} --network {params.network:q} --output {output:q}",
        )


rule read:
    """Parse a dataset's files into arrays of labels and raw values, not yet normalised.

    Config: datasets.NAME.format, .files, and the dataset's reader options.
    """
    input:
        get_run_marker,
        fetched=branch(has_downloads, then=rules.fetch.output),
    output:
        "results/work/{dataset}/dataset.npz",
    log:
        "results/logs/{dataset}/read.log",
    benchmark:
        "results/benchmarks/{dataset}/read.tsv"
    priority: BLOCKING_PRIORITY
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_read_cost),
        runtime=request_runtime(estimate_read_cost),
    params:
        format=get_dataset_format,
        files=encode_json(get_dataset_files),
        options=encode_json(get_read_options),
        code=digest_code("experiments.jobs.read"),
    shell:
        build_job_command(
            "experiments.jobs.read",
            "--format {params.format} --files {params.files:q} --options {params.options:q}",
            "--output {output:q}",
        )
