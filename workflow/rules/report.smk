# The figures and the HTML report, which read only results/tables.


rule figures:
    """Plot the figures. Only their index is an output, as users may keep files in the directory."""
    input:
        rules.gather.output,
        get_enabled_experiment_tables,
    output:
        f"results/{output_directory.FIGURE_INDEX}",
    log:
        "results/logs/figures.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        mem_mb=request_memory(estimate_aggregation_cost),
        runtime=request_runtime(estimate_aggregation_cost),
    params:
        code=digest_code("experiments.jobs.figures", get_report_modules),
    shell:
        build_job_command(
            "experiments.jobs.figures",
            "--tables {input:q} --processes {threads} --output {output:q}",
        )


rule report:
    """Write the HTML report, its provenance, and the summary for the terminal.

    Config: every key, which provenance.json records.
    """
    input:
        tables=[*rules.tables.output, *rules.gather.output],
        figures=rules.figures.output,
        snakemake_report_figures=flag_figures_for_report,
        optional_datasets=await_optional_datasets,
    output:
        report("results/report.html", category="Report"),
        report("results/provenance.json", category="Report"),
        "results/summary.txt",
    log:
        "results/logs/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_aggregation_cost),
        runtime=request_runtime(estimate_aggregation_cost),
    params:
        provenance=encode_json(get_provenance),
        root=untrack_param(str(ROOT)),
        code=digest_code("experiments.jobs.page", get_report_modules),
    shell:
        build_job_command(
            "experiments.jobs.page",
            "--tables {input.tables:q} --figures {input.figures:q} --root {params.root:q}",
            "--provenance-inputs - --output {output:q} <<< {params.provenance:q}",
        )


rule check:
    """Target: compare the tables with the default run's fingerprint, and list the differences."""
    input:
        rules.report.output,
        study=rules.gather.output.study,
        fingerprint=ROOT / "workflow/fingerprint.csv",
    log:
        "results/logs/check.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        tables=subpath(input.study, parent=True),
    shell:
        build_python_command("luroth.fingerprint", "check {input.fingerprint:q} {params.tables:q}")
