"""Synthetic result tables of the benchmark, and their report."""

import json
from itertools import combinations, product

import numpy as np
import pandas as pd

from luroth.evaluation.intervals import compute_t_interval
from luroth.experiments.learning_curves.report import figures
from luroth.experiments.suite.analysis_plans import SECOND_PLAN
from luroth.experiments.suite.statistics import summarise_differences
from tests.helpers.synthetic_results import make_method_metadata, write_page, write_tables

BUILTIN_MODELS = ["lda", "extra-trees", "gls", "gls-noise", "no-neuron-tuned"]
SAMPLE_SIZES = [2, 5, 20]


def write_benchmark_tables(directory, subjects, dataset_counts, failures=(), models=BUILTIN_MODELS):
    """Write the tables to `directory`/tables. `subjects` maps names to kinds.

    Each model scores 2 points less than the one before it, and a subject gains 1 point on
    odd-numbered datasets. Models up to two apart do not differ significantly. `failures` has pairs
    of a model and a dataset.
    """
    write_tables(directory, {})
    all_models = [*subjects, *models]
    datasets = [
        (part, f"{part}_{n}", n) for part, count in dataset_counts.items() for n in range(count)
    ]
    tables = {name: [] for name in ("suite", "suite_summary", "suite_comparisons")}
    tables |= {f"benchmark_{name}": [] for name in ("times", "pairs", "failures", "datasets")}
    for (part, name, n), (index, model) in product(datasets, enumerate(all_models)):
        key = {"table": name, "part": part, "model": model}
        if (model, name) in failures:
            tables["benchmark_failures"].append(key | {"message": "No fit.", "log": "logs/a.log"})
            continue
        offset = 0.01 * (n % 2) * (model in subjects) - 0.02 * index
        tables["suite"] += [
            key | {"samples_per_class": size, "balanced_accuracy": 0.7 + size / 200 + offset}
            for size in SAMPLE_SIZES
        ]
    tables["benchmark_datasets"] = [
        {"table": name, "part": part, "rows": 99, "features": 4, "classes": 2, "notes": ""}
        for part, name, _ in datasets
    ]
    for (part, size), rows in pd.DataFrame(tables["suite"]).groupby(["part", "samples_per_class"]):
        means = rows.pivot_table("balanced_accuracy", "table", "model")
        common = means.dropna()
        for model in means:
            key = {"part": part, "samples_per_class": size, "model": model}
            tables["suite_summary"].append(
                key
                | compute_t_interval(common[model].to_numpy(), 0.95).to_columns("balanced_accuracy")
                | {"mean_rank": common.rank(axis=1, ascending=False)[model].mean()}
                | {"tables": len(common)}
            )
            seconds = 10 ** (np.sin(2 * all_models.index(model)) * 1.5 - 2)
            tables["benchmark_times"].append(
                key | {"seconds": seconds, "is_reference": part != "user" and model in models}
            )
            tables["suite_comparisons"] += [
                key
                | {"rival": baseline, "p_holm": 0.5}
                | summarise_differences(
                    (means[model] - means[baseline]).dropna().to_numpy(), SECOND_PLAN
                )
                for baseline in means
                if model in subjects and baseline != model
            ]
    tables["benchmark_pairs"] = [
        {"part": part, "model": model, "rival": baseline, "p_holm": 0.01 if j - i > 2 else 0.5}
        for part in dataset_counts
        for (i, model), (j, baseline) in combinations(enumerate(all_models), 2)
    ]
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(directory / f"tables/{name}.csv", index=False)
    reference = {"version": "1", "commit": "abc", "processor": "Test CPU", "command": "make"}
    metadata = {
        "subjects": {
            name: {"kind": kind, "source": "mine:make", "scaling": "standard"}
            for name, kind in subjects.items()
        },
        **{
            "models": all_models,
            "sample_sizes": SAMPLE_SIZES,
            "seed_count": 10,
            "test_per_class": 200,
        },
        **{"reference_models": models, "reference": reference | {"libraries": {"numpy": "2"}}},
    }
    methods = {name: make_method_metadata(name) for name in all_models}
    study = {"methods": methods, "extras": {"benchmark": metadata}}
    (directory / "tables/study.json").write_text(json.dumps(study))
    return directory


def write_benchmark_report(directory):
    """Write the report of a classifier and a map, with 19 built-in methods and one failure."""
    directory.mkdir()
    write_benchmark_tables(
        directory,
        {"MyClassifier": "classifier", "my_map": "map"},
        {"explore": 4, "replication": 100, "user": 1},
        failures=[("MyClassifier", "explore_0")],
        models=[*BUILTIN_MODELS, *(f"built-in method number {n}" for n in range(14))],
    )
    figures.run(tables=directory / "tables", figures=directory / "figures")
    write_page(directory)
