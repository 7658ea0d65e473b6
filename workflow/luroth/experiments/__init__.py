"""The experiments, one package each. See luroth.experiments.base."""
