# From the jobs' predictions to results/tables. docs/results.md describes each table.


rule gather:
    """Score the predictions, compute intervals and comparisons, and evaluate the claims.

    Config: run, protocols, tuning_cost and model select the inputs. study.json records the keys
    that the report states.
    """
    input:
        optional_datasets=await_optional_datasets,
        required_evaluations=collect_outputs("evaluate", get_required_jobs),
        datasets=collect_outputs("read", get_planned_jobs),
        selections=collect_outputs("select", get_planned_jobs),
        evaluations=collect_outputs("evaluate", get_planned_jobs),
        resampled=collect_outputs("redraw", get_planned_jobs),
        softmax=collect_outputs("softmax", get_planned_jobs),
        model=collect_outputs("refit", get_planned_jobs),
    output:
        report("results/tables/curves.csv", category="Tables"),
        report("results/tables/summary.csv", category="Tables"),
        report("results/tables/comparisons.csv", category="Tables"),
        report("results/tables/claims.csv", category="Tables"),
        report("results/tables/claim_draws.csv", category="Tables"),
        report("results/tables/samples_needed.csv", category="Tables"),
        report("results/tables/tuning.csv", category="Tables"),
        report("results/tables/confusion.csv", category="Tables"),
        report("results/tables/softmax.csv", category="Tables"),
        report("results/tables/selected.csv", category="Tables"),
        report("results/tables/best_cells.csv", category="Tables"),
        "results/tables/search.csv",
        "results/tables/search_counts.npz",
        study="results/tables/study.json",
    log:
        "results/logs/gather.log",
    benchmark:
        "results/benchmarks/gather.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=request_memory(estimate_aggregation_cost),
        runtime=request_runtime(estimate_aggregation_cost),
    params:
        model_dataset=CONFIG.model or "",
        evaluation_directories=encode_json(get_evaluation_directories),
        metadata=encode_json(get_report_metadata),
        code=digest_code("experiments.learning_curves.jobs.gather"),
    shell:
        build_job_command(
            "experiments.learning_curves.jobs.gather",
            "--inputs {input.datasets:q} {input.selections:q} {input.evaluations:q}",
            "{input.resampled:q}",
            "--softmax {input.softmax:q} --model {input.model:q}",
            "--model-dataset={params.model_dataset}",
            "--evaluation-directories {params.evaluation_directories:q} --study -",
            "--output {output:q} <<< {params.metadata:q}",
        )


rule tables:
    """Target: every table and feature matrix. Remove those that only an earlier config produced."""
    input:
        rules.gather.output,
        get_enabled_experiment_tables,
        collect_outputs("extract", get_planned_jobs),
        collect_outputs("softmax_logs", get_planned_jobs),
        collect_outputs("refit", get_planned_jobs),
    output:
        "results/work/current.txt",
    log:
        "results/logs/tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        patterns=encode_json(get_optional_result_patterns),
    shell:
        build_job_command(
            "experiments.jobs.prune",
            "--current-outputs {input:q} --patterns {params.patterns:q}",
            "--output {output:q}",
        )
