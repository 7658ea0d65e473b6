"""The one workflow run in `make test`: Iris, from the data file to the report."""

import pandas as pd

from tests.helpers.projects import Project


def test_iris_end_to_end(tmp_path):
    project = Project(tmp_path)
    assert project.run(target="all").keys() >= {"read/iris", "search/iris/holdout/gls", "report"}

    summary = pd.read_csv(tmp_path / "results/tables/summary.csv")
    (accuracy,) = summary.query("model == 'gls' and samples_per_class == 5")["accuracy"]
    assert accuracy > 0.6
    assert "Iris" in (tmp_path / "results/report.html").read_text()
    assert not project.list_outdated_jobs(target="all")
