"""The SHA-256 of a model that has no file. None is claimed where two different models could share it."""

import hashlib
import inspect
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any


def object_hash(model: Any) -> str | None:
    """Of a function's source, or of an object's state."""
    try:
        if isinstance(model, FunctionType):
            return hashlib.sha256(_source(model).encode()).hexdigest()
        _Pickler(state := BytesIO()).dump(model)
    except Exception:
        return None
    return hashlib.sha256(state.getvalue()).hexdigest()


class _Pickler(pickle.Pickler):
    def reducer_override(self, part: Any) -> Any:
        """A pickle holds only a function's name, which says too little of one that the user wrote."""
        if isinstance(part, FunctionType) and not _is_installed(sys.modules[part.__module__]):
            return str, (_source(part),)
        return NotImplemented


def _source(function: FunctionType) -> str:
    used = [function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__]
    has_state = function.__closure__ or function.__defaults__ or function.__kwdefaults__
    # A lambda's source is its whole line, which it may share with another.
    is_shared = function.__name__ == "<lambda>" and inspect.getsource(function).count("lambda") > 1
    if has_state or is_shared or not all(isinstance(value, ModuleType) and _is_installed(value) for value in used):
        raise ValueError("the function depends on more than its source")
    return inspect.getsource(function)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_installed(module: ModuleType) -> bool:
    if module.__name__.partition(".")[0] in (*sys.stdlib_module_names, "fairaudit", "fairaudit_plugins"):
        return True
    path = Path(getattr(module, "__file__", None) or "")
    return "site-packages" in path.parts or path.is_relative_to(sysconfig.get_path("purelib"))
