"""The benchmark's summary, page, figures and texts, from synthetic tables."""

import re
import shutil
import subprocess
from itertools import combinations

import pandas as pd
import pytest
import yaml

from luroth.experiments.benchmark.cliques import find_cliques
from luroth.experiments.result_tables import ResultTables
from luroth.experiments.sections import load_report_sections
from luroth.reporting.charts.files import write_figures
from luroth.reporting.charts.latex import format_latex_table
from luroth.reporting.charts.specs import Chart
from luroth.reporting.citation import CITATION_AUTHOR, CITATION_TITLE
from tests.helpers.benchmark_results import BUILTIN_MODELS, write_benchmark_tables
from tests.helpers.paths import ROOT
from tests.helpers.projects import skip_unless_available
from tests.helpers.synthetic_results import HTML_INJECTION, write_page

CLASSIFIER = {"Mine": "classifier"}


def build_report(directory, *arguments, **options):
    """Return the figure specs by name, the page's text and the summary. No chart is drawn."""
    write_benchmark_tables(directory, *arguments, **options)
    (section,) = load_report_sections(ResultTables(directory / "tables"))
    specs = {spec.name: spec for spec in section.build_figures()}
    write_figures((s for s in specs.values() if not isinstance(s, Chart)), directory / "figures")
    page, summary = write_page(directory)
    return specs, page, " ".join(summary.split())


@pytest.mark.parametrize(
    ("joinable_pairs", "expected"),
    [
        ("ab ac bc bd cd", [(0, 2), (1, 3)]),
        ("ab bc de", [(0, 1), (1, 2), (3, 4)]),  # a and c differ, so no bar joins a, b and c
        ("ac ae", []),  # b lies between a and c, and differs from both
        ("ab ac ad ae bc bd be cd ce de", [(0, 4)]),
    ],
)
def test_cliques(joinable_pairs, expected):
    p_values = [
        (b, a, 0.05 if a + b in joinable_pairs else 0.049) for a, b in combinations("abcde", 2)
    ]
    assert find_cliques("abcde", p_values) == expected


def test_classifier_summary(tmp_path):
    _, page, summary = build_report(tmp_path, CLASSIFIER, {"explore": 2, "replication": 4})
    # The differences are 4, 5, 4 and 5 points: 4.5 ± 3.182 * 0.289.
    assert (
        "Replication, 4 datasets. Best built-in method by mean rank: lda. - Mine: +4.5 (+3.6 to "
        "+5.4) against extra trees, won 4, lost 0; rank 1 of 6. Explore, 2 datasets."
    ) in summary
    assert "Mine: +4.5 (+3.6 to +5.4) against extra trees" in page
    assert "Develop on the explore part" in summary
    assert "GLS" not in page


def test_map_baselines(tmp_path):
    specs, _, summary = build_report(tmp_path, {"logistic": "map"}, {"explore": 4})
    assert re.findall("against (.*?),", summary) == ["gls", "gls noise", "no neuron tuned"]
    rows = specs["benchmark-differences"].rows
    assert [row.value for row in rows] == pytest.approx([0.065, 0.085, 0.105])


def test_failures(tmp_path):
    failures = [("Mine", f"explore_{n}") for n in range(4)]
    specs, page, summary = build_report(tmp_path, CLASSIFIER, {"explore": 6}, failures)
    assert summary.startswith(
        "Few-shot benchmark of Mine Mine failed on 4 of 6 datasets: "
        "- explore_0: No fit. (traceback: results/logs/a.log)"
    )
    assert "and 1 more" in summary
    assert "lost 0 (on 2 of 6 datasets); rank 1 of 6 (on 2 of 6 datasets)" in summary
    assert page.index("explore_3 (explore): No fit.") < page.index("rank 1 of 6")
    for name in ("ranks", "curves", "times"):
        assert "on 2 of 6" in specs[f"benchmark-{name}-explore"].title
    assert specs["benchmark-comparisons-explore"].rows[0][-1] == "2"
    assert specs["benchmark-scores-explore-5"].rows[0][:3] == ["explore_0", "n/a", "70.5"]
    assert "Mine failed on 4 datasets" in specs["benchmark-methods"].text


