"""The numerics of `GLSEnsembleClassifier`: a kernel averaged over many neurons."""
