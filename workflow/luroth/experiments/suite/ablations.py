"""Ablations of GLS and of the ensemble: the same classifier without chaos or without neurons."""

from dataclasses import replace
from typing import Any

from luroth.evaluation.method import Method, Params
from luroth.evaluation.training_data import TrainingData
from luroth.methods.gls_cv import CrossValidatedGLS
from luroth.methods.gls_ensemble import GLSEnsembleMethod
from luroth.neuron.maps import noise


class NoiseNeuronAblation(CrossValidatedGLS):
    title = "one setting over noise"
    inline_title = "the same search over noise"
    description = (
        "GLS with one parameter setting, with uniform noise for orbits: leave-one-out selects "
        "among as many noise orbits as the grid has points. Each seed has new noise."
    )
    has_neuron = False

    def fit(self, training_data: TrainingData, params: Params) -> Any:
        noise_method = replace(self, map=noise(training_data.seed).name)
        return CrossValidatedGLS.fit(noise_method, training_data, params)


class NoiseOrbitAblation(GLSEnsembleMethod):
    title = "ensemble over noise"
    inline_title = "the ensemble over noise"
    description = "The ensemble, with uniform noise for orbits. Each seed has new noise."
    has_neuron = False

    def build_estimator(self, training_data: TrainingData) -> Any:
        return super().build_estimator(training_data).set_params(map=noise(training_data.seed))


class RandomStepsAblation(GLSEnsembleMethod):
    title = "ensemble over random steps"
    inline_title = "the ensemble over random step functions"
    description = (
        "The ensemble, with random step functions for neurons. They have as many steps as a "
        "typical neuron, and each seed has new ones."
    )
    has_neuron = False

    def build_estimator(self, training_data: TrainingData) -> Any:
        from luroth.estimators.twins import RandomStepsEnsemble

        return RandomStepsEnsemble(seed=training_data.seed, epsilon=self.epsilon)


class NoNeuronAblation(GLSEnsembleMethod):
    title = "ensemble with no neuron"
    inline_title = "the ensemble with no neuron"
    description = "The ensemble, with the absolute difference as the distance between two values."
    has_neuron = False

    def build_estimator(self, training_data: TrainingData) -> Any:
        from luroth.estimators.twins import NoNeuronEnsemble

        return NoNeuronEnsemble()


ABLATIONS: dict[str, Method] = {
    "gls-noise": NoiseNeuronAblation(),
    "ensemble-noise": NoiseOrbitAblation(),
    "ensemble-random-steps": RandomStepsAblation(),
    "ensemble-no-neuron": NoNeuronAblation(),
}
