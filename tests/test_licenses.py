"""The credits, licence texts and package metadata cover the replication datasets."""

import csv
import re
import tomllib

from tests.helpers.paths import BUNDLED, ROOT

LICENSE_DIRECTORY = BUNDLED / "licenses"
# The catalogue's `license` -> its SPDX expression.
SPDX_EXPRESSIONS = {
    "Artistic-2.0": "Artistic-2.0",
    "CC BY 4.0": "CC-BY-4.0",
    "CC0": "CC0-1.0",
    "GPL": "GPL-2.0-or-later",
    "GPL (>= 2)": "GPL-2.0-or-later",
    "GPL (>= 2) | GPL-3": "(GPL-2.0-or-later OR GPL-3.0-only)",
    "GPL (>= 3)": "GPL-3.0-or-later",
    "GPL-2": "GPL-2.0-only",
    "GPL-2 | GPL-3": "(GPL-2.0-only OR GPL-3.0-only)",
    "GPL-3": "GPL-3.0-only",
    "LGPL (>= 2)": "LGPL-2.0-or-later",
    "MIT": "MIT",
    "Unlimited": "LicenseRef-R-Unlimited",
}


def load_replication_catalogue():
    path = ROOT / "workflow/luroth/experiments/suite/replication.csv"
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def load_project_metadata():
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def list_license_files(catalogue_license):
    identifiers = SPDX_EXPRESSIONS[catalogue_license].strip("()").split(" OR ")
    return [re.sub("LicenseRef-|-only|-or-later", "", name) + ".txt" for name in identifiers]


def parse_credits():
    """Yield (dataset, source URL, licence, licence files) for each dataset in CREDITS.md."""
    text = (LICENSE_DIRECTORY / "CREDITS.md").read_text(encoding="utf-8")
    for url, license_name, links, names in re.findall(
        r"^\| \[.+?\]\((.+?)\) \| (.+) \| (.+) \| (.+) \|$", text, re.MULTILINE
    ):
        for name in re.findall(r"`(\w+)`", names):
            yield name, url, license_name.replace(" or ", " | "), re.findall(r"\((.+?)\)", links)


def build_source_url(source):
    if match := re.match(r"R package (\S+)", source):
        return f"https://github.com/cran/{match[1]}"
    number, title = re.search(r"UCI (\d+) ([^,]+)", source).groups()
    return f"https://archive.ics.uci.edu/dataset/{number}/{title.lower().replace(' ', '+')}"


def test_credits_match_catalogue():
    expected = [
        (
            row["name"],
            build_source_url(row["source"]),
            row["license"],
            list_license_files(row["license"]),
        )
        for row in load_replication_catalogue()
    ]
    assert sorted(parse_credits()) == sorted(expected)


def test_mit_copyright_holders():
    expected = {
        row["source"].split()[2] for row in load_replication_catalogue() if row["license"] == "MIT"
    }
    text = (LICENSE_DIRECTORY / "MIT.txt").read_text()
    assert set(re.findall(r"the authors of the R package (\S+)", text)) == expected


def test_license_expression_matches_catalogue():
    expected = {SPDX_EXPRESSIONS[row["license"]] for row in load_replication_catalogue()}
    # ISC is the licence of the vendored JavaScript, and Bitstream-Vera that of the fonts.
    assert set(load_project_metadata()["license"].split(" AND ")) == expected | {
        "MIT",
        "ISC",
        "Bitstream-Vera",
    }


def test_license_files_declared():
    patterns = load_project_metadata()["license-files"]
    declared_paths = {path for pattern in patterns for path in ROOT.glob(pattern)}
    expected = {ROOT / "LICENSE", LICENSE_DIRECTORY / "CREDITS.md"} | {
        LICENSE_DIRECTORY / name
        for row in load_replication_catalogue()
        for name in list_license_files(row["license"])
    }
    assert expected <= declared_paths
