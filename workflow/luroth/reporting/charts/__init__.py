"""Chart and table specs, rendered to files by static.py and interactively by charts.js."""
