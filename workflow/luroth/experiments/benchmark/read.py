"""Read one of the user's datasets, exactly as the suite's are read."""

from luroth.experiments.suite.read import run

__all__ = ["run"]
