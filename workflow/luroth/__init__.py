"""Chaotic GLS neurons, and a study of whether they learn from few samples."""

from importlib import import_module
from typing import TYPE_CHECKING

from luroth.utils.exports import EXPORT_MODULES

if TYPE_CHECKING:
    from luroth.estimators.ensemble import GLSEnsembleClassifier
    from luroth.estimators.gls import GLSClassifier, GLSClassifierCV, GLSTransformer
    from luroth.leaderboard.api import Study, study
    from luroth.neuron.firing import firing_times
    from luroth.persistence.estimator import StudyModel, load_model
    from luroth.utils.errors import LurothError

__all__ = [
    "GLSClassifier",
    "GLSClassifierCV",
    "GLSEnsembleClassifier",
    "GLSTransformer",
    "LurothError",
    "Study",
    "StudyModel",
    "firing_times",
    "load_model",
    "study",
]


def __getattr__(name: str) -> object:
    """Import `name` on first use, so that a job loads only the libraries that it needs."""
    if name not in EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = export = getattr(import_module(EXPORT_MODULES[name]), name)
    return export


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
