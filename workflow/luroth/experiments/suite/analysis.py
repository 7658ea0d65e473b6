"""What an analysis plan fixes in advance, and the values that the two plans share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["better", "slightly better", "equivalent", "slightly worse", "worse", "unsettled"]

ENSEMBLE_MODEL, SINGLE_SETTING_MODEL, PRIMARY_BASELINE = "gls-ensemble", "gls", "extra-trees"
PRIMARY_SAMPLES_PER_CLASS = 5
SEED_COUNT, TEST_PER_CLASS = 10, 200
EQUIVALENCE_MARGIN = 0.01
B_AXIS, Q_AXIS = [b / 100 for b in range(5, 100, 5)], [q / 100 for q in range(99)]


@dataclass(frozen=True)
class PrimaryQuestion:
    """A test of `model`'s score minus `baseline`'s, and the sentence that each verdict earns."""

    name: str
    title: str
    model: str
    baseline: str
    sentences: Mapping[Verdict, str]


@dataclass(frozen=True)
class AnalysisPlan:
    questions: Sequence[PrimaryQuestion]  # the first leads the headline
    confidence: float  # of the questions' intervals
    # Whether an interval that is within the margin, but excludes zero, has a verdict of its own.
    reports_small_differences: bool
    subgroup_queries: Mapping[str, str]  # pandas queries on suite_tables.csv
    subgroup_question_count: int  # how many of the questions, from the first, each subgroup repeats
    deviations: Sequence[str] = ()  # every change since the plan was committed

    @property
    def models(self) -> list[str]:
        """The models that the questions compare."""
        pairs = ((question.model, question.baseline) for question in self.questions)
        return list(dict.fromkeys(name for pair in pairs for name in pair))

    @property
    def tested_models(self) -> list[str]:
        """The models that are the subject of a question."""
        return list(dict.fromkeys(question.model for question in self.questions))

    def classify_difference(self, low: float, high: float) -> Verdict:
        """Return the verdict for the interval from `low` to `high` of a score difference."""
        if not (low > -EQUIVALENCE_MARGIN and high < EQUIVALENCE_MARGIN):
            return "better" if low > 0 else "worse" if high < 0 else "unsettled"
        if not self.reports_small_differences:
            return "equivalent"
        return "slightly better" if low > 0 else "slightly worse" if high < 0 else "equivalent"
