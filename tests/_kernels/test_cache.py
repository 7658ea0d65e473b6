"""Kernels return correct results whatever the state of the compilation cache."""

import importlib
import os
import shutil
import subprocess
import sys

import pytest
from numba.core import caching, config

from luroth._kernels import cache
from tests.helpers.paths import PACKAGE

SOURCE = """
from luroth._kernels.cache import compile_kernel

@compile_kernel
def double(x):
    return 2 * x
"""


@pytest.fixture
def module_path(tmp_path, monkeypatch):
    """The path of an importable module with one kernel, `double`, and an empty cache."""
    monkeypatch.setattr(config, "CACHE_DIR", "")
    monkeypatch.setattr(caching.AppDirs, "user_cache_dir", str(tmp_path / "home"))
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    # Python's bytecode cache would miss an edit within the same second.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return tmp_path / "doubling.py"


def is_cache_miss(module_path, x=21, expected=42):
    """Reimport the module, check its kernel's result, and return whether it was compiled."""
    sys.modules.pop(module_path.stem, None)
    double = importlib.import_module(module_path.stem).double
    assert double(x) == expected
    return not double.stats.cache_hits


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:999] + bytes([content[999] ^ 1]) + content[1000:],
    ],
    ids=["empty", "truncated", "bit flip"],
)
def test_corrupt_entry_is_recompiled_and_replaced(module_path, corrupt):
    assert is_cache_miss(module_path)
    (entry,) = module_path.parent.rglob("*.kernel")
    entry.write_bytes(corrupt(entry.read_bytes()))
    assert [is_cache_miss(module_path), is_cache_miss(module_path)] == [True, False]


def test_renamed_entry_is_ignored(module_path):
    assert is_cache_miss(module_path)
    assert is_cache_miss(module_path, 0.25, 0.5)
    first_entry, second_entry = module_path.parent.rglob("*.kernel")
    shutil.copy(first_entry, second_entry)
    assert is_cache_miss(module_path) != is_cache_miss(module_path, 0.25, 0.5)


def test_source_edit_invalidates_cache(module_path, monkeypatch):
    assert is_cache_miss(module_path)
    module_path.write_text(SOURCE.replace("2 *", "3 *"))
    assert is_cache_miss(module_path, 21, 63)
    module_path.with_name("constants.py").write_text("LEVELS = 8")
    assert is_cache_miss(module_path, 21, 63)
    assert (PACKAGE / "neuron" / "maps.py").read_bytes() in cache._SHARED_SOURCE_BYTES
    monkeypatch.setattr(cache, "_SHARED_SOURCE_BYTES", cache._SHARED_SOURCE_BYTES + b"#")
    assert is_cache_miss(module_path, 21, 63)
    assert len(list(module_path.parent.rglob("*.kernel"))) == 1


def test_read_only_install_uses_user_cache(module_path):
    # A file at the directory's path blocks writes even for root.
    (module_path.parent / "__pycache__").touch()
    assert [is_cache_miss(module_path), is_cache_miss(module_path)] == [True, False]
    assert list((module_path.parent / "home").rglob("*.kernel"))


def test_concurrent_processes_compile_once(module_path):
    """Each process calls the kernel only once all three have imported it."""
    program = """
import sys
from doubling import double
print(flush=True)
sys.stdin.read()
assert double(21) == 42
print(len(double.stats.cache_misses))
"""
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    environment["NUMBA_CACHE_DIR"] = str(module_path.parent / "shared")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", program], env=environment, cwd=module_path.parent, **pipes
        )
        for _ in range(3)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert sorted(int(process.stdout.read()) for process in processes) == [0, 0, 1]
    assert [process.wait() for process in processes] == [0] * 3


def test_expired_marker_is_ignored_and_removed(module_path):
    assert is_cache_miss(module_path)
    (entry_path,) = module_path.parent.rglob("*.kernel")
    marker_path = entry_path.rename(entry_path.with_suffix(".compiling"))
    os.utime(marker_path, (0, 0))
    assert is_cache_miss(module_path) and not marker_path.exists()


def test_different_cpus_write_cache_concurrently(module_path, monkeypatch):
    cache_directory = module_path.parent / "shared"
    program = "from doubling import double; assert double(21) == 42"
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(cache_directory),
        "PYTHONPATH": str(PACKAGE.parent),
    }
    cpu_overrides = [{}, {"NUMBA_CPU_NAME": "generic"}] * 2
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", program], env=environment | override, cwd=module_path.parent
        )
        for override in cpu_overrides
    ]
    assert [process.wait() for process in processes] == [0] * 4
    assert len(list(cache_directory.iterdir())) == 2
    monkeypatch.setattr(config, "CACHE_DIR", str(cache_directory))
    assert not is_cache_miss(module_path)


def test_estimator_works_without_writable_cache(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "luroth", ignore=shutil.ignore_patterns("__pycache__"))
    for directory in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (directory / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    program = "import luroth; print(luroth.GLSTransformer(scaling=None).fit_transform([[0.15]]))"
    result = subprocess.run(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        env={"HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert (result.stdout, result.stderr) == ("[[2.]]\n", "")
