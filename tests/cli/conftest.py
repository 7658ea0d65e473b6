import os

import pytest
from click.testing import CliRunner

from luroth.cli import main


@pytest.fixture
def cli_runner(monkeypatch):
    """A function that invokes the CLI, and records the Snakemake command instead of running it."""
    executed_commands = []
    monkeypatch.setattr(os, "execv", lambda _, command: executed_commands.append(command))

    def invoke_cli(*arguments, input=None):
        argv = list(map(str, arguments))
        result = CliRunner().invoke(main, argv, input=input, catch_exceptions=False)
        result.snakemake_command = executed_commands.pop() if executed_commands else None
        return result

    return invoke_cli
