"""The follow-up papers' published scores."""

import os
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers.projects import Project

pytestmark = pytest.mark.slow

# Published scores need the exact UCI files, which the repository does not distribute.
MIRROR = os.environ.get("LUROTH_TEST_MIRROR")
CFX_PUBLISHED_SCORES = {
    "iris": 1.0,
    "ionosphere": 0.859776168531929,
    "wine": 0.9761600681140911,
    "banknote": 0.844758064516129,
    "haberman": 0.5602836879432624,
    "breast-cancer": 0.9271099744245523,
    "heart": 0.7375,
    "seeds": 0.8452020202020202,
}


def create_project(directory, follow_ups, mirrors=()):
    config = {"offline": True, "mirrors": ["data/bundled", *mirrors], "follow_ups": follow_ups}
    return Project(directory, config)


def read_result_tables(directory):
    """Return the tables of the papers' replicated scores and of their hybrid classifiers."""
    names = ("follow_ups", "follow_ups_hybrids")
    return [pd.read_csv(directory / f"results/follow_ups/tables/{name}.csv") for name in names]


def test_iris_replication_verdicts(tmp_path):
    incorrect_score = {"results": {"iris": {"published": 0.999}}}
    papers = {"cfx": incorrect_score | {"hybrids": {"svm": incorrect_score}}}
    create_project(tmp_path, {"run": ["iris"], "splits": 3, "papers": papers}).run(
        target="follow_ups"
    )
    scores, hybrids = read_result_tables(tmp_path)
    chaosnet = scores.query("paper == 'ChaosNet'")
    assert chaosnet.measured.tolist() == pytest.approx([115 / 120] * 7, abs=1e-12)
    assert chaosnet.confusion.iloc[-1] == "[[43, 0, 0], [0, 34, 5], [0, 0, 38]]"
    assert scores.verdict.tolist() == ["not reproduced"] + ["reproduced"] * 7
    page = (tmp_path / "results/follow_ups/report.html").read_text()
    assert "CFX study: 0 of 1 published score reproduced" in page

    assert hybrids.measured.tolist() == pytest.approx([1, 14 / 15, 0.901940842444275], abs=1e-12)
    assert hybrids.verdict.tolist() == ["reproduced", "not reproduced", "reproduced"]
    cfx = scores.iloc[0]
    assert cfx.lda_mean > 0.9 > cfx.no_neuron_mean
    assert cfx.lda_difference == pytest.approx(cfx.gls_mean - cfx.lda_mean)


def test_invalid_hybrid_parameter_rejected(tmp_path):
    papers = {"cfx": {"hybrids": {"svm": {"params": {"kernel": "round"}}}}}
    output = create_project(tmp_path, {"run": ["iris"], "papers": papers}).run_expecting_failure(
        target="follow_ups"
    )
    assert "follow_ups.papers.cfx.hybrids.svm, on iris: The 'kernel' parameter" in output


@pytest.mark.skipif(not MIRROR, reason="set LUROTH_TEST_MIRROR to a mirror of the seven UCI files")
def test_cfx_published_scores_reproduced(tmp_path):
    project = create_project(tmp_path, {"splits": 2}, [str(Path(MIRROR).resolve())])
    project.run(target="results/follow_ups/tables/follow_ups.csv")
    scores, hybrids = read_result_tables(tmp_path)
    scores = scores.query("paper == 'CFX study'")
    assert dict(zip(scores.dataset, scores.measured, strict=True)) == pytest.approx(
        CFX_PUBLISHED_SCORES, abs=1e-12
    )
    assert hybrids.verdict.tolist() == ["reproduced"] * 24
