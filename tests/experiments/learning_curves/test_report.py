"""The report's text and accompanying files, on synthetic tables and on the quick run."""

import json
import logging
import re
import tomllib

import pandas as pd
import pytest
import yaml

from luroth.experiments.learning_curves.report import claims as report_claims
from luroth.experiments.learning_curves.report import figures
from luroth.experiments.learning_curves.report.comparisons import collect_dataset_comparisons
from luroth.experiments.learning_curves.report.figures import confusion, curves, neuron, search
from luroth.experiments.metadata import MethodMetadata
from luroth.experiments.method_styles import assign_method_styles
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.sections import load_report_sections
from luroth.experiments.suite.analysis_plans import FIRST_PLAN
from luroth.reporting.charts import static as static_charts
from luroth.reporting.charts.latex import format_latex_table
from luroth.reporting.charts.specs import TableSpec
from tests.helpers.synthetic_results import (
    ADVERSARIAL_NAMES,
    HTML_INJECTION,
    INCONCLUSIVE_DIFFERENCE,
    LOGISTIC_BASELINE,
    NEGATIVE_DIFFERENCE,
    NO_NEURON_ABLATION,
    POSITIVE_DIFFERENCE,
    SINGLE_SEED_DIFFERENCE,
    TUNED_ABLATION,
    add_suite_tables,
    make_dataset_metadata,
    make_method_metadata,
    read_report_text,
    write_adversarial_report,
    write_page,
    write_tables,
)


@pytest.fixture(scope="module")
def adversarial_report(build_once):
    """The directory of a report whose names hold markup and formulas."""
    return build_once("hostile", write_adversarial_report)


@pytest.mark.parametrize(
    ("first", "second", "headline", "effect_size"),
    [
        (
            POSITIVE_DIFFERENCE,
            POSITIVE_DIFFERENCE,
            "Yes, on A and B.",
            "5.0 points ahead on A (+2.0 to +8.0)",
        ),
        (
            POSITIVE_DIFFERENCE,
            NEGATIVE_DIFFERENCE,
            "clearly ahead only on A.",
            "4.0 points behind on B",
        ),
        (
            NEGATIVE_DIFFERENCE,
            NEGATIVE_DIFFERENCE,
            "No: GLS does worse on A and B.",
            "are 95% intervals.",
        ),
        (
            INCONCLUSIVE_DIFFERENCE,
            NEGATIVE_DIFFERENCE,
            "no clear gain in this study, and does worse on B.",
            "+3.0, so not clear)",
        ),
        (
            INCONCLUSIVE_DIFFERENCE,
            INCONCLUSIVE_DIFFERENCE,
            "no clear gain, and no clear loss.",
            "gains at most 3.0 points",
        ),
        (
            {TUNED_ABLATION: POSITIVE_DIFFERENCE},
            NEGATIVE_DIFFERENCE,
            "on A, but not the plain ablation there, and does worse on B.",
            "5.0",
        ),
        (
            SINGLE_SEED_DIFFERENCE,
            SINGLE_SEED_DIFFERENCE,
            "cannot say: a single seed",
            "ahead on A (no interval)",
        ),
    ],
)
def test_conclusion_follows_intervals(tmp_path, first, second, headline, effect_size):
    """`first` and `second` are GLS's score differences, with intervals, on datasets A and B."""
    write_tables(
        tmp_path, {"a": make_dataset_metadata("A", first), "b": make_dataset_metadata("B", second)}
    )
    text, summary = write_page(tmp_path)
    assert headline in text
    assert headline in " ".join(summary.split())
    assert effect_size in text
    assert not re.search(r"\bnan\b", text + summary)


