"""Paths of the repository's files that tests read."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCE_DIRECTORY = ROOT / "workflow"
PACKAGE = SOURCE_DIRECTORY / "luroth"
BUNDLED = ROOT / "data/bundled"
SUITE_CATALOGUE = PACKAGE / "experiments/suite/catalogue.csv"
QUICK_OVERLAY = SOURCE_DIRECTORY / "studies/quick.yaml"
SEEDLINGS_PATH = ROOT / "docs/examples/seedlings.csv"

CASES_DIRECTORY = ROOT / "tests/data/cases"
REFERENCE_DATA = ROOT / "tests/data/reference"
# Outputs of earlier releases, with model.json at schema versions 1 and 2.
RELEASED_DIRECTORY = ROOT / "tests/data/released/ad3c43d"
RELEASED_V2 = ROOT / "tests/data/released/eb2bac6"
