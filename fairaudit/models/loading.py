"""From --model to a fitted estimator. Nothing in a file runs unless the user allows it."""

import hashlib
import importlib
import inspect
import os
import pickle
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairaudit.errors import InputError, did_you_mean, one_line
from fairaudit.models import portable
from fairaudit.models.model import Model
from fairaudit.models.reference import REFERENCE_MODELS
from fairaudit.registry import Registry
from fairaudit.tables.opening import sha256

_IMPORT = re.compile(r"[\w.]+:[\w.]+")
_PICKLES = {".pkl", ".pickle", ".joblib", ".sav"}
_EXTRAS = {".onnx": "onnx", ".json": "xgboost", ".ubj": "xgboost", ".txt": "lightgbm", ".lgb": "lightgbm"}


def load_model(path: str | os.PathLike[str], *, allow_pickle: bool = False, trust: Sequence[str] = ()) -> Any:
    """Read a skops, ONNX, XGBoost or LightGBM file as an estimator with scikit-learn's prediction methods.

    A pickle or joblib file runs its code, so it needs `allow_pickle`. `trust` names further types that a
    skops file may contain.
    """
    return _read(Path(path).expanduser(), allow_pickle, trust, Registry())


def resolve_model(spec: Any, allow_pickle: bool, trust: Sequence[str], registry: Registry, folder: Path) -> Model:
    """A file, module:attribute, or an estimator itself. `folder` is searched for the module first."""
    if not isinstance(spec, str | os.PathLike):
        estimator, name, digest = spec, getattr(spec, "__name__", type(spec).__name__), _object_hash(spec)
    elif (path := Path(spec).expanduser()).is_file():
        estimator, name, digest = _read(path, allow_pickle, trust, registry), path.name, sha256(path)
    elif _IMPORT.fullmatch(name := os.fspath(spec)):
        estimator = _import(name, folder)
        digest = _object_hash(estimator)
    else:
        hint = "Check the path." if path.suffix else did_you_mean(name, REFERENCE_MODELS)
        raise InputError(f"the model '{name}' is not a file, a module:attribute or a reference model. {hint}")
    estimator = portable.from_booster(estimator)
    if inspect.isclass(estimator) or not (hasattr(estimator, "predict") or callable(estimator)):
        raise InputError(f"{name} is not a model. Give a fitted estimator, or a function of a data frame.")
    if hasattr(estimator, "fit") and hasattr(estimator, "__sklearn_tags__"):
        _refuse_unfitted(estimator, name)
    return Model(estimator, name, getattr(estimator, "kind", type(estimator).__name__), digest)


def _read(path: Path, allow_pickle: bool, trust: Sequence[str], registry: Registry) -> Any:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"there is no file {path}. Check the path.")
    with _explaining(path):
        if suffix == ".skops":
            from fairaudit.models.skops_files import read_skops

            return read_skops(path, [*trust, *(name for each in registry.mitigators.values() for name in each.types)])
        if suffix in _EXTRAS:
            return portable.READERS[_EXTRAS[suffix]](path.read_bytes())
        if not _PICKLES.intersection(each.lower() for each in path.suffixes):
            known = ", ".join([".skops", *_EXTRAS, *sorted(_PICKLES)])
            raise InputError(f"the kind of model in {path.name} is not clear from its name. It should end in: {known}")
        if not allow_pickle:
            raise InputError(
                f"{path.name} is a pickle, and loading it runs any code that it contains. If you trust its source, "
                "add --allow-pickle. To share a model safely, save it with skops.io.dump."
            )
        import joblib

        return joblib.load(path)


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, ImportError) and (extra := _EXTRAS.get(path.suffix.lower())):
            raise InputError(
                f"reading {path.name} needs the {extra} extra ({error}). "
                f"In fairaudit's folder, run: pip install '.[{extra}]'"
            ) from None
        raise InputError(f"cannot load the model {path.name} ({one_line(error)}). Save it again.") from error


def _import(spec: str, folder: Path) -> Any:
    module_name, attributes = spec.split(":")
    sys.path.insert(0, os.fspath(folder.resolve()))
    try:
        found = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(
            f"cannot import '{module_name}' ({one_line(error)}). Install it, or run from the folder that has it."
        ) from error
    finally:
        sys.path.remove(os.fspath(folder.resolve()))
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = [name for name in dir(found) if not name.startswith("_")]
            raise InputError(f"'{module_name}' has no attribute '{attribute}'. {did_you_mean(attribute, public)}")
        found = getattr(found, attribute)
    return found


def _refuse_unfitted(estimator: Any, name: str) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(estimator)
    except NotFittedError:
        raise InputError(f"{name} is not fitted. Fit it first, or train a reference model: --model boosting") from None


def _object_hash(estimator: Any) -> str | None:
    """Of a function's source, or of an object's state. None where neither can be had."""
    try:
        state = inspect.getsource(estimator).encode() if inspect.isroutine(estimator) else pickle.dumps(estimator)
    except Exception:
        return None
    return hashlib.sha256(state).hexdigest()
