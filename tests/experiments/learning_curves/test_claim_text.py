"""The report's and the terminal's sentences on the claims."""

import math
from types import SimpleNamespace

import pandas as pd

from luroth.experiments.learning_curves.report.claims import (
    format_main_claim,
    format_main_claim_outcomes,
    format_verdict_counts,
)


def make_result_tables(columns, rows, methods=None):
    """Return a stub of ResultTables in which every table has `rows`."""
    records = list(pd.DataFrame(rows, columns=columns.split()).itertuples())
    return SimpleNamespace(
        methods=methods,
        select_records=lambda _, **filters: [
            row for row in records if filters.items() <= row._asdict().items()
        ],
    )


def test_verdict_counts_separate_typical_results():
    verdicts = ["reached but not typical", "reproduced", "reached but not typical"]
    tables = make_result_tables("central verdict", [(True, verdict) for verdict in verdicts])
    assert format_verdict_counts(tables, central_only=True) == (
        "Of 3 central claims: 1 reproduced, 2 reached but not typical."
    )


def test_main_claim_verdicts():
    rows = [("mnist-beats-ml", "not reproduced"), ("mnist-beats-ml-2019", "inconclusive")]
    assert format_main_claim(make_result_tables("id verdict", rows)).endswith(
        "is not reproduced with our SVM and inconclusive with the SVM of 2019."
    )
    rows = [("mnist-beats-ml", "not run"), ("mnist-plateau", "reproduced")]
    assert format_main_claim(make_result_tables("id verdict", rows)) == ""


def test_main_claim_outcomes():
    """Other protocols, other sample sizes and baselines with a neuron are excluded."""
    rows = [
        ("mnist", "blog", "a", 1, 0.2, 0.1, 0.3),
        ("mnist", "blog", "b", 1, 0.2, 0.1, 0.3),
        ("mnist", "blog", "a", 3, -0.2, -0.3, -0.1),
        ("mnist", "blog", "b", 3, 0.1, -0.1, 0.3),
        ("mnist", "blog", "b", 5, 0.1, math.nan, math.nan),
        ("mnist", "blog", "a", 200, 0.2, 0.1, 0.3),
        ("mnist", "holdout", "a", 7, 0.2, 0.1, 0.3),
        ("mnist", "blog", "gls-cv", 1, 0.2, 0.1, 0.3),
    ]
    methods = {
        name: SimpleNamespace(phrase=name, has_neuron=name == "gls-cv")
        for name in ("a", "b", "gls-cv")
    }
    columns = "dataset protocol rival samples_per_class difference ci_low ci_high"
    assert format_main_claim_outcomes(make_result_tables(columns, rows, methods)) == [
        "GLS beats a and b at 1 per class.",
        "GLS loses to a at 3 per class.",
        "GLS is not clearly different from b at 3 per class.",
        "GLS has too few seeds for a comparison with b at 5 per class.",
    ]
