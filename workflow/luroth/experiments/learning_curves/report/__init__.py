"""The figures and the report page, built only from the tables."""
