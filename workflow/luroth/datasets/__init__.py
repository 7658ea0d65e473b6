"""Fetch, verify, read and check datasets."""
