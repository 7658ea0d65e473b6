"""The model.json format: its schema, export from fitted methods, and prediction from it."""
