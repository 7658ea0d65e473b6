"""The chaos experiment: random orbits, traits of the best parameters, and numeric precision."""
