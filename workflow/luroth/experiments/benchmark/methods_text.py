"""The methods paragraph and the citation, for a paper that reports the benchmark."""

from collections.abc import Iterator, Sequence

from luroth.experiments.benchmark.metadata import USER_PART
from luroth.experiments.benchmark.part_results import BenchmarkPart
from luroth.experiments.suite.read import MIN_CLASS_SIZE
from luroth.reporting.charts.specs import TextSpec
from luroth.reporting.citation import build_citation, format_software_versions
from luroth.reporting.formatting import format_count, format_list

_SOURCE_BY_PART = {
    "replication": "Rdatasets and UCI",
    "confirm": "PMLB",
    "explore": "PMLB",
}


def build_texts(parts: Sequence[BenchmarkPart]) -> Iterator[TextSpec]:
    yield TextSpec(
        name="benchmark-methods",
        title="Methods paragraph",
        caption="Add which parts you used while you developed the method.",
        text=" ".join(_format_methods_sentences(parts)),
    )
    yield build_citation("benchmark-citation")


def _format_methods_sentences(parts: Sequence[BenchmarkPart]) -> Iterator[str]:
    metadata, result_tables = parts[0].metadata, parts[0].result_tables
    subjects = format_list(result_tables.methods[name].title for name in metadata.subjects)
    builtin_count = len(metadata.models) - len(metadata.subjects)
    datasets = format_list(
        f"{format_count(len(part.dataset_names), 'dataset')} "
        + (
            "of our own"
            if part.name == USER_PART
            else f"from {_SOURCE_BY_PART[part.name]} (its “{part.name}” part)"
        )
        for part in parts
    )
    yield (
        f"We compared {f'{subjects} with ' * bool(subjects)}"
        f"{format_count(builtin_count, 'built-in method')} of {format_software_versions()}, "
        f"on {datasets}."
    )
    for name, subject in metadata.subjects.items():
        title = result_tables.methods[name].title
        if subject.kind == "map":
            yield (
                f"{title} ({subject.source}) was the map of a GLS classifier that selects one "
                "neuron setting on the training rows."
            )
        else:
            yield f"{title} was {result_tables.methods[name].description}"
            if subject.libraries:
                yield f"It ran with {format_list(map(' '.join, subject.libraries.items()))}."
    yield (
        f"Duplicate rows and classes with fewer than {MIN_CLASS_SIZE} rows were dropped. Every "
        f"method was trained on the same {format_count(metadata.seed_count, 'random split')} of "
        f"each dataset, with {format_list(metadata.sample_sizes)} rows per class, and tested on up "
        f"to {metadata.test_per_class} other rows per class. Imputation and one-hot encoding were "
        "fitted on the training rows. A dataset's score is the mean balanced accuracy over its "
        "splits. We report mean paired differences over datasets with 95% Student's t intervals, "
        "and two-sided Wilcoxon signed-rank tests with Holm's correction: over one method's "
        "comparisons at one sample size, or over all pairs in a critical-difference diagram."
    )
    if len(parts) > 1:
        yield "Each group of datasets was analysed separately."
    if metadata.reference_models and parts[0].name != USER_PART:
        reference = metadata.reference
        yield (
            f"On Luroth's datasets, the scores and times of "
            f"{format_count(len(metadata.reference_models), 'built-in method')} come from its "
            f"reference table, computed on the same splits with Luroth {reference.version} "
            f"({reference.processor})."
        )
    failures = result_tables.select_rows("benchmark_failures")
    if not failures.empty:
        failure_counts = format_list(
            f"{result_tables.methods[str(model)].title} failed on "
            f"{format_count(rows['table'].nunique(), 'dataset')}"
            for model, rows in failures.groupby("model", observed=True, sort=False)
        )
        yield (
            f"{failure_counts}; a paired difference uses the datasets on which both methods "
            "finished, and ranks use those on which all ranked methods did."
        )
