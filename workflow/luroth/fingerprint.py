"""Compare a run's tables with the default run's, as recorded in fingerprint.csv.

`python -m luroth.fingerprint check|write FINGERPRINT TABLES`
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

import pandas as pd

from luroth.experiments.benchmark.reference import find_stale_scores
from luroth.methods import discover_methods
from luroth.reporting.tables import Row, write_rows

KEY_COLUMNS = ["table", "dataset", "protocol", "model", "at"]
# These depend on BLAS rounding and library versions. All other results must match exactly.
TOLERANCES = {"softmax loss": 1e-6, "softmax accuracy": 0.0002}
TOLERANCES |= dict.fromkeys(["suite_answers", "suite_control", "suite_noise"], 0.001)
TOLERANCES |= dict.fromkeys([*discover_methods(), "claims", "suite_summary"], 0.01)
# The report's conclusions. Table -> (row query, name column, value columns).
_SUMMARY_TABLE_SPECS = {
    "tuning": ("seeds > 0", "picked_on", ["accuracy"]),
    "comparisons": ("primary", "rival", ["difference", "ci_low", "ci_high"]),
    "claims": ("verdict != 'not run'", "id", ["measured"]),
}
# Table -> (name column, column for the key "at", value column).
_SUITE_TABLE_COLUMNS = {
    "suite_summary": ("model", "samples_per_class", "balanced_accuracy"),
    "suite_answers": ("question", "verdict", "difference"),
    "suite_control": ("question", "verdict", "difference"),
    "suite_noise": ("rival", "samples_per_class", "difference"),
}
_SOFTMAX_STEPS = [1, 10, 100, 600, 1000]
_MAX_REPORTED_DIFFERENCES = 20


def compute_fingerprint_rows(tables_directory: Path) -> Iterator[Row]:
    """Yield the mean at each training size or step, and a digest of the rows if they are exact."""
    for table, score_column, digest_columns in (
        ("search", "accuracy_mean", ["scaling", "epsilon", "b", "q", "accuracy_mean"]),
        ("curves", "accuracy", ["seed", "b", "q", "accuracy"]),
    ):
        frame = pd.read_csv(tables_directory / f"{table}.csv", dtype=str, keep_default_na=False)
        frame["model"] = frame.get("model", "gls")
        for key, rows in frame.groupby(
            ["dataset", "protocol", "model", "samples_per_class"], sort=False
        ):
            text = rows[digest_columns].to_csv(index=False, lineterminator="\n")
            yield {
                **dict(zip(KEY_COLUMNS, (table, *key), strict=True)),
                "mean": round(pd.to_numeric(rows[score_column]).mean(), 6),
                "digest": ""
                if key[2] in TOLERANCES
                else hashlib.sha256(text.encode()).hexdigest()[:12],
            }
    for table, (row_query, name_column, columns) in _SUMMARY_TABLE_SPECS.items():
        records = pd.read_csv(tables_directory / f"{table}.csv").query(row_query).to_dict("records")
        for row, column in product(records, columns):
            key = (table, row["dataset"], row["protocol"], row[name_column], column)
            yield {**dict(zip(KEY_COLUMNS, key, strict=True)), "mean": row[column], "digest": ""}
    for table, (name_column, at_column, column) in _SUITE_TABLE_COLUMNS.items():
        rows = (
            pd.read_csv(path)
            if (path := tables_directory / f"{table}.csv").exists()
            else pd.DataFrame()
        )
        for row in rows.to_dict("records"):
            key = (table, "suite", row.get("part", "all"), row[name_column], str(row[at_column]))
            yield {**dict(zip(KEY_COLUMNS, key, strict=True)), "mean": row[column], "digest": ""}
    steps = pd.read_csv(tables_directory / "softmax.csv").groupby("step").mean()
    for model, column in (("softmax loss", "average_loss"), ("softmax accuracy", "accuracy")):
        for step in steps.index.intersection(_SOFTMAX_STEPS):
            key = ("softmax", "mnist", "official test set", model, str(step))
            yield {
                **dict(zip(KEY_COLUMNS, key, strict=True)),
                "mean": steps[column][step],
                "digest": "",
            }


def compare_with_fingerprint(fingerprint_path: Path, tables_directory: Path) -> tuple[bool, str]:
    """Return whether the tables match the fingerprint, and a message that describes the result."""
    expected = pd.DataFrame()
    with suppress(pd.errors.EmptyDataError):
        expected = pd.read_csv(
            fingerprint_path, dtype={"at": str, "digest": str}, keep_default_na=False
        )
    if expected.empty:
        return False, f"Not reproduced: {fingerprint_path} has no rows. Restore or regenerate it."
    actual_rows = {
        tuple(actual_row[key] for key in KEY_COLUMNS): actual_row
        for actual_row in compute_fingerprint_rows(tables_directory)
    }
    differences = []
    for expected_row in expected.to_dict("records"):
        key = tuple(expected_row[name] for name in KEY_COLUMNS)
        location = "{}.csv: {}, {}, {}, at {}".format(*key)
        if (actual_row := actual_rows.get(key)) is None:
            differences.append(f"{location}: not in this run")
            continue
        means = f"{actual_row['mean']:g}, expected {expected_row['mean']:g}"
        # The default of 2e-6 allows for means rounded to six decimals.
        table_tolerance = TOLERANCES.get(expected_row["table"], 2e-6)
        tolerance = TOLERANCES.get(expected_row["model"], table_tolerance)
        if actual_row["digest"] != expected_row["digest"]:
            differences.append(f"{location}: other rows (mean {means})")
        elif abs(actual_row["mean"] - expected_row["mean"]) > tolerance:
            differences.append(f"{location}: {means} within {tolerance:g}")
    if (scores_path := tables_directory / "suite.csv").exists():
        differences += find_stale_scores(pd.read_csv(scores_path))
    if differences:
        lines = [
            f"Not reproduced: {len(differences):,} of {len(expected):,} points differ.",
            *differences[:_MAX_REPORTED_DIFFERENCES],
        ]
        hint = "The fingerprint is of the default config, with the libraries in the lock file."
        return False, "\n  ".join(lines) + f"\n{hint}"
    exact_count = int((expected["digest"] != "").sum())
    uncovered_datasets = sorted({key[1] for key in actual_rows} - set(expected["dataset"]))
    return True, (
        f"Reproduced: {exact_count:,} points exactly, "
        f"and {len(expected) - exact_count:,} within tolerance."
        + (
            f" The fingerprint does not cover {', '.join(uncovered_datasets)}."
            if uncovered_datasets
            else ""
        )
    )


def main(action: str, fingerprint_path: str, tables_directory: str) -> int:
    """Write the fingerprint if `action` is "write"; otherwise check it. Return an exit code."""
    if action == "write":
        write_rows(Path(fingerprint_path), compute_fingerprint_rows(Path(tables_directory)))
        return 0
    is_reproduced, message = compare_with_fingerprint(
        Path(fingerprint_path), Path(tables_directory)
    )
    print(message)
    return 0 if is_reproduced else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
