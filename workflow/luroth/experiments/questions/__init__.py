"""The blog's open questions. Each job evaluates one dataset at one level of a factor."""
