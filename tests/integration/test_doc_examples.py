"""Every fenced block of README.md and docs/*.md is checked, or fails for lack of a rule."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner
from sklearn.datasets import load_iris
from snakemake.cli import parse_args, parse_config
from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

from luroth.cli import launch, main
from luroth.evaluation import protocols
from luroth.experiments.base import discover_experiments
from luroth.experiments.job_plan import JobPlan, ResolvedJobPlan
from luroth.experiments.learning_curves.tables.claim_specs import Claim
from luroth.experiments.learning_curves.tables.claims import evaluate_claim
from luroth.experiments.validation import validate_config
from luroth.leaderboard.plan import StudyJobPlan
from tests.helpers.claims import make_curve_evidence
from tests.helpers.paths import RELEASED_DIRECTORY, ROOT
from tests.helpers.projects import Project
from tests.helpers.splits import TABULAR_SPLITTER, load_iris_dataset, make_split
from tests.helpers.study_data import write_image_directory

FENCE_PATTERN = re.compile(r"^ *(`{3,}|~{3,})([^\n]*)\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)
RULE_SOURCE = "".join(
    path.read_text() for path in [ROOT / "Snakefile", *ROOT.glob("workflow/rules/*")]
)
RULE_NAMES = {*re.findall(r"^rule (\w+):", RULE_SOURCE, re.MULTILINE), *discover_experiments()}
# Blocks that another test file runs: page, language, a substring of the block, and that file.
TESTED_ELSEWHERE = [
    ("ensemble.md", "python", "", "estimators/test_ensemble.py"),
    ("estimators.md", "python", "", "estimators/test_gls.py"),
    ("extending.md", "python", "class Median", "integration/test_user_code.py"),
    ("extending.md", "python", "def skew_parabola", "integration/test_user_code.py"),
    ("tutorial.md", "sh", "", "integration/test_study_workflow.py"),
    ("tutorial.md", "", "Recommended: ", "integration/test_study_workflow.py"),
]
# Files that the manual tells the reader to save, by a substring of the block.
SAVED_BLOCKS = {"forest.yaml": "gls-forest:", "my_maps.py": "def skew_parabola"}
TABPFN_STUB = """
from sklearn.dummy import DummyClassifier
class TabPFNClassifier(DummyClassifier):
    def __init__(self, device="auto"):
        self.device = device
"""
USER_MODULE_STUB = """
from sklearn.naive_bayes import GaussianNB as MyClassifier
def my_map(z, b):
    return 4 * z * (1 - z)
"""


class Block(NamedTuple):
    page: str
    line_number: int
    language: str
    text: str


def collect_blocks(page, markdown):
    """Return the fenced code blocks of `markdown`, the text of the file named `page`."""
    return [
        Block(
            page,
            markdown.count("\n", 0, match.start()) + 1,
            match[2].strip(),
            textwrap.dedent(match[3]),
        )
        for match in FENCE_PATTERN.finditer(markdown)
    ]


def find_other_test(block):
    """Return the test file that runs `block` according to TESTED_ELSEWHERE, or None."""
    for page, language, substring, test_file in TESTED_ELSEWHERE:
        if (page, language) == (block.page, block.language) and substring in block.text:
            return test_file
    return None


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = [block for page in PAGES for block in collect_blocks(page.name, page.read_text())]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """The current directory, with the files that the examples assume to exist."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("docs", "workflow", "profiles"):
        Path(name).symlink_to(ROOT / name)
    for name, substring in SAVED_BLOCKS.items():
        Path(name).write_text(next(block.text for block in BLOCKS if substring in block.text))
    Path("tabpfn.py").write_text(TABPFN_STUB)
    Path("mine.py").write_text(USER_MODULE_STUB)
    shutil.copy(RELEASED_DIRECTORY / "measurements.csv", ".")
    pd.read_csv("measurements.csv").drop(columns="species").to_csv("new.csv", index=False)
    yield tmp_path
    for name in ("tabpfn", "my_maps", "mine"):
        sys.modules.pop(name, None)


# ---- Python


def check_python(block, request):
    """Execute a documented Python block, then exercise any Protocol or METHOD that it defines."""
    if re.search(r"^(module|rule) \w+:", block.text, re.MULTILINE):
        return check_snakefile(block)
    if '"results/' in block.text:
        Path("results").symlink_to(request.getfixturevalue("quick_run") / "results")
    X, y = load_iris(return_X_y=True)
    namespace = {"X": X, "y": y, "X_new": X[:3], "Protocol": protocols.Protocol}
    exec(compile(block.text, f"{block.page}:{block.line_number}", "exec"), namespace)
    split = make_split(load_iris_dataset(), TABULAR_SPLITTER, 5)
    for value in namespace.values():
        if isinstance(value, protocols.Protocol):
            assert len(value.build_training_data(split, 5).train.labels) == 15
    if method := namespace.get("METHOD"):
        training_data, test_set = (
            protocols.HOLDOUT.build_training_data(split, 5),
            split.held_out.test,
        )
        (predictions,) = method.predict(
            [method.fit(training_data, method.select_params(training_data))], test_set.values
        )
        assert np.mean(predictions == test_set.labels) > 0.7
    return None


