"""Redaction of private paths and credentials."""

from pathlib import Path

import pytest

from luroth.utils.redaction import redact_paths

ROOT = Path("/home/alice/luroth")
REDACTION_CASES = {
    "https://example.org/data?token=SECRET": "https://example.org/data",
    "https://example.org/data?SECRET": "https://example.org/data",
    "https://example.org/data#SECRET": "https://example.org/data",
    "https://example.org/data;session=SECRET": "https://example.org/data",
    "https://example.org?mail=alice@example.org&key=SECRET": "https://example.org",
    "HTTP://alice:SECRET@example.org:8080/data": "HTTP://example.org:8080/data",
    "https://alice:SE@CRET@[::1]/data": "https://[::1]/data",
    "https://alice:SE/CRET@example.org/data": "https://hidden",
    "https://alice:123#SECRET@example.org/data": "https://hidden",
    "example.org/data?token=SECRET": "example.org/data",
    "alice:SECRET@example.org/data.csv": ".../data.csv",
    "alice@example.org:/srv/data.csv": ".../data.csv",
    "sftp://alice:SECRET@example.org/home/alice/data.csv?SECRET": ".../data.csv",
    "file:///home/alice": "...",
    "file:/home/alice/data.csv": ".../data.csv",
    "/home/alice": "...",
    "/home/alice/": "...",
    "/scratch/alice.smith": "...",
    "/Users/alice/Documents/data.csv": ".../data.csv",
    "../../home/alice": "...",
    "data/../../alice/data.csv": ".../data.csv",
    "home/alice/mirror": "...",
    "~alice": "...",
    "~alice/data.csv": ".../data.csv",
    "~/data.csv": ".../data.csv",
    r"C:\Users\alice\data.csv": ".../data.csv",
    r"\\server\alice": "...",
    "/home/alice/luroth/data/bundled": "data/bundled",
    "/home/alice/luroth/../mirror": "...",
    "/home/alice/luroth-old/data.csv": ".../data.csv",
}


@pytest.mark.parametrize(("private_text", "expected"), REDACTION_CASES.items())
def test_nested_and_embedded_paths(private_text, expected):
    def build_nested_value(text):
        return {"a": [{text: text}, 1, None], "b": f"Tried '{text}', then ({text}): no luck."}

    assert redact_paths(build_nested_value(private_text), ROOT) == build_nested_value(expected)


@pytest.mark.parametrize("template", ["{}", "Cannot read {}: gone."])
def test_directory_with_space(template):
    assert redact_paths(template.format("/home/Alice Smith/a.csv"), ROOT) == template.format(
        ".../a.csv"
    )


@pytest.mark.parametrize(
    "text",
    [
        "data/bundled",
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
        "https://example.org/home/tables@1.0/a.csv",
        "too slow, at 50 kB/s, to end in 60 s",
        "~5% of rows / class, or is it?",
        "sklearn.svm:SVC",
        "2027-01-04T15:40:54+00:00",
        "",
    ],
)
def test_public_text_unchanged(text):
    assert redact_paths(text, ROOT) == text


def test_duplicate_keys_preserved():
    assert list(redact_paths({"/a/x.csv": 1, "/b/x.csv": 2}, ROOT).values()) == [1, 2]
