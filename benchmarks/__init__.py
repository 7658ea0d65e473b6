"""Benchmarks against other implementations. docs/performance.md has the method and results."""
