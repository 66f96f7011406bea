"""What a fitted model has inside it: anything personal, and any code that a saved copy could not find again."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import spelling

#: Where scikit-learn's neighbours, kernel machines and their like keep the rows that they were fitted on, and where
#: its vectorizers keep their words.
_ROWS = [
    "_fit_X",
    "support_vectors_",
    "X_fit_",
    "X_train_",
    "X_",
    "_training_data",
    "component_indices_",
    "vocabulary_",
]


def parts(model: Any) -> Iterator[Any]:
    """Every object that it holds, however deep. An estimator's settings that are words are passed over."""
    seen, waiting = {}, [model]
    while waiting:
        if id(part := waiting.pop()) not in seen:
            seen[id(part)] = part
            yield part
            waiting += _inside(part)


def _inside(part: Any) -> list[Any]:
    if isinstance(part, Mapping):
        return [*part, *part.values()]
    if isinstance(part, list | tuple | set | frozenset):
        return list(part)
    if isinstance(part, pd.DataFrame | pd.Series):
        return [part.index, part.to_numpy()]
    if isinstance(part, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
        return np.ravel(part).tolist() if part.dtype.kind in "OUT" else []
    if isinstance(part, partial):
        return [part.func, part.args, part.keywords]
    if inspect.isroutine(part) or inspect.isclass(part) or inspect.ismodule(part):
        return [part.__self__] if inspect.ismethod(part) else []
    state = _state(part)
    is_estimator = hasattr(type(part), "get_params")
    return [value for name, value in state.items() if not (is_estimator and isinstance(value, str) and name[-1] != "_")]


def _state(part: Any) -> dict[str, Any]:
    """The attributes that are saved with it."""
    if not hasattr(part, "__dict__") or inspect.isclass(part) or inspect.ismodule(part):
        return {}
    with suppress(Exception):
        if isinstance(state := part.__getstate__(), dict):
            return state
    return dict(vars(part))


def texts(model: Any) -> set[str]:
    """The spelling key of each piece of text in it, and of the value in a name such as 'job=clerk'."""
    found = {part for part in parts(model) if isinstance(part, str)}
    return {spelling.key(text) for whole in found for text in (whole, whole.partition("=")[2])}


def holder_of_rows(model: Any, rows: int) -> str | None:
    """The name of a part that keeps training rows, of which there were this many."""
    for part in parts(model):
        state = _state(part)
        shapes = [value.shape for value in state.values() if isinstance(getattr(value, "shape", None), tuple)]
        if any(state.get(name) is not None for name in _ROWS) or any(
            len(own) == 2 and own[0] == rows for own in shapes
        ):
            return type(part).__name__
    return None


def nameless_code(model: Any) -> str | None:
    """A function or class that cannot be imported by its name, as a lambda or a local one cannot."""
    for part in parts(model):
        code = part if inspect.isfunction(part) else type(part) if hasattr(part, "__dict__") else None
        if code is None or code.__module__ == "builtins":
            continue
        module: Any = sys.modules.get(code.__module__)
        if reduce(lambda found, name: getattr(found, name, None), code.__qualname__.split("."), module) is not code:
            return str(code.__name__)
    return None
