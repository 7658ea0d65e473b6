"""The jobs that every experiment shares: fetching and reading data, and writing the report."""
