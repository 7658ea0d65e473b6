"""The tables under results/tables, the only input of the figures and the report."""
