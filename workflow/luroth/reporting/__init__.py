"""Charts, HTML, number formatting and provenance, independent of any experiment."""
