"""The header of each table that can be empty, by table name."""

EMPTY_HEADERS = {
    "search": (
        "dataset protocol scaling b q epsilon samples_per_class scored_on silent accuracy_mean "
        "accuracy_sd"
    ),
    "best_cells": (
        "dataset protocol scaling b q epsilon samples_per_class scored_on accuracy_mean accuracy_sd"
    ),
    "selected": ("dataset protocol role seed searched_at scaling epsilon b q score tied scored_on"),
    "curves": (
        "dataset protocol model samples_per_class seed b q accuracy macro_f1 epsilon scaling k "
        "balanced_accuracy test_rows test_rows_in_training"
    ),
    "summary": (
        "dataset protocol model samples_per_class labels_used seeds accuracy ci_low ci_high "
        "macro_f1 balanced_accuracy test_rows test_rows_in_training"
    ),
    "comparisons": (
        "dataset protocol samples_per_class rival seeds gls_accuracy rival_accuracy difference "
        "ci_low ci_high primary gls_labels rival_labels"
    ),
    "samples_needed": ("dataset protocol model accuracy samples_per_class labels_used"),
    "confusion": (
        "dataset protocol samples_per_class true_index predicted_index true predicted rows"
    ),
}
