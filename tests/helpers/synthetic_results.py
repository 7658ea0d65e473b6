"""Synthetic result tables and reports, with scores that the test specifies."""

import json
import math
import re
from html import unescape
from itertools import product

import numpy as np
import pandas as pd

from luroth.experiments.learning_curves.report import figures, page
from luroth.experiments.suite.analysis_plans import FIRST_PLAN, PLAN_BY_PART, SECOND_PLAN
from luroth.experiments.suite.metadata import SuiteMetadata
from luroth.experiments.suite.results import SuiteResults
from luroth.reporting.charts.files import write_figures

# GLS's score difference, and its interval.
POSITIVE_DIFFERENCE, NEGATIVE_DIFFERENCE = (0.05, 0.02, 0.08), (-0.04, -0.07, -0.01)
INCONCLUSIVE_DIFFERENCE, SINGLE_SEED_DIFFERENCE = (0.01, -0.02, 0.03), (0.05, math.nan, math.nan)
TUNED_ABLATION, NO_NEURON_ABLATION, LOGISTIC_BASELINE = (
    "no-neuron-tuned",
    "no-neuron",
    "logistic-regression",
)
HTML_INJECTION = "</script><img src=x onerror=alert(1)>"
ADVERSARIAL_NAMES = [HTML_INJECTION, r"$\frac{$", "NA", "猫", "=1+1", "W" * 300, "\x1b[2J"]


def make_dataset_metadata(
    title, differences, protocols=("few-shot",), counts=(2, 5), blog=True, **metadata
):
    """Return a dataset's entry of study.json. `counts` are the training sizes per class.

    `differences` is GLS minus each baseline as (value, low, high), or one for both ablations.
    With `blog`, the dataset has a published curve to compare with.
    """
    differences = {NO_NEURON_ABLATION: INCONCLUSIVE_DIFFERENCE} | (
        differences
        if isinstance(differences, dict)
        else {TUNED_ABLATION: differences, NO_NEURON_ABLATION: differences}
    )
    sizes = {
        protocol: {
            "scored_on": {"blog": "test", "holdout": "validation"}.get(protocol, "training"),
            "per_seed": True,
            "search_at": counts,
            "counts": counts,
            "validation_per_class": 40 * (protocol == "holdout"),
            "test_per_class": 25,
            "overlap": False,
            **{"picked_on": "picked", "description": "", "range_from": "training"},
            **{"search_seeds": 9, "search_test_per_class": 25},
        }
        for protocol in protocols
    }
    return {
        "title": title,
        "leads": differences,
        "protocols": sizes,
        "primary": {"protocol": "few-shot", "samples_per_class": 5, "rival": TUNED_ABLATION},
        "search": {"b": [0.55], "q": [0.5], "epsilon": [0.1], "scaling": ["global"]}
        | {"map": "skew-tent", "max_steps": 1000},
        "blog_curve": [50, 60] if blog else [],
        **{"credit": "", "note": "", "notes": [], "columns": [], "long_counts": []},
        **{"classes": ["a", "b"], "class_sizes": [90, 70], "rows": 160, "features": 3},
        "official_test_rows": 0,
    } | metadata


def make_method_metadata(name):
    """Return the study.json entry of method `name`, with flags derived from the name."""
    phrase = (
        "the plain no-neuron ablation" if name == NO_NEURON_ABLATION else name.replace("-", " ")
    )
    words = {"title": name, "phrase": phrase, "description": ""}
    return words | {
        "tuned": False,
        "rival": name != "gls",
        "has_neuron": name == "gls-ensemble",
        "trains_on_validation": name == "same-labels",
    }