def check_snakefile(block):
    """Dry-run a documented Snakefile that imports Luroth as a module."""
    Path("Snakefile").write_text(block.text.replace("/path/to/luroth", str(ROOT)))
    project = Project(Path.cwd(), {"offline": True}, checkout=Path.cwd())
    assert "luroth_read/iris" in project.list_outdated_jobs(target="luroth_all")


# ---- YAML


def check_yaml(block, request):
    """Validate a documented YAML block: a list of claims, a study config or a config overlay."""
    content = yaml.safe_load(block.text)
    if isinstance(content, list):
        for entry in content:
            check_claim(Claim(**entry))
    elif "data" in content:
        for entry in content["data"].values():
            for file in entry["files"].values():
                file["path"] = Path(file["path"]).name
                write_table(Path(file["path"]), entry.get("read", {}))
        plan_study(content)
    else:
        plan_reproduction([content])


def check_claim(claim):
    """Assert that a documented claim can be evaluated on synthetic results."""
    assert claim.protocol in protocols.PROTOCOLS
    # The synthetic results have only the blog protocol.
    results = make_curve_evidence(lambda model, samples_per_class, seed: 0.95)
    assert (
        evaluate_claim(claim.model_copy(update={"protocol": "blog"}), results).row["verdict"]
        != "not run"
    )


def plan_study(config):
    """Assert that a study `config` is valid and gives each dataset methods to run."""
    plan = StudyJobPlan.from_config(config)
    assert all(plan.group_methods(name) for name in plan.config.data)


def plan_reproduction(overlays):
    """Assert that the default config, updated with `overlays`, is valid and plans some jobs."""
    config = load_configfile(ROOT / "config.yaml")
    for overlay in overlays:
        update_config(config, overlay)
    resolved_plan = ResolvedJobPlan(JobPlan(validate_config(config), ROOT), {})
    assert resolved_plan.jobs + [
        job
        for experiment in resolved_plan.experiments
        for job in resolved_plan.list_experiment_dependencies(experiment.name)
    ]
    for name in resolved_plan.datasets:
        if not resolved_plan.plan.data_files[name].downloads:
            assert resolved_plan.plan.data_files[name].files


def write_table(path, options):
    """Write independent rows, with the columns that the read `options` name."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(60) % 2)
    frame = pd.DataFrame(rng.normal(size=(60, 3)) + labels[:, None], columns=["x", "y", "z"])
    if options.get("group"):
        frame[options["group"]] = [f"group-{index % 20}" for index in range(60)]
    frame[options.get("label") or "label"] = np.array(["a", "b"])[labels]
    frame.to_csv(path, index=False)


# ---- Shell


def check_shell(block, request):
    """Bash runs the block, with stubs that record the arguments of the slow programs."""
    checks = {
        "luroth": check_luroth,
        "make": check_make,
        "pip": check_pip,
        ".venv/bin/snakemake": check_snakemake,
    }
    stubs = "".join(f'{name}() {{ record {name} "$@"; }}\n' for name in checks)
    # The PATH has only cat, so any other program fails for lack of a rule.
    Path("bin").mkdir()
    Path("bin/cat").symlink_to(shutil.which("cat"))
    prelude = f'PATH=$PWD/bin\nrecord() {{ echo "${{*@Q}}" >> commands; }}\n{stubs}'
    result = subprocess.run(["bash", "-ec", prelude + block.text], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for program, *arguments in map(shlex.split, Path("commands").read_text().splitlines()):
        checks[program](arguments, request)


def check_pip(arguments, request):
    assert arguments == ["install", "."], ".ci/try-installed covers only this"


def check_make(arguments, request):
    """Assert that the Makefile has the targets and variables in `arguments`, and check ARGS."""
    makefile = (ROOT / "Makefile").read_text()
    variables = dict(argument.split("=", 1) for argument in arguments if "=" in argument)
    assert set(variables) <= set(re.findall(r"^(\w+) \?=", makefile, re.MULTILINE))
    options = shlex.split(variables.get("ARGS", ""))
    for target in [argument for argument in arguments if "=" not in argument] or ["run"]:
        assert re.search(rf"^{target}:", makefile, re.MULTILINE)
        if target == "run":
            check_snakemake(options, request)
        elif target == "bench":
            command = [sys.executable, "-m", "benchmarks", *options, "--help"]
            subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
        else:
            assert not options, f"no rule for the ARGS of make {target}"


def check_snakemake(arguments, request):
    """Parse Snakemake's `arguments`, and plan the run that they describe without starting it."""
    _, parsed = parse_args(arguments)
    overlays = [*map(load_configfile, parsed.configfile or []), parse_config(parsed.config)]
    if str(parsed.snakefile) == str(launch.STUDY_SNAKEFILE):
        config = {}
        for overlay in overlays:
            update_config(config, overlay)
        plan_study(config)
    else:
        plan_reproduction(overlays)
        for target in parsed.targets:
            assert target in RULE_NAMES or f'"{target}"' in RULE_SOURCE


