"""On-disk cache of compiled kernels. A missing, corrupt or read-only cache causes a recompile.

Numba's cache needs a writable directory, does not verify its files, and detects edits only to the
file that defines a kernel. Its entries also share an unlocked index, so one CPU type can load
another's code. Here each entry is one file, whose checksum is verified before use.
"""

import hashlib
import inspect
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import numba
import numpy as np
from numba.core import caching, compiler, config, serialize
from numba.core.runtime import rtsys

from luroth._kernels.simd import LANE_COUNT
from luroth.utils.files import write_atomically

_F = TypeVar("_F", bound=Callable[..., Any])

# A kernel inlines functions and constants from its directory and from these two packages.
_SHARED_SOURCE_BYTES = b"".join(
    path.read_bytes()
    for package in ("_kernels", "neuron")
    for path in sorted((Path(__file__).parents[1] / package).glob("*.py"))
)
_LIBRARY_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_CHECKSUM_SIZE = hashlib.sha256().digest_size
# A marker file shows that a process is compiling an entry. That of a killed process expires.
_MARKER_SUFFIX, _MARKER_TIMEOUT_SECONDS = ".compiling", 15

# Decorator for functions that only kernels call. The caller owns the arrays, so reference counting
# is disabled.
compile_helper = numba.njit(
    _nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True
)


def compile_kernel(function: _F) -> _F:
    """Compile `function` on first call, or load it from the cache. The kernel releases the GIL."""
    compiled = numba.njit(function, error_model="numpy", nogil=True, no_cfunc_wrapper=True)
    compiled._cache = _KernelCache(function)  # type: ignore[attr-defined]
    return compiled


def _wait_for_compiler(entry_path: Path) -> bool:
    """Wait for a process that is compiling the entry, and return True. If none is, claim it."""
    marker_path = entry_path.with_suffix(_MARKER_SUFFIX)
    try:
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch(exist_ok=False)
    except FileExistsError:
        with suppress(OSError):
            while abs(time.time() - marker_path.stat().st_mtime) < _MARKER_TIMEOUT_SECONDS:
                time.sleep(0.05)
        return True
    except OSError:
        pass
    return False


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self.name, self.source_path = function.__name__, Path(inspect.getfile(function))
        sibling_sources = (
            path.read_bytes() for path in sorted(self.source_path.parent.glob("*.py"))
        )
        self.source_digest = hashlib.sha256(
            _SHARED_SOURCE_BYTES + b"".join(sibling_sources)
        ).digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Compiled code needs only the runtime. Numba's cache also loads the whole compiler.
        rtsys.initialize(context)
        paths = self._list_cache_paths(signature, context.codegen())
        if (result := self._load_entry(paths, context)) is None and _wait_for_compiler(paths[0]):
            return self._load_entry(paths, context)
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        paths = self._list_cache_paths(signature, result.codegen)
        # Such code embeds this process's memory addresses, for example of a large global array.
        if not result.library.has_dynamic_globals:
            self._save_entry(paths, serialize.dumps(result._reduce()))
        with suppress(OSError):
            paths[0].with_suffix(_MARKER_SUFFIX).unlink()

    def _load_entry(self, paths: list[Path], context: Any) -> Any:
        for path in paths:
            with suppress(OSError):
                content = path.read_bytes()
                checksum, payload = content[:_CHECKSUM_SIZE], content[_CHECKSUM_SIZE:]
                if checksum == self._compute_checksum(path, payload):
                    return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def _save_entry(self, paths: list[Path], payload: bytes) -> None:
        for path in paths:
            with suppress(OSError):
                with write_atomically(path) as temporary_path:
                    temporary_path.write_bytes(self._compute_checksum(path, payload) + payload)
                return

    def _list_cache_paths(self, signature: Any, codegen: Any) -> list[Path]:
        """Return the entry's candidate paths, in the order of Numba's cache directories."""
        key = repr(
            (self.source_path, signature, codegen.magic_tuple(), LANE_COUNT, _LIBRARY_VERSIONS)
        )
        name = f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"
        if config.CACHE_DIR:
            return [Path(config.CACHE_DIR, name)]
        user_cache_directory = caching.AppDirs("numba", appauthor=False).user_cache_dir
        return [
            self.source_path.parent / "__pycache__" / name,
            Path(user_cache_directory, "luroth", name),
        ]

    def _compute_checksum(self, path: Path, payload: bytes) -> bytes:
        """Return a SHA-256 digest that detects corruption, source edits and renamed entries."""
        return hashlib.sha256(self.source_digest + path.name.encode() + payload).digest()