def generate_synthetic_rows(name, metadata):
    """Yield pairs of a table name and a row. GLS scores 70% throughout."""
    class_count, axes = len(metadata["classes"]), metadata["search"]
    for protocol, sizes in metadata["protocols"].items():
        for count in sizes["counts"]:
            key = {"dataset": name, "protocol": protocol, "samples_per_class": count, "seeds": 9}
            key["labels_used"] = (count + sizes["validation_per_class"]) * class_count
            for model, (difference, low, high) in (
                {"gls": (0, -0.02, 0.02)} | metadata["leads"]
            ).items():
                score = {"model": model, "accuracy": 0.7 - difference}
                yield "summary", key | score | {"ci_low": 0.7 - high, "ci_high": 0.7 - low}
                if count == sizes["counts"][0]:
                    yield "samples_needed", key | score
                if model != "gls":
                    row = {"rival": model, "gls_accuracy": 0.7, "rival_accuracy": 0.7 - difference}
                    row["primary"] = (protocol, count, model) == ("few-shot", 5, TUNED_ABLATION)
                    row["gls_labels"] = key["labels_used"]
                    row |= {"difference": difference, "ci_low": low, "ci_high": high}
                    yield "comparisons", key | row
            for epsilon, scaling in product(axes["epsilon"], axes["scaling"]):
                setting = key | {"b": 0.55, "q": 0.5, "epsilon": epsilon, "scaling": scaling}
                setting |= {"scored_on": sizes["scored_on"], "accuracy_mean": 0.8 - epsilon}
                yield from (("search", setting), ("best_cells", setting))
                yield (
                    "selected",
                    setting | {"role": "selected", "searched_at": count, "score": 0.9, "tied": 1},
                )
        for index in range(class_count):
            yield "confusion", key | {"true_index": index, "predicted_index": 0, "rows": 25}


def write_tables(directory, datasets, not_run=None):
    """Write synthetic tables and study.json to `directory`/tables, and return `directory`.

    `datasets` maps names to `make_dataset_metadata` results; `not_run` has the skipped ones.
    """
    tables = {"tuning": [], "claims": []}
    for name, metadata in datasets.items():
        for table, row in generate_synthetic_rows(name, metadata):
            tables.setdefault(table, []).append(row)
    (directory / "tables").mkdir()
    for table, rows in tables.items():
        pd.DataFrame(rows).to_csv(directory / "tables" / f"{table}.csv", index=False)
    baselines = dict.fromkeys(
        baseline for metadata in datasets.values() for baseline in metadata["leads"]
    )
    methods = {name: make_method_metadata(name) for name in ("gls", *baselines)}
    study = {"datasets": datasets, "not_run": not_run or {}, "methods": methods}
    (directory / "tables/study.json").write_text(json.dumps(study))
    return directory


def add_suite_tables(directory, differences, deviations=()):
    """Add the suite's tables to those of `write_tables`, with seven datasets per part.

    `differences` maps a part to the score difference of each question of its plan. Dataset n, from
    -3 to 3, adds n / 1000.
    """
    parts = {f"{part}_{n}": (part, n) for part in differences for n in range(-3, 4)}
    models = list(dict.fromkeys([*FIRST_PLAN.models, *SECOND_PLAN.models]))
    metadata = SuiteMetadata(
        tables={name: {"part": part, "coded_categories": 0} for name, (part, _) in parts.items()},
        **{"seeds": 1, "test_per_class": 9, "epsilon_seeds": 1},
        **{"models": models, "gls_models": ["gls-ensemble", "gls"]},
        headline_part=max(differences, key=list(PLAN_BY_PART).index),
        deviations=deviations,
    )

    def compute_score_offsets(part, n):
        offsets = {}
        for question, difference in zip(
            PLAN_BY_PART[part].questions, differences[part], strict=True
        ):
            difference += n / 1000
            if question.baseline in offsets:
                offsets[question.model] = offsets[question.baseline] + difference
            else:
                offsets[question.baseline] = offsets.setdefault(question.model, 0) - difference
        return {model: offsets.get(model, -0.08 - n / 1000) for model in models}

    scores = pd.DataFrame(
        (name, part, model, count, 0, 0.6 + np.log(count) / 10 + offset)
        for name, (part, n) in parts.items()
        for count in ([5] if part == "replication" else [2, 5, 20])
        for model, offset in compute_score_offsets(part, n).items()
    )
    scores.columns = ["table", "part", "model", "samples_per_class", "seed", "balanced_accuracy"]
    results = SuiteResults(scores, metadata)
    sizes = {"rows": 99, "features": 4, "classes": 2, "coded_categories": 0, "correlation": 0.1}
    descriptions = pd.DataFrame(
        {"table": name, "part": part, "lead": differences[part][0] + n / 1000} | sizes
        for name, (part, n) in parts.items()
    )
    tables = {
        "suite": scores,
        "suite_tables": descriptions,
        "suite_kinds": results.build_subgroup_rows(descriptions),
        "suite_summary": results.build_summary_rows(),
        "suite_comparisons": results.build_comparison_rows(),
        "suite_answers": results.build_verdict_rows(),
        "suite_labels": results.build_label_ratio_rows(),
        "suite_kernel": (
            {"orbit": orbit, "distance": step / 10, "agreement": 1 - fall * step}
            for (orbit, fall), step in product({"chaotic": 0.25, "noise": 0.24}.items(), range(4))
        ),
        "suite_power": results.build_power_rows(),
        "suite_control": [],
        "suite_epsilon": [],
        "suite_logarithm": [],
        "suite_noise": [],
    }
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(directory / "tables" / f"{name}.csv", index=False)
    study = json.loads((directory / "tables/study.json").read_text())
    study["methods"] = {name: make_method_metadata(name) for name in models} | study["methods"]
    study["extras"] = {"suite": metadata.model_dump()}
    (directory / "tables/study.json").write_text(json.dumps(study))
    return directory