@pytest.mark.parametrize(
    ("differences", "verdict"),
    [
        (
            {TUNED_ABLATION: POSITIVE_DIFFERENCE, LOGISTIC_BASELINE: NEGATIVE_DIFFERENCE},
            "Logistic regression is 4.0 points better than GLS",
        ),
        (
            {LOGISTIC_BASELINE: NEGATIVE_DIFFERENCE, TUNED_ABLATION: (-0.1, -0.3, 0.1)},
            "Logistic regression is 4.0 points better",
        ),
        (
            {NO_NEURON_ABLATION: (0.2, 0.1, 0.3), LOGISTIC_BASELINE: POSITIVE_DIFFERENCE},
            "GLS is 5.0 points better here than its",
        ),
        (
            {LOGISTIC_BASELINE: POSITIVE_DIFFERENCE},
            "Neither GLS nor the plain no-neuron ablation is clearly better",
        ),
        ({NO_NEURON_ABLATION: SINGLE_SEED_DIFFERENCE}, "One seed cannot say"),
    ],
)
def test_user_dataset_verdict(tmp_path, differences, verdict):
    model = {"b": 0.55, "q": 0.5, "epsilon": 0.1, "scaling": "global", "leave_one_out_accuracy": 0}
    metadata = make_dataset_metadata(
        "Mine", differences, blog=False, columns=["width"], notes=["Left out: id"], model=model
    )
    text, summary = write_page(write_tables(tmp_path, {"mine": metadata}))
    for expected in (verdict, "model.json", "than a guess"):
        assert expected in text
        assert expected in summary
    for expected in ("balanced accuracy", "Columns used: width", "Left out: id"):
        assert expected in text
    assert not re.search("blog|claim", text + summary)


def test_suite_headline_uses_confirm_datasets(tmp_path):
    """The "confirm" datasets are held out; the method was designed on the "explore" ones."""
    differences = {"explore": (0.03, 0.03, 0), "confirm": (-0.02, 0, 0.03)}
    write_tables(tmp_path, {"a": make_dataset_metadata("A", POSITIVE_DIFFERENCE)})
    text, summary = write_page(add_suite_tables(tmp_path, differences, ["We looked twice."]))
    opening, _, rest = text.partition("See the answer in a picture")
    for output in (opening, " ".join(summary.split())):
        verdicts = ("worse", "equivalent", "better")
        for question, verdict in zip(FIRST_PLAN.questions, verdicts, strict=True):
            assert question.sentences[verdict] in output
        assert "7 datasets" in output and "We looked twice." in output
    assert "Yes, on A." in rest and "Yes, on A." not in opening
    assert "biases the result" not in opening
    # Accuracy rises by 0.1 for each factor of e, so 2 points are worth a factor of exp(-0.2).
    assert "extra trees would need 0.82 (" in rest
    assert "a half at a distance of 0.2" in rest and "at most 3% of the neurons for noise" in rest


def test_suite_headline_uses_replication_datasets(tmp_path):
    differences = {"confirm": (0.03, 0, 0), "replication": (-0.05, -0.02, 0, 0.006, 0.004)}
    text, summary = write_page(add_suite_tables(write_tables(tmp_path, {}), differences))
    opening, _, rest = text.partition("See the answer in a picture")
    summary = " ".join(summary.split())
    for output in (opening.replace("\N{MINUS SIGN}", "-"), summary):
        for expected in (
            "setting is less accurate than extra trees with the same labels. -5.0 (-5.3 to -4.7)",
            "setting is less accurate than the tuned classifier with no neuron. -2.0",
            "is as accurate as the same search over random noise, to within 1 point.",
            "ensemble is ahead of extra trees with the same labels, by less than 1 point. +0.6",
            "99% interval",
        ):
            assert expected in output
        assert "best standard method" not in output and "made faster" not in output
    for output in (rest, summary):
        assert "has +0.6 points with its neurons, and +0.2 without them" in output
    assert FIRST_PLAN.questions[0].sentences["better"] in rest
    assert "Each subgroup has the verdict of the whole." in rest
    assert "on 7 other datasets: better against" in summary


def test_run_without_suite_is_marked_partial(tmp_path):
    write_tables(tmp_path, {"a": make_dataset_metadata("A", POSITIVE_DIFFERENCE)})
    text, summary = write_page(tmp_path)
    assert "a partial run" in text.partition("See the answer")[0] and "a partial run" in summary
    text, summary = write_page(add_suite_tables(tmp_path, {"explore": (0.03, 0, 0)}))
    assert "a partial run" not in text + summary


