"""Domain-independent utilities: files, paths, seeds and errors."""