def write_page(directory):
    """Return the text of the page and the summary. Figures are omitted unless they exist."""
    if not (directory / "figures").exists():
        write_figures([], directory / "figures")
    provenance = {"luroth": "1", "git": None, "written": "today"}
    provenance["machine"] = {"system": "Linux", "architecture": "x86_64", "cores": 2, "python": "3"}
    provenance["rules"] = {"search": {"jobs": 2, "seconds": 3, "cpu_seconds": 2, "peak_mib": None}}
    provenance |= {key: {} for key in ("config", "inputs", "sources", "libraries")}
    (directory / "provenance.json").write_text(json.dumps(provenance))
    page.run(
        tables=directory / "tables",
        figures=directory / "figures",
        provenance=directory / "provenance.json",
        page=directory / "report.html",
        summary=directory / "summary.txt",
    )
    return read_report_text(directory), (directory / "summary.txt").read_text()


def read_report_text(directory):
    """Return the text of report.html from <main> on, without tags, scripts or extra whitespace."""
    body = (directory / "report.html").read_text().partition("<main>")[2]
    body = re.sub(r"<script.*?</script>", "", body, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", "", body)).split())


def write_suite_report(directory):
    """Write the report of a run of the suite alone."""
    directory.mkdir()
    differences = {"confirm": (-0.02, 0, 0.03), "replication": (-0.05, -0.02, 0, 0.006, 0)}
    add_suite_tables(write_tables(directory, {}), differences)
    figures.run(tables=directory / "tables", figures=directory / "figures")
    write_page(directory)


def write_adversarial_report(directory):
    """Write the report of a minimal dataset whose names hold markup and formulas."""
    directory.mkdir()
    names = {
        "classes": ADVERSARIAL_NAMES,
        "columns": ADVERSARIAL_NAMES,
        "notes": ADVERSARIAL_NAMES,
        "note": HTML_INJECTION,
    }
    differences = dict.fromkeys(
        [NO_NEURON_ABLATION, HTML_INJECTION, "=猫" + "W" * 300], SINGLE_SEED_DIFFERENCE
    )
    metadata = make_dataset_metadata(
        " ".join(ADVERSARIAL_NAMES), differences, counts=[5], blog=False, **names
    )
    write_tables(directory, {"NA": metadata | {"class_sizes": [30] * len(ADVERSARIAL_NAMES)}})
    figures.run(tables=directory / "tables", figures=directory / "figures")
    write_page(directory)
