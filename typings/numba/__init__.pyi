# Minimal Numba stubs, so that mypy keeps the signatures of decorated functions.
from collections.abc import Callable
from typing import Any, TypeVar, overload

__version__: str
types: Any

_F = TypeVar("_F", bound=Callable[..., Any])

@overload
def njit(function: _F, **options: Any) -> _F: ...
@overload
def njit(**options: Any) -> Callable[[_F], _F]: ...
def __getattr__(name: str) -> Any: ...