def test_explore_headline_states_bias(tmp_path):
    text, summary = write_page(
        add_suite_tables(write_tables(tmp_path, {}), {"explore": (0.03, 0, 0)})
    )
    assert "designed on these same datasets" in text.partition("See the answer")[0]
    assert "that the ensemble was designed on" in " ".join(summary.split())


def test_gls_variant_excluded_from_baselines(tmp_path):
    metadata = make_dataset_metadata(
        "A",
        {NO_NEURON_ABLATION: POSITIVE_DIFFERENCE, "gls-ensemble": NEGATIVE_DIFFERENCE},
        blog=False,
    )
    text, _ = write_page(write_tables(tmp_path, {"a": metadata}))
    assert "than its strongest baseline, the plain no-neuron ablation" in text
    assert "best other" not in dict(
        collect_dataset_comparisons(ResultTables(tmp_path / "tables"))["a"].overview_rows
    )


def test_extra_labels_qualify_headline(tmp_path):
    """Under holdout GLS also uses validation labels, which the headline must state."""
    text, _ = write_page(
        write_tables(tmp_path, {"a": make_dataset_metadata("A", POSITIVE_DIFFERENCE, ["holdout"])})
    )
    assert "Perhaps: GLS is ahead on A, but it had more labels" in text
    assert "primary comparison was not run on A" in text


def test_validation_tuned_label_count(tmp_path):
    write_tables(
        tmp_path, {"a": make_dataset_metadata("A", POSITIVE_DIFFERENCE, ["holdout", "few-shot"])}
    )
    text, _ = write_page(tmp_path)
    assert "ahead on A (+5.0, with 90 labels in all)" in text
    assert "80 labelled validation rows" in text


def test_same_labels_baseline_reported(tmp_path):
    differences = {TUNED_ABLATION: POSITIVE_DIFFERENCE, "same-labels": NEGATIVE_DIFFERENCE}
    result_tables = make_result_tables(
        tmp_path, make_dataset_metadata("A", differences, ["holdout", "few-shot"])
    )
    text, _ = write_page(tmp_path)
    assert "Against same labels, GLS is 4.0 points behind on A" in text
    assert "best other" not in dict(collect_dataset_comparisons(result_tables)["a"].overview_rows)
    assert not [
        series
        for chart in curves.build_figures(result_tables)
        for series in chart.series
        if series.style.label == "same-labels"
    ]


def test_chaos_conclusion_covers_all_sizes(tmp_path):
    """`differences` is the chaotic map's score minus the noise orbits', by samples per class."""
    differences = {
        2: INCONCLUSIVE_DIFFERENCE,
        5: POSITIVE_DIFFERENCE,
        10: (0.07, 0.01, 0.1),
        15: NEGATIVE_DIFFERENCE,
        20: POSITIVE_DIFFERENCE,
    }
    rows = pd.DataFrame(differences, index=["difference", "ci_low", "ci_high"]).T
    rows = rows.assign(dataset="a", protocol="few-shot", noises_behind=[3, 5, 5, 0, 4])
    rows.to_csv(tmp_path / "chaos.csv", index_label="samples_per_class")
    metadata = {"protocols": ["few-shot"], "noises": 5, "best_share": 0.1, "changed_share": 0.1}
    metadata["datasets"] = {"a": {"title": "A", "samples_per_class": 2, "cells_from": ""}}
    (tmp_path / "study.json").write_text(json.dumps({"extras": {"chaos": metadata}}))
    (section,) = load_report_sections(ResultTables(tmp_path))
    assert list(section.format_conclusions()) == [
        "A. Under few-shot, chaos is clearly ahead at 5 to 10 and 20 per class, by 5.0 to 7.0 "
        "points (it beats 4 to 5 of 5 noises), and clearly behind at 15 per class, by 4.0 points "
        "(it beats 0 of 5 noises)."
    ]


def test_small_bound_keeps_precision(tmp_path):
    text, _ = write_page(
        write_tables(tmp_path, {"a": make_dataset_metadata("A", (0.01, 0.0002, 0.02))})
    )
    assert "(+0.02 to +2.0)" in text


