"""Convert the content of an earlier release's model.json to the current format."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, FiniteFloat, model_validator

from luroth.datasets.dataset import LabelType

ModelJson = dict[str, Any]


def migrate_model(content: ModelJson) -> ModelJson:
    """Return `content` in the current format. Only version 1 is validated here."""
    if content.get("version") == 1:
        content = _migrate_version_1(_Version1.model_validate(content))
    if content.get("version") == 2:
        content = {"label_type": _infer_label_type(content.get("classes")), **content, "version": 3}
    return content


class _Version1(BaseModel, extra="forbid"):
    """Format version 1, which stores a classifier with one GLS neuron."""

    format: Literal["luroth-model"]
    version: Literal[1]
    b: float
    q: float
    epsilon: float
    max_steps: int
    map: str
    scaling: str
    leave_one_out_accuracy: float
    classes: list[str]
    class_sizes: list[int]
    columns: list[str]
    low: list[FiniteFloat]
    high: list[FiniteFloat]
    class_sums: list[list[Annotated[int, Field(ge=0, lt=2**53)]]]

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        lists = self.low, self.high, self.columns or self.low, *self.class_sums
        if len(set(map(len, lists))) > 1:
            raise ValueError("its columns, ranges and class_sums differ in length")
        return self


def _migrate_version_1(model: _Version1) -> ModelJson:
    neuron = model.model_dump(include={"b", "q", "epsilon", "max_steps", "map"})
    bounds = {"low": model.low, "high": model.high}
    return {
        "version": 2,
        "model": "gls",
        "balanced_accuracy": model.leave_one_out_accuracy,
        "holds_rows": False,
        "label": "",
        "classes": model.classes,
        "class_sizes": model.class_sizes,
        "temperature": None,
        "inputs": {"columns": model.columns, **bounds},
        "predictor": {
            "scaling": {"kind": "min-max", "scope": model.scaling, **bounds},
            "classifier": {"kind": "cosine", "neuron": neuron, "class_sums": model.class_sums},
        },
    }


def _infer_label_type(classes: Any) -> LabelType:
    """Return "integer" if all `classes` are canonical integers. Versions 1 and 2 store no type."""
    try:
        # An integer of up to 18 digits fits in int64.
        is_integer = all(len(name) < 19 and str(int(name)) == name for name in classes)
    except (TypeError, ValueError):
        is_integer = False
    return "integer" if is_integer else "string"
