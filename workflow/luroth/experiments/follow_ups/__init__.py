"""Replications of the follow-up papers, with the ablation and baseline that they omit."""
