"""User-defined methods: scikit-learn classifiers or pipelines from the config's `methods`."""

import re
from ast import literal_eval
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from luroth.evaluation.method import Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods._scaled import ScalingFunction, SklearnMethod, derive_random_state
from luroth.methods._votes import convert_to_scores
from luroth.neuron.maps import load_map, resolve_map
from luroth.utils.arrays import Array, Floats, Ints
from luroth.utils.errors import LurothError
from luroth.utils.user_code import find_object_modules, import_object

_YAML_LITERALS = {"true": True, "false": False, "null": None, "~": None}
_IMPORT_PATH = re.compile(r"[\w.]+:[\w.]+")


@dataclass(frozen=True)
class ConfiguredMethod(SklearnMethod):
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    estimator: str  # "module:name" of a class, an instance, or a function that returns an instance
    # A value may itself be {estimator, params}, as a pipeline's steps are.
    params: dict[str, Any] = field(default_factory=dict)
    scaling: Literal["standard", "none"] = "standard"  # "standard": as in UntunedMethod

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"From the config: {self.estimator}, with {self.params or 'its defaults'}."

    @property
    def random_stream(self) -> str:
        """The name that, with the dataset, seed and sample size, gives each `random_state`."""
        return self.estimator

    def build_estimator(self) -> Any:
        return _build_from_config({"estimator": self.estimator, "params": self.params})

    def validate_estimator(self) -> None:
        """Raise LurothError for a bad import or parameter, without fitting anything."""
        try:
            with reject_system_exit(self.estimator):
                estimator = self.build_estimator()
            if not _is_classifier(estimator):
                raise LurothError(
                    f"{self.estimator} is not a scikit-learn classifier. Name a class with fit "
                    "and predict that derives from ClassifierMixin and BaseEstimator, or a "
                    "pipeline that ends in one"
                )
            for component in (estimator, *estimator.get_params().values()):
                if hasattr(component, "_parameter_constraints") and not isinstance(component, type):
                    component._validate_params()
                if type(component).__module__.startswith("luroth.estimators."):
                    resolve_map(component.map)
        except Exception as error:
            raise LurothError(str(error).rstrip(".")) from None

    def list_candidates(self, training_data: TrainingData) -> list[Params]:
        return (
            [{"scaling": "none"}]
            if self.scaling == "none"
            else super().list_candidates(training_data)
        )

    def build_scaler(self, training_data: TrainingData, scaling: str) -> ScalingFunction:
        return np.array if scaling == "none" else super().build_scaler(training_data, scaling)

    def build_classifier(self, training_data: TrainingData, params: Params) -> "_CheckedEstimator":
        """Build the estimator, and seed every `random_state` that is None, for reproducibility."""
        estimator = self.build_estimator()
        seed = derive_random_state(training_data, self.random_stream)
        unseeded_names = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded_names, seed))
        return _CheckedEstimator(estimator, self.estimator, training_data)

    @property
    def modules(self) -> list[str]:
        import_paths = _find_import_paths({"estimator": self.estimator, "params": self.params})
        return super().modules + [
            module for name in import_paths for module in find_object_modules(name)
        ]


