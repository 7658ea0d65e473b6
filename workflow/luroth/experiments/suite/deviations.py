"""Describe how a config departs from the analysis plans."""

from collections.abc import Iterator

from luroth.config.schema import WorkflowConfig
from luroth.experiments.suite import analysis
from luroth.experiments.suite.catalogue import load_catalogue
from luroth.experiments.suite.config import get_suite_config
from luroth.methods.gls_ensemble import GLSEnsembleMethod


def describe_plan_deviations(config: WorkflowConfig) -> Iterator[str]:
    """Describe each deviation of `config` from the plan that can affect a verdict."""
    suite_config = get_suite_config(config)
    if suite_config.tables:
        dataset_count = len(suite_config.select_datasets())
        yield f"This run has only {dataset_count} of the {len(load_catalogue())} datasets."
    if suite_config.seeds != analysis.SEED_COUNT:
        yield f"This run has {suite_config.seeds} seeds, where the plan has {analysis.SEED_COUNT}."
    if (test_per_class := suite_config.test_per_class) != analysis.TEST_PER_CLASS:
        yield (
            f"This run tests {test_per_class} rows per class; "
            f"the plan has {analysis.TEST_PER_CLASS}."
        )
    search = config.search
    epsilon = GLSEnsembleMethod().apply_search(search.grid_search).epsilon
    changes = [
        search.describe_neuron(),
        f"epsilon {epsilon:g}" * (epsilon != GLSEnsembleMethod.epsilon),
    ]
    if neuron_description := " and ".join(filter(None, changes)):
        yield (
            f"These answers are for neurons with {neuron_description}; the plan has map "
            f"{GLSEnsembleMethod.map}, max_steps {GLSEnsembleMethod.max_steps} and epsilon "
            f"{GLSEnsembleMethod.epsilon}. The published variants keep their own neurons."
        )
    if (search.b, search.q) != (analysis.B_AXIS, analysis.Q_AXIS):
        yield (
            f"GLS with one parameter setting searches this config's grid of {len(search.b)} by "
            f"{len(search.q)} values of b and q. The ensemble keeps the plan's."
        )
