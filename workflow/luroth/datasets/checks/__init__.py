"""Checks for what would make a study's scores too high: dependent rows and target leakage."""
