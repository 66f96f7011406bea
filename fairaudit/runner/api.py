"""The functions that Python programs call. api.pyi gives editors their keywords."""

import os
from collections.abc import Iterable, Sequence
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from fairaudit.config import Config, load_config
from fairaudit.errors import InputError
from fairaudit.models.loading import load
from fairaudit.readers import as_path
from fairaudit.registry import Registry
from fairaudit.result import AuditResult
from fairaudit.runner.steps import run


def audit(data: Any, *, plugins: Iterable[object] = (), **given: Any) -> AuditResult:
    """Audit a system, and write nothing.

    `data` is a path, a dataset's name, a data frame, or the path of an audit.toml. `model` may also be a fitted
    estimator or a function of a data frame. `plugins` adds modules or objects that implement the hooks, for this
    audit alone. The other keywords are the options of `fairaudit run`, and None leaves each at its default:
    """
    if (path := as_path(data)) and path.suffix == ".toml":
        return run(load_config(path, given), plugins, path.parent)
    return run(load_config(None, given | {"data": data}), plugins)


_OPTIONS = {name: field.description for name, field in Config.model_fields.items() if name != "data"}
_KEYWORDS = [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in _OPTIONS]
audit.__signature__ = signature(audit).replace(parameters=[*signature(audit).parameters.values()][:2] + _KEYWORDS)
audit.__doc__ = "".join([audit.__doc__ or "", *(f"\n    {name}: {meaning}" for name, meaning in _OPTIONS.items())])


def load_model(path: str | os.PathLike[str], *, allow_pickle: bool = False, trust: Sequence[str] = ()) -> Any:
    """Read any model file that `--model` takes, as an estimator with scikit-learn's prediction methods.

    A pickle or joblib file runs its code, so it needs `allow_pickle`. `trust` names further types that a
    skops file may contain.
    """
    if not Path(path).expanduser().exists():
        raise InputError(f"there is no file {path}. Check the path.")
    registry, config = Registry(), Config(allow_pickle=allow_pickle, trust=list(trust))
    return load(Path(path), registry.model_loaders.values(), config, Path(), registry.saved_types).estimator
