"""The current schema of model.json, and the loader for all format versions."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt, ValidationError, model_validator

from luroth.datasets.dataset import LabelType
from luroth.neuron.cosine import find_argmax
from luroth.persistence.inputs import InputSchema
from luroth.persistence.migrations import migrate_model
from luroth.persistence.predictors import Predictor
from luroth.persistence.probabilities import compute_probabilities
from luroth.utils.arrays import Array, Floats, Ints
from luroth.utils.errors import LurothError
from luroth.utils.files import write_text

FORMAT_VERSION = 3
_HINT = "Give the results/model.json that `luroth study` wrote."


class ModelFile(BaseModel, extra="forbid", frozen=True):
    format: Literal["luroth-model"] = "luroth-model"
    version: Literal[3] = 3
    model: str  # its name on the leaderboard
    balanced_accuracy: FiniteFloat  # as on the leaderboard, with its interval
    ci_low: FiniteFloat | None = None
    ci_high: FiniteFloat | None = None
    holds_rows: bool
    label: str
    label_type: LabelType
    classes: Annotated[list[str], Field(min_length=2)]
    class_sizes: list[PositiveInt]
    # It divides the scores, before their softmax. None if the model gives no probabilities.
    temperature: Annotated[FiniteFloat, Field(gt=0)] | None
    inputs: InputSchema
    predictor: Predictor

    @model_validator(mode="after")
    def _validate_shapes(self) -> Self:
        """Validate the class lists, and score one row to detect inconsistent array shapes."""
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("classes has a duplicate name")
        if len(self.class_sizes) != len(self.classes):
            raise ValueError("its classes and class_sizes differ in length")
        row = np.array([self.inputs.low])
        width = self.inputs.transform(row).shape[1]
        self.predictor.validate_width(width, is_image=not self.inputs.columns)
        self.compute_scores(row)
        return self

    def compute_scores(self, rows: Array) -> Floats:
        try:
            with np.errstate(all="ignore"):
                scores = self.predictor.compute_scores(self.inputs.transform(rows))
        except LurothError:
            raise
        except (ValueError, IndexError) as error:
            raise LurothError(f"its arrays have incompatible shapes ({error})") from None
        if scores.shape != (len(rows), len(self.classes)):
            raise LurothError("its classes and its arrays differ in length")
        for row in np.flatnonzero(~np.isfinite(scores).all(axis=1)):
            raise LurothError(f"sample {row + 1} is too far from the training rows to be scored")
        return scores

    def predict(self, rows: Array) -> Ints:
        """Return indices into `classes`."""
        return find_argmax(self.compute_scores(rows))

    def convert_to_probabilities(self, scores: Floats, class_prior: str) -> Floats:
        if self.temperature is None:
            raise LurothError(
                "This model has temperature=null, so it gives no probabilities. Run `luroth study` "
                "on its data with --model gls and a new --out directory, for one that does."
            )
        return compute_probabilities(scores, self.temperature, self.class_sizes, class_prior)

    def save(self, path: Path) -> None:
        """Write JSON with one top-level key per line, so that the metadata stays readable."""
        lines = (
            f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False, allow_nan=False)}"
            for key, value in self.model_dump(mode="json").items()
        )
        write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load_model_file(path: Path) -> ModelFile:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise LurothError(f"{path} is not a model: {error}. {_HINT}") from None
    if not isinstance(content, dict) or content.get("format") != "luroth-model":
        raise LurothError(f"{path} is not a model. {_HINT}")
    if type(version := content.get("version")) is not int or version < 1:
        raise LurothError(
            f"{path} is damaged: version={version!r} is not a format version. {_HINT}"
        )
    if version > FORMAT_VERSION:
        raise LurothError(
            f"{path} has format version {version}, and this Luroth reads up to version "
            f"{FORMAT_VERSION}. Upgrade Luroth."
        )
    try:
        return ModelFile.model_validate(migrate_model(content))
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"])) or "the model"
        raise LurothError(f"{path} is damaged: {key}: {problem['msg']}. {_HINT}") from None
