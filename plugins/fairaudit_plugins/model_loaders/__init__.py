"""The built-in kinds of model. Nothing in a file runs unless the user allows it."""

import importlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fairaudit import InputError, ModelLoader, ModelRequest, hookimpl
from fairaudit.errors import did_you_mean, one_line
from fairaudit_plugins.model_loaders.skops_files import TRUSTED, read_skops

_PICKLES = (".joblib", ".pickle", ".pkl", ".sav")


def _portable(extra: str, kind: str, suffixes: list[str], dump: Callable[[Any], bytes] | None = None) -> ModelLoader:
    """A library's file or, where `dump` can make one from it, its booster."""

    def is_booster(spec: Any) -> bool:
        return (type(spec).__module__.partition(".")[0], type(spec).__name__) == (extra, "Booster")

    def load(request: ModelRequest) -> Any:
        from fairaudit_plugins.model_loaders import portable

        content = dump(request.spec) if dump and not request.path else request.path.read_bytes()
        try:
            return getattr(portable, kind)(content)
        except ImportError as error:
            raise InputError(
                f"reading {request.path.name} needs the {extra} extra ({error}). "
                f"In fairaudit's folder, run: pip install '.[{extra}]'"
            ) from None

    meaning = f"A model of {kind.removesuffix('Model')}. It needs the {extra} extra."
    return ModelLoader(
        name=extra,
        meaning=meaning,
        suffixes=suffixes,
        accepts=is_booster,
        load=load,
        types=[f"{__name__}.portable.{kind}"],
    )


def _is_pickle(spec: Any) -> bool:
    """Also model.pkl.gz, which joblib reads."""
    if not isinstance(spec, str | os.PathLike):
        return False
    return Path(spec).expanduser().is_file() and any(suffix.lower() in _PICKLES for suffix in Path(spec).suffixes)


def _unpickle(request: ModelRequest) -> Any:
    if not request.config.allow_pickle:
        raise InputError(
            f"{request.path.name} is a pickle, and loading it runs any code that it contains. If you trust its "
            "source, add --allow-pickle. To share a model safely, save it with skops.io.dump."
        )
    import joblib

    return joblib.load(request.path)


def _import(request: ModelRequest) -> Any:
    module_name, attributes = request.spec.split(":")
    folder = os.fspath(request.folder.resolve())
    sys.path.insert(0, folder)
    try:
        found = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(
            f"cannot import '{module_name}' ({one_line(error)}). Install it, or run from the folder that has it."
        ) from error
    finally:
        sys.path.remove(folder)
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            public = [name for name in dir(found) if not name.startswith("_")]
            raise InputError(f"'{module_name}' has no attribute '{attribute}'. {did_you_mean(attribute, public)}")
        found = getattr(found, attribute)
    return found


@hookimpl
def fairaudit_model_loaders() -> list[ModelLoader]:
    return [
        ModelLoader(
            name="skops",
            meaning="A scikit-learn model, or a mitigated one.",
            suffixes=[".skops"],
            load=read_skops,
            types=TRUSTED,
        ),
        _portable("onnx", "OnnxModel", [".onnx"]),
        _portable("xgboost", "XGBoostModel", [".json", ".ubj"], lambda booster: bytes(booster.save_raw())),
        _portable("lightgbm", "LightGBMModel", [".txt", ".lgb"], lambda booster: booster.model_to_string().encode()),
        ModelLoader(
            name="pickle",
            meaning="A pickle or joblib file, with --allow-pickle.",
            suffixes=_PICKLES,
            accepts=_is_pickle,
            load=_unpickle,
        ),
        ModelLoader(
            name="module",
            meaning="module:attribute, looked for beside audit.toml or in the current folder first.",
            accepts=lambda spec: isinstance(spec, str) and bool(re.fullmatch(r"[\w.]+:[\w.]+", spec)),
            last_resort=True,
            load=_import,
        ),
        ModelLoader(
            name="object",
            meaning="A fitted estimator, or a function of a data frame.",
            accepts=lambda spec: not isinstance(spec, str | os.PathLike),
            last_resort=True,
            load=lambda request: request.spec,
        ),
    ]
