"""Support for the Snakemake rules: job execution, job manifests and rerun triggers."""
