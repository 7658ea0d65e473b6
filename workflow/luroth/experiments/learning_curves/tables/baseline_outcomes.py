"""State which baselines GLS beats and loses to, from the intervals of its score differences."""

from collections import defaultdict
from collections.abc import Mapping

from luroth.evaluation.intervals import Estimate
from luroth.reporting.formatting import classify_interval, format_list

_OUTCOME_VERBS = {
    "ahead": "beats",
    "behind": "loses to",
    "unclear": "is not clearly different from",
    "untested": "has too few seeds for a comparison with",
}


def format_baseline_outcomes(differences: Mapping[tuple[str, int], Estimate]) -> list[str]:
    """Return one sentence per outcome. `differences` is keyed by baseline title and sample size."""
    sentences = []
    for outcome, verb in _OUTCOME_VERBS.items():
        sizes_by_title = defaultdict(list)
        for (title, sample_size), difference in differences.items():
            if classify_interval(difference.low, difference.high) == outcome:
                sizes_by_title[title].append(sample_size)
        titles_by_sizes = defaultdict(list)
        for title, sample_sizes in sizes_by_title.items():
            titles_by_sizes[format_list(sample_sizes)].append(title)
        if clauses := [
            f"{format_list(titles)} at {sizes} per class"
            for sizes, titles in titles_by_sizes.items()
        ]:
            sentences.append(f"GLS {verb} {'; '.join(clauses)}.")
    return sentences