def check_luroth(arguments, request):
    """Run the command up to where it would start Snakemake, and plan that run."""
    create_inputs(arguments)
    commands = []
    request.getfixturevalue("monkeypatch").setattr(
        os, "execv", lambda _, command: commands.append(command)
    )
    stdin = Path("new.csv").read_text()
    result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    for command in commands:
        check_snakemake(command[command.index("-m") + 2 :], request)
    assert commands or result.stdout


def create_inputs(arguments):
    """Create the missing image directories, CSV files and models that `arguments` name."""
    options = {flag.lstrip("-"): value for flag, value in pairwise(arguments)}
    for argument in (argument for argument in arguments if not Path(argument).exists()):
        if argument.endswith("/"):
            write_image_directory(Path(argument))
        elif argument.endswith(".csv"):
            write_table(Path(argument), options)
        elif argument.endswith("model.json"):
            Path(argument).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(RELEASED_DIRECTORY / "model.json", argument)


# ---- Data and diagrams


def check_table(block, request):
    """A block with no language must be CSV, and an excerpt if an example file has its header."""
    rows = list(csv.reader(block.text.splitlines()))
    assert len(rows[0]) > 1 and {len(row) for row in rows} == {len(rows[0])}, "no rule: not CSV"
    for example in map(Path.read_text, ROOT.glob("docs/examples/*.csv")):
        if example.splitlines()[0] == block.text.splitlines()[0]:
            assert example.startswith(block.text)


def check_rule_graph(block, request):
    """Assert that each node of a Mermaid diagram is a rule or an experiment."""
    nodes = set(re.findall(r"(\w+) -->", block.text) + re.findall(r"--> (\w+)$", block.text, re.M))
    assert nodes and nodes <= RULE_NAMES


CHECKS = {
    "python": check_python,
    "yaml": check_yaml,
    "sh": check_shell,
    "": check_table,
    "mermaid": check_rule_graph,
}


def check_block(block, request):
    assert block.language in CHECKS, f"no rule for a block of {block.language}"
    CHECKS[block.language](block, request)


@pytest.mark.slow
@pytest.mark.parametrize(
    "block",
    [block for block in BLOCKS if not find_other_test(block)],
    ids=lambda block: f"{block.page}:{block.line_number}",
)
def test_example(block, workspace, request):
    check_block(block, request)


@pytest.mark.parametrize(("page", "language", "substring", "test_file"), TESTED_ELSEWHERE)
def test_exemption_valid(page, language, substring, test_file):
    """Each TESTED_ELSEWHERE entry matches a block, and its test file refers to that block."""
    assert any(block[::2] == (page, language) and substring in block.text for block in BLOCKS)
    source = (ROOT / "tests" / test_file).read_text()
    assert page in source and substring in source


def test_every_fence_collected():
    fences = [re.findall(r"^[ >]*(?:```|~~~)", page.read_text(), re.MULTILINE) for page in PAGES]
    assert sum(map(len, fences)) == 2 * len(BLOCKS)


@pytest.mark.parametrize(
    ("language", "text", "message"),
    [
        ("toml", "a = 1", "no rule"),
        ("", "Some output.", "no rule"),
        ("sh", "ls", "command not found"),
        ("sh", "luroth reproduce --output x", "No such option"),
        ("sh", "make ARGS=figurs", "figurs"),
        ("sh", "make ARGS=\"--config 'run=[irs]'\"", "no dataset 'irs'"),
        ("yaml", "rival: [svm]", "unknown key"),
        ("yaml", "- id: x", "Field required"),
        ("python", "from luroth import Missing", "cannot import"),
    ],
)
def test_invalid_example_fails(language, text, message, workspace, request):
    (block,) = collect_blocks("new.md", f"Text.\n\n```{language}\n{text}\n```\n")
    with pytest.raises(Exception, match=message):
        check_block(block, request)
