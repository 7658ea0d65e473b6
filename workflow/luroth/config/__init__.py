"""The config's schema and validation."""
