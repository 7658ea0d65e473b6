"""`luroth benchmark`: a user's classifiers and maps against the built-in methods, on the suite."""
