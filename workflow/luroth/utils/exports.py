"""The module that defines each name in `luroth.__all__`."""

EXPORT_MODULES = {
    "GLSClassifier": "luroth.estimators.gls",
    "GLSClassifierCV": "luroth.estimators.gls",
    "GLSEnsembleClassifier": "luroth.estimators.ensemble",
    "GLSTransformer": "luroth.estimators.gls",
    "LurothError": "luroth.utils.errors",
    "Study": "luroth.leaderboard.api",
    "StudyModel": "luroth.persistence.estimator",
    "firing_times": "luroth.neuron.firing",
    "load_model": "luroth.persistence.estimator",
    "study": "luroth.leaderboard.api",
}
