"""Job entry points. Each module's `run` implements one rule: see luroth.pipeline.job."""
