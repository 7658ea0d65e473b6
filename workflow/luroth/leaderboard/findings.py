"""A study's results: the schema of findings.json, from which the report and summary are built."""

from typing import NamedTuple

from pydantic import BaseModel

from luroth.evaluation.intervals import Estimate
from luroth.leaderboard.model_specs import ComplexityLevel


class LeaderboardRow(BaseModel, frozen=True):
    model: str
    title: str
    phrase: str  # the title, for use within a sentence
    description: str
    tier: ComplexityLevel
    has_neuron: bool
    score: Estimate  # for the recommended model, corrected for selection bias
    raw_score: Estimate  # never corrected
    roc_auc: float  # the mean over classes, each against the rest, in the first round
    log_loss: float  # in the first round
    tied_with_best: bool
    trained_on: int  # the mean number of training rows per fold
    capped: bool  # whether the training rows were subsampled

    @property
    def cross_validated(self) -> float:
        return self.raw_score.value


class StudyCurvePoint(BaseModel, frozen=True):
    model: str
    rows: int
    score: Estimate


class ClassMetrics(NamedTuple):
    precision: float  # 0 for a class that is never predicted
    recall: float
    f1: float
    roc_auc: float


class Curve(NamedTuple):
    x: list[float]
    y: list[float]


class MisclassifiedImage(NamedTuple):
    true_class: str
    predicted_class: str
    png: str  # base64


class ModelDiagnostics(BaseModel, frozen=True):
    """The saved model's results in the first round of cross-validation."""

    confusion: list[list[int]]  # row counts, by true class and then by predicted class
    class_metrics: dict[str, ClassMetrics]  # in the order of `confusion`
    positive_class: str | None  # the rarer of two classes; None for more, as are the next two
    roc: Curve | None
    precision_recall: Curve | None
    calibration: Curve
    misclassified_images: list[MisclassifiedImage]

    @property
    def class_sizes(self) -> dict[str, int]:
        return dict(zip(self.class_metrics, map(sum, self.confusion), strict=True))

    def tabulate_confusion(self) -> list[dict[str, object]]:
        return [
            {"true_class": true_class, "predicted_class": predicted_class, "row_count": row_count}
            for true_class, row_counts in zip(self.class_metrics, self.confusion, strict=True)
            for predicted_class, row_count in zip(self.class_metrics, row_counts, strict=True)
        ]

    def tabulate_class_metrics(self) -> list[dict[str, object]]:
        return [{"class": name, **scores._asdict()} for name, scores in self.class_metrics.items()]


class StudyFindings(BaseModel, frozen=True):
    label: str
    group: str
    rows: int
    columns: int
    groups: int
    class_sizes: dict[str, int]
    notes: list[str]
    leakage: dict[str, str]  # for each column that may leak the label, the evidence
    is_ordered: bool
    is_image: bool
    categorical_columns: list[str]
    folds: int
    rounds: int
    standings: list[LeaderboardRow]  # the recommended model, then the others from best to worst
    best: str
    best_leads_by: Estimate  # score difference: the best model minus the recommended one
    curve: list[StudyCurvePoint]
    # Score difference: all training rows minus half of them. None if there are too few to halve.
    halving_costs: Estimate | None
    gls: str  # the better of the models with a neuron
    rival: str | None  # the best baseline
    gls_leads_by: Estimate | None  # score difference: `gls` minus the best baseline

    @property
    def recommended(self) -> LeaderboardRow:
        return self.standings[0]

    @property
    def chance_accuracy(self) -> float:
        return 1 / len(self.class_sizes)

    @property
    def ranked_rows(self) -> list[LeaderboardRow]:
        """The models in descending order of their uncorrected scores."""
        return sorted(self.standings, key=lambda row: -round(row.cross_validated, 9))

    def get_row(self, model: str) -> LeaderboardRow:
        return next(row for row in self.standings if row.model == model)

    def tabulate_leaderboard(self) -> list[dict[str, object]]:
        return [
            {
                "model": row.model,
                **row.score.to_columns("balanced_accuracy"),
                "recommended": row is self.recommended,
                "cross_validated": row.cross_validated,
                "tied_with_best": row.tied_with_best,
                "training_rows": row.trained_on,
                "cross_validated_low": row.raw_score.low,
                "cross_validated_high": row.raw_score.high,
                "roc_auc": row.roc_auc,
                "log_loss": row.log_loss,
            }
            for row in self.standings
        ]

    def tabulate_learning_curve(self) -> list[dict[str, object]]:
        return [
            {
                "model": point.model,
                "training_rows": point.rows,
                **point.score.to_columns("balanced_accuracy"),
            }
            for point in self.curve
        ]
