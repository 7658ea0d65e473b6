# The experiments other than the learning curves: one package each, in workflow/luroth/experiments.
#
# Each is a target, which writes a separate report in results/NAME. An experiment that the config
# enables is also part of the main report.


rule experiment:
    """Run one job of an experiment, such as one model on one dataset.

    The `case` wildcard is the job's name. A job that runs a neuron normalises each of its splits
    to [0, 1).

    Config: the section named after the experiment's package (suite, benchmark, chaos, questions or
    follow_ups).
    """
    input:
        get_run_marker,
        dependencies=get_experiment_job_inputs,
    output:
        "results/work/experiments/{experiment}/{case}.npz",
    log:
        "results/logs/experiments/{experiment}/{case}.log",
    benchmark:
        "results/benchmarks/experiments/{experiment}/{case}.tsv"
    priority: LONG_JOB_PRIORITY
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_experiment_job_cost),
        runtime=request_runtime(estimate_experiment_job_cost),
    params:
        job_module=get_experiment_job_module,
        settings=encode_json(get_experiment_job_settings),
        code=digest_code(get_experiment_job_module, get_experiment_job_imports),
    shell:
        build_job_command(
            "{params.job_module}",
            "--inputs {input.dependencies:q} --settings - --output {output:q}",
            "<<< {params.settings:q}",
            is_quiet=True,
        )


rule describe_experiment:
    """Write the config values that an experiment's separate report states."""
    input:
        await_optional_datasets,
    output:
        "results/{experiment}/tables/study.json",
    log:
        "results/logs/experiments/{experiment}/describe.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        metadata=encode_json(get_report_metadata),
        code=digest_code("experiments.jobs.describe"),
    shell:
        build_job_command(
            "experiments.jobs.describe",
            "--metadata - --output {output:q} <<< {params.metadata:q}",
        )


use rule figures as experiment_figures with:
    input:
        get_experiment_tables,
        rules.describe_experiment.output,
    output:
        f"results/{{experiment}}/{output_directory.FIGURE_INDEX}",
    log:
        "results/logs/experiments/{experiment}/figures.log",


use rule report as experiment_report with:
    input:
        tables=get_experiment_tables,
        figures=rules.experiment_figures.output,
        optional_datasets=await_optional_datasets,
    output:
        "results/{experiment}/report.html",
        "results/{experiment}/provenance.json",
        "results/{experiment}/summary.txt",
    log:
        "results/logs/experiments/{experiment}/report.log",
    params:
        provenance=encode_json(get_provenance),
        root=untrack_param(str(ROOT)),
        code=digest_code("experiments.jobs.page", get_report_modules),


# Both of these write suite.csv, so only one of them may write to results/tables.
SEPARATE_EXPERIMENT = "suite" if "benchmark" in CONFIG.run_experiments else "benchmark"


for name, experiment in discover_experiments().items():

    rule:
        """Aggregate an experiment's outputs into tables, for the main report or for its own."""
        name:
            f"{name}_tables"
        input:
            [
                collect_outputs(rule_name, partial(get_experiment_dependencies, name))
                for rule_name in ("read", "select", "evaluate", "experiment")
            ],
            optional_datasets=await_optional_datasets,
        output:
            expand("{{results}}/tables/{table}.csv", table=experiment.table_names),
        log:
            f"{{results}}/logs/{name}_tables.log",
        wildcard_constraints:
            results=f"results/{name}" if name == SEPARATE_EXPERIMENT else f"results(/{name})?",
        localrule: True
        conda:
            ENVIRONMENT
        resources:
            mem_mb=request_memory(estimate_aggregation_cost),
            runtime=request_runtime(estimate_aggregation_cost),
        params:
            job_module=f"{experiment.package}.tables",
            metadata=encode_json(partial(get_experiment_metadata, name)),
            code=digest_code(f"{experiment.package}.tables", get_all_map_modules),
        shell:
            build_job_command(
                "{params.job_module}",
                "--inputs {input:q} --metadata - --output {output:q} <<< {params.metadata:q}",
            )

    rule:
        name:
            name
        input:
            f"results/{name}/report.html",