@dataclass(frozen=True)
class _CheckedEstimator:
    """A user's estimator, run with scikit-learn's validation. Failures raise LurothError."""

    estimator: Any
    name: str
    training_data: TrainingData

    def fit(self, rows: Array, labels: Ints, sample_weight: Array | None = None) -> None:
        from sklearn.utils.validation import has_fit_parameter

        is_weighted = sample_weight is not None and has_fit_parameter(
            self.estimator, "sample_weight"
        )
        with self._wrap_errors("be fitted"):
            self.estimator.fit(
                rows, labels, **({"sample_weight": sample_weight} if is_weighted else {})
            )

    def predict(self, rows: Array) -> Ints:
        with self._wrap_errors("predict"):
            # Models share these rows, and a step with copy=False would overwrite them.
            predictions = np.ravel(self.estimator.predict(rows.copy()))
            if (
                len(predictions) != len(rows)
                or not np.isin(predictions, self.training_data.train.labels).all()
            ):
                raise ValueError(
                    "predict must return, for each row, one of the labels given to fit"
                )
        return predictions.astype(np.int64)

    def compute_scores(self, rows: Array) -> Floats | None:
        """Return a score for each class, or None if the estimator gives only predictions."""
        with self._wrap_errors("predict"):
            if hasattr(self.estimator, "decision_function"):
                scores = np.asarray(self.estimator.decision_function(rows.copy()), dtype=np.float64)
                return np.c_[np.zeros_like(scores), scores] if scores.ndim == 1 else scores
            if hasattr(self.estimator, "predict_proba"):
                return convert_to_scores(self.estimator.predict_proba(rows.copy()))
        return None

    @contextmanager
    def _wrap_errors(self, action: str) -> Iterator[None]:
        """Enable scikit-learn's validation, and convert an exception or exit to LurothError.

        `action` completes the message "NAME cannot ...".
        """
        from sklearn import config_context

        try:
            with config_context(assume_finite=False, skip_parameter_validation=False):
                yield
        except (Exception, SystemExit) as error:
            data, hint = self.training_data, "Change its code or its params"
            context = f"with {len(data.train.labels):,} training rows"
            if data.samples_per_class:  # 0 means all rows, as in a study of a user's data
                context = f"on {data.dataset_name} with {data.samples_per_class} per class"
                hint += ", or the dataset's rivals_at"
            raise LurothError(
                f"methods: {self.name} cannot {action} {context} "
                f"({type(error).__name__}: {error}). {hint}."
            ) from None


@contextmanager
def reject_system_exit(import_path: str) -> Iterator[None]:
    """Raise LurothError if the user's code at `import_path` raises SystemExit."""
    try:
        yield
    except SystemExit as error:
        raise LurothError(
            f"{import_path} raised {error!r}. Remove the call of sys.exit, or move the module's "
            'script code under `if __name__ == "__main__":`'
        ) from None


def _is_classifier(estimator: Any) -> bool:
    from sklearn.base import is_classifier

    required_attributes = ("fit", "predict", "get_params", "__sklearn_tags__")
    return all(hasattr(estimator, name) for name in required_attributes) and is_classifier(
        estimator
    )


def _is_map_path(key: object, value: object) -> bool:
    """Whether `value` is "module:function", and `key` is `map` or a grid's `step__map`."""
    is_map_key = str(key).rpartition("__")[2] == "map"
    return is_map_key and isinstance(value, str) and bool(_IMPORT_PATH.fullmatch(value))


def _instantiate_estimator(source: Any, params: dict[str, Any]) -> Any:
    """Call the class or function `source`. Clone an instance, so that fits share no state."""
    from sklearn.base import clone

    if isinstance(source, type) or not hasattr(source, "get_params"):
        return source(**params)
    return clone(source).set_params(**params)


def _build_from_config(config_value: Any, key: object = None) -> Any:
    """Instantiate `config_value`, the value of the parameter `key` or an element of it."""
    match config_value:
        case {"estimator": str(name), **rest}:
            params: Any = _build_from_config(rest.pop("params", None)) or {}
            if rest or not isinstance(params, dict):
                raise LurothError(f"put the parameters of {name} under params, as keys and values")
            return _instantiate_estimator(import_object(name), params)
        case dict():
            return {
                _build_from_config(name): _build_from_config(value, name)
                for name, value in config_value.items()
            }
        case [str(step), {"estimator": _} as estimator, *columns]:
            return step, _build_from_config(estimator), *map(_build_from_config, columns)
        case list():
            return [_build_from_config(value, key) for value in config_value]
        case str() if _is_map_path(key, config_value):
            return load_map(config_value)
        case str():
            # YAML parses 1e-3 as a string, and Snakemake does so for every nested --config value.
            with suppress(ValueError, SyntaxError):
                return (
                    _YAML_LITERALS[config_value]
                    if config_value in _YAML_LITERALS
                    else literal_eval(config_value)
                )
    return config_value


def _find_import_paths(value: Any, key: object = None) -> Iterator[str]:
    """Yield each estimator and map that `_build_from_config(value, key)` imports."""
    match value:
        case dict():
            for name, item in value.items():
                yield from _find_import_paths(item, name)
        case list():
            for item in value:
                yield from _find_import_paths(item, key)
        case str() if key == "estimator" or _is_map_path(key, value):
            yield value
