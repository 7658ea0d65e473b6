"""How often the dependence and leakage checks stop or warn on the suite's 43 datasets.

`python -m tests.helpers.dependence_study` prints the results that docs/study.md summarises. Each
dataset is read as it is published, and again with its rows shuffled, which removes any dependence
on order.
"""

import pandas as pd

from luroth.datasets.readers.options import StudyReadOptions
from luroth.datasets.readers.study import read_study_table
from luroth.utils.errors import LurothError
from tests.helpers.paths import BUNDLED, SUITE_CATALOGUE


def describe_outcome(frame):
    """Return whether reading `frame` for a study stops, warns of leakage or passes, as text."""
    try:
        dataset = read_study_table(frame, StudyReadOptions(label="target"))
    except LurothError as error:
        return f"stops: {error}"
    leakage = dataset.leakage
    return f"warns: {leakage}" if leakage else "passes"


if __name__ == "__main__":
    for name in pd.read_csv(SUITE_CATALOGUE)["name"]:
        frame = pd.read_csv(BUNDLED / f"{name}.tsv.gz", sep="\t")
        print(f"{name}, as published: {describe_outcome(frame)}")
        print(f"{name}, shuffled: {describe_outcome(frame.sample(frac=1, random_state=0))}")
