"""The methods that the suite scores, and the parts on which each runs."""

from luroth.config.schema import WorkflowConfig
from luroth.evaluation.method import Method
from luroth.experiments.suite import analysis
from luroth.experiments.suite.ablations import ABLATIONS
from luroth.experiments.suite.analysis_plans import PLAN_BY_PART, SECOND_PLAN
from luroth.experiments.suite.config import get_suite_config
from luroth.experiments.suite.variants import VARIANTS
from luroth.methods.gls_cv import CrossValidatedGLS
from luroth.methods.gls_ensemble import GLSEnsembleMethod
from luroth.methods.no_neuron import MATCHED_ABLATION_NAME, MatchedNoNeuron, NoNeuron
from luroth.methods.random_forest import RandomForest

# The models that need no entry in `suite.rivals`, in the order of the result tables.
SUITE_METHODS: dict[str, Method] = {
    analysis.ENSEMBLE_MODEL: GLSEnsembleMethod(),
    analysis.SINGLE_SETTING_MODEL: CrossValidatedGLS(),
    **VARIANTS,
    **ABLATIONS,
    "no-neuron": NoNeuron(),
    MATCHED_ABLATION_NAME: MatchedNoNeuron(("global", "per-feature")),
}
# Outside `suite.variant_parts`, these run only where a plan's question needs them.
_SECONDARY_MODELS = {*VARIANTS, *ABLATIONS}


def collect_available_baselines(config: WorkflowConfig) -> dict[str, Method]:
    """Return the methods that `suite.rivals` may name. A user's method shadows the suite's."""
    return {"random-forest": RandomForest()} | config.available_methods


def build_methods(config: WorkflowConfig, part: str) -> dict[str, Method]:
    """Return the methods to score on `part`, with the user-defined ones that `rivals` lists."""
    suite_config, available = get_suite_config(config), collect_available_baselines(config)
    # The second plan's models run everywhere, since its power is estimated from the other parts.
    planned_names = [*PLAN_BY_PART[part].models, *SECOND_PLAN.models]
    names = [
        *SUITE_METHODS,
        *suite_config.rivals,
        *planned_names,
        *(name for name in config.rivals if name in config.methods),
    ]
    return {
        name: config.search.configure_method((available | SUITE_METHODS)[name])
        for name in names
        if part in suite_config.variant_parts
        or name in planned_names
        or name not in _SECONDARY_MODELS
    }
