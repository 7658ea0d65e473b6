"""Data splits, protocols, the evaluation loop, metrics and confidence intervals."""
