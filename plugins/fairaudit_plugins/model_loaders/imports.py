"""Models that are code: pickles, and attributes of modules."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairaudit import InputError, ModelRequest
from fairaudit.errors import did_you_mean, one_line

PICKLES = (".joblib", ".pickle", ".pkl", ".sav")


def is_pickle(spec: Any) -> bool:
    """Also model.pkl.gz, which joblib reads."""
    if not isinstance(spec, str | os.PathLike):
        return False
    return Path(spec).expanduser().is_file() and any(suffix.lower() in PICKLES for suffix in Path(spec).suffixes)


def unpickle(request: ModelRequest) -> Any:
    if not request.config.allow_pickle:
        raise InputError(
            f"{request.path.name} is a pickle, and loading it runs any code that it contains. If you trust its "
            "source, add --allow-pickle. To share a model safely, save it with skops.io.dump."
        )
    import joblib

    with finding_own_code(request):
        return joblib.load(request.path)


def import_attribute(request: ModelRequest) -> Any:
    module_name, attributes = request.spec.split(":")
    if attributes.isdecimal():
        raise InputError(f"for a served model, give its whole address: --model http://{request.spec}")
    module_name = module_name.removesuffix(".py")
    try:
        with _importing_from(request.folder):
            found = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(
            f"cannot import '{module_name}' ({one_line(error)}). Install it, or run from the folder that has it."
        ) from error
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = [name for name in dir(found) if not name.startswith("_")]
            raise InputError(f"'{module_name}' has no attribute '{attribute}'. {did_you_mean(attribute, public)}")
        found = getattr(found, attribute)
    return found


@contextmanager
def finding_own_code(request: ModelRequest) -> Iterator[None]:
    """A saved model holds only the names of its functions and classes."""
    try:
        with _importing_from(Path()), _importing_from(request.folder):
            yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{request.path.name} needs the module '{error.name}'. Install it, or run from the folder that has it."
        ) from error
    except AttributeError as error:
        if "'__main__'" not in str(error):
            raise
        raise InputError(
            f"{request.path.name} needs code from the script that saved it ({one_line(error)}). Move that code to a "
            "module in this folder, import it from there, and save the model again."
        ) from error


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.insert(0, entry := os.fspath(folder.resolve()))
    try:
        yield
    finally:
        sys.path.remove(entry)