@pytest.mark.parametrize("datasets", [{}, {"a": make_dataset_metadata("A", POSITIVE_DIFFERENCE)}])
def test_skipped_dataset_reported(tmp_path, datasets):
    skipped_dataset = {"title": "Z", "reason": "no source answered", "files": {"data/raw/z.gz": []}}
    text, summary = write_page(write_tables(tmp_path, datasets, {"z": skipped_dataset}))
    for output in (text.partition("The limits")[2], summary):
        for part in ("Z was not run: no source answered", "data/raw/z.gz", "require_all=true"):
            assert part in " ".join(output.split())


def test_adversarial_names_escaped(adversarial_report):
    assert HTML_INJECTION not in (adversarial_report / "report.html").read_text()
    assert "Columns used: " + ", ".join(ADVERSARIAL_NAMES) in read_report_text(adversarial_report)
    assert (adversarial_report / "figures/confusion-NA.pdf").exists()
    data = pd.read_csv(adversarial_report / "figures/confusion-NA.csv", keep_default_na=False)
    assert "'=1+1" in set(data["true class"])
    lines = (adversarial_report / "summary.txt").read_text().splitlines()
    assert all(line.isprintable() and len(line) <= 100 for line in lines)


@pytest.mark.filterwarnings("error")
def test_figures_deterministic_without_warnings(adversarial_report, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        figures.run(tables=adversarial_report / "tables", figures=tmp_path / "figures")
    assert not caplog.records
    for expected_path in (adversarial_report / "figures").iterdir():
        assert (
            tmp_path / "figures" / expected_path.name
        ).read_bytes() == expected_path.read_bytes()


def make_result_tables(directory, metadata):
    return ResultTables(write_tables(directory, {"a": metadata}) / "tables")


def test_confusion_shows_hardest_classes(tmp_path):
    metadata = make_dataset_metadata(
        "A", POSITIVE_DIFFERENCE, classes=[f"a long name for kind {n}" for n in range(1000)]
    )
    (chart,) = confusion.build_figures(make_result_tables(tmp_path, metadata))
    assert "12 hardest of 1,000" in chart.caption
    assert metadata["classes"][0] not in chart.rows  # the only one that GLS predicts correctly
    assert len(static_charts.draw_chart(chart).axes[0].texts) == 12 * 12


def test_heatmap_uses_best_setting(tmp_path):
    metadata = make_dataset_metadata("A", POSITIVE_DIFFERENCE)
    metadata["search"] |= {"epsilon": [0.1, 0.2], "scaling": ["global", "per-feature"]}
    chart, _ = search.build_figures(make_result_tables(tmp_path, metadata))
    assert "best of 4 settings: epsilon 0.1, global scaling" in chart.caption
    assert chart.texts == [["70.0%"]]


def test_subsampled_grid_includes_best_candidate(tmp_path):
    result_tables = make_result_tables(tmp_path, make_dataset_metadata("A", POSITIVE_DIFFERENCE))
    template_row = result_tables.select_records("search", samples_per_class=5)[0]._asdict()
    grid = [(b / 100, q / 250) for b in range(1, 100) for q in range(1, 250)]
    rows = [template_row | {"b": b, "q": q, "accuracy_mean": 0.5} for b, q in grid]
    rows[grid.index((0.55, 0.5))]["accuracy_mean"] = 0.9
    pd.DataFrame(rows).to_csv(tmp_path / "tables/search.csv")
    result_tables = ResultTables(tmp_path / "tables")
    chart, _ = search.build_figures(result_tables)
    row, column = chart.highlighted_cell
    assert (chart.rows[row], chart.columns[column]) == ("0.55", "0.5")
    assert chart.texts[row][column] == "90.0%"
    widget = next(neuron.build_figures(result_tables))
    assert len(widget.candidates) <= 2500
    assert widget.candidates[widget.presets["The best"]].score == "90.0%"


def test_baseline_name_with_gls_prefix(tmp_path):
    result_tables = make_result_tables(
        tmp_path, make_dataset_metadata("A", {"gls-svm": NEGATIVE_DIFFERENCE}, blog=False)
    )
    assert "Gls svm is 4.0 points better than GLS" in write_page(tmp_path)[0]
    assert (
        "the best standard baseline run there, gls svm, 74.0%"
        in next(curves.build_figures(result_tables)).caption
    )


def test_method_styles_unique():
    names = ["gls", NO_NEURON_ABLATION, *map(str, range(40))]
    styles = assign_method_styles(
        {name: MethodMetadata(**make_method_metadata(name)) for name in names}
    )
    assert len({(style.color, style.marker) for style in styles.values()}) == len(names)


def test_latex_escaping():
    rows = [["[a]_b & 5%", "\N{MINUS SIGN}1.0"], [r"\input{x}", "~"]]
    table = TableSpec(name="t", title="", caption="", columns=["Name", "#"], rows=rows)
    assert format_latex_table(table).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Name & \# \\",
        r"\midrule",
        r"{[}a]\_b \& 5\% & $-$1.0 \\",
        r"\textbackslash{}input\{x\} & \textasciitilde{} \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_search_test_row_count(tmp_path):
    metadata = make_dataset_metadata("A", POSITIVE_DIFFERENCE, ["blog"])
    metadata["protocols"]["blog"]["search_test_per_class"] = 45
    text, _ = write_page(write_tables(tmp_path, {"a": metadata}))
    assert "curves are scored on 50 test rows" in text
    assert "search selected the parameters on 90 test rows" in text
    assert "best on average scores 70.0%. If each split takes its own" in text
    assert "best parameter setting, the mean is 90.0%" in text


def test_quick_report_includes_figures_and_claims(quick_run):
    results = quick_run / "results"
    html = (results / "report.html").read_text()
    for suffix in ("png", "pdf", "csv"):
        figure_names = sorted(path.stem for path in results.glob(f"figures/*.{suffix}"))
        assert sorted(re.findall(r'id="figure-([^"]+)"', html)) == figure_names
    assert all(f'"figures/{path.name}"' in html for path in results.glob("figures/*.tex"))
    text, claims = read_report_text(results), pd.read_csv(results / "tables/claims.csv")
    assert all(claim in text for claim in claims.claim)
    for central, noun in {True: "central claims", False: "secondary claims"}.items():
        verdicts = claims.verdict[claims.central == central]
        assert re.search(
            rf"Of {len(verdicts)} {noun}: [^.]*\b{(verdicts == 'not run').sum()} not run", text
        )
    assert not re.search(r"\b(nan|None)\b", text)


def test_boundary_not_shown_as_claimed(quick_run):
    """A qualitative claim's numeric threshold is not displayed as the value that it claimed."""
    entries = {
        entry.id: entry
        for entry in report_claims.format_claims(ResultTables(quick_run / "results/tables"))
    }
    assert entries["mnist-plateau"].claimed == "in words"
    assert "within 2 points of zero" in entries["mnist-plateau"].explanation
    assert entries["mnist-80-at-20"].claimed == "80.0%"


def test_figure_data_matches_tables(quick_run):
    figure_data = pd.read_csv(quick_run / "results/figures/curves-iris-few-shot.csv")
    rows = pd.read_csv(quick_run / "results/tables/summary.csv")
    rows = rows.query("dataset == 'iris' and protocol == 'few-shot'")
    columns = ["samples_per_class", "accuracy", "ci_low", "ci_high"]
    in_percent = (rows[columns] * [1, 100, 100, 100]).map(lambda value: float(f"{value:.12g}"))
    assert sorted(figure_data.iloc[:, 1:].to_numpy().tolist()) == sorted(
        in_percent.to_numpy().tolist()
    )


def test_citation_matches_package_version(pytestconfig):
    root = pytestconfig.rootpath
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    citation = yaml.safe_load((root / "CITATION.cff").read_text())
    # The first term is the code's licence. The others cover bundled files.
    code_license = project["license"].split(" AND ")[0]
    assert (citation["version"], citation["license"]) == (project["version"], code_license)