def test_curves_use_common_datasets(tmp_path):
    write_benchmark_tables(tmp_path, CLASSIFIER, {"explore": 3})
    scores = pd.read_csv(path := tmp_path / "tables/suite.csv")
    has_failed = scores.eval("model == 'lda' and table == 'explore_1' and samples_per_class == 2")
    scores[~has_failed].to_csv(path, index=False)
    (section,) = load_report_sections(ResultTables(tmp_path / "tables"))
    (chart,) = (spec for spec in section.build_figures() if "curves" in spec.name)
    assert "on 2 of 3" in chart.title
    # explore_1 alone has the subject's extra point.
    assert chart.series[0].y == pytest.approx([0.71, 0.725, 0.8])


def test_subject_without_scores(tmp_path):
    subjects = CLASSIFIER | {"Broken": "classifier"}
    _, _, summary = build_report(tmp_path, subjects, {"user": 1}, [("Broken", "user_0")])
    assert "- Broken: no result." in summary


def test_single_user_dataset(tmp_path):
    specs, page, summary = build_report(tmp_path, CLASSIFIER, {"user": 1})
    assert "Mine: +4.0 against extra trees, won 1, lost 0" in summary
    assert not re.search(r"\bnan\b", page + summary, re.IGNORECASE)
    assert not specs["benchmark-ranks-user"].cliques
    assert (
        "reference" not in specs["benchmark-times-user"].caption + specs["benchmark-methods"].text
    )


def test_no_subject(tmp_path):
    specs, page, summary = build_report(tmp_path, {}, {"explore": 3})
    assert "benchmark-differences" not in specs
    assert "Best built-in method by mean rank: lda." in summary
    assert "We compared 5 built-in methods" in page


def test_charts(tmp_path):
    specs, _, _ = build_report(tmp_path, CLASSIFIER, {"explore": 3})
    diagram = specs["benchmark-ranks-explore"]
    assert diagram.cliques == [(0, 2, 0), (1, 3, 1), (2, 4, 2), (3, 5, 0)]
    assert list(diagram.to_frame()["detail"][:2]) == ["clique 1", "clique 1, clique 2"]
    times, curves = specs["benchmark-times-explore"], specs["benchmark-curves-explore"]
    assert times.series[0].x == pytest.approx([10])
    assert "Test CPU" in times.caption
    for marks in (diagram.rows, times.series, curves.series):
        assert [mark.style.label for mark in marks if mark.style.is_emphasized] == ["Mine"]


def test_names_are_escaped(tmp_path):
    build_report(
        tmp_path, {HTML_INJECTION: "classifier"}, {"user": 2}, [(HTML_INJECTION, "user_0")]
    )
    assert "<img src=x" not in (tmp_path / "report.html").read_text()


def test_citation_matches_cff():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert citation["title"] == CITATION_TITLE
    assert citation["authors"] == [{"name": CITATION_AUTHOR}]


@pytest.fixture
def latex_tables(tmp_path):
    """The LaTeX of a table of 100 datasets by 20 methods, and of the subject's comparisons."""
    models = [*BUILTIN_MODELS, *(f"a method with a long name {n}" for n in range(14))]
    specs, _, _ = build_report(tmp_path, {"a_&%$#{\\": "map"}, {"user": 100}, models=models)
    names = ("benchmark-scores-user-5", "benchmark-comparisons-user-1")
    return [format_latex_table(specs[name]) for name in names]


def test_score_table_is_split(latex_tables):
    blocks = latex_tables[0].split(r"\begin{longtable}")[1:]
    assert [block.count(r"\rotatebox") for block in blocks] == [10, 10]
    assert [block.count(r"user\_") for block in blocks] == [100, 100]


@pytest.mark.slow
def test_latex_compiles(tmp_path, latex_tables):
    skip_unless_available(shutil.which("pdflatex"), "needs pdflatex on PATH")
    (tmp_path / "paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs,longtable,graphicx}\\begin{document}\n"
        + "".join(latex_tables)
        + "\\end{document}\n"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    log = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "Overfull" not in log
