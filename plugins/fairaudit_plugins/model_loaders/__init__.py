"""The built-in kinds of model. Nothing in a file runs unless the user allows it."""

import importlib
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from fairaudit import InputError, ModelLoader, ModelRequest, hookimpl
from fairaudit_plugins.model_loaders.imports import PICKLES, import_attribute, is_pickle, unpickle
from fairaudit_plugins.model_loaders.skops_files import TRUSTED, read_skops

#: CatBoost writes its keys in order, and the first is one of these.
_CATBOOST_JSON = re.compile(rb'\s*{\s*"(ctr_data|features_info|model_info|oblivious_trees)"')
#: What a retrained file holds. These restore themselves through the reader of LightGBM's own text files.
_LIGHTGBM = [
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
]


def _load(library: str, request: ModelRequest) -> Any:
    """Each library has a module here and an extra, both named after it."""
    try:
        module = importlib.import_module(f"{__name__}.{library}_models")
    except ImportError as error:
        raise InputError(
            f"reading {request.path.name if request.path else 'this model'} needs the {library} extra ({error}). "
            f"In fairaudit's folder, run: pip install '.[{library}]'"
        ) from None
    return module.load(request)


def _is_trained_by(library: str, model: Any) -> bool:
    """Whether it is the library's booster or fitted estimator, or a pipeline or parameter search that ends in one."""
    if hasattr(model, "named_steps"):
        return _is_trained_by(library, model.steps[-1][1])
    if hasattr(model, "best_estimator_"):
        return _is_trained_by(library, model.best_estimator_)
    bases = {kind.__name__ for kind in type(model).__mro__ if kind.__module__.partition(".")[0] == library}
    if bases & {"XGBModel", "LGBMModel"}:
        return bool(model.__sklearn_is_fitted__())
    return "Booster" in bases or ("CatBoost" in bases and model.is_fitted())


def _is_catboost_json(spec: Any) -> bool:
    if not isinstance(spec, str | os.PathLike) or not (path := Path(spec).expanduser()).is_file():
        return False
    with path.open("rb") as file:
        return bool(_CATBOOST_JSON.match(file.read(200)))


def _own(*classes: str) -> list[str]:
    return [f"{__name__}.{name}" for name in classes]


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
        ModelLoader(
            name="onnx",
            meaning="A model of ONNX. It needs the onnx extra.",
            suffixes=[".onnx"],
            load=partial(_load, "onnx"),
            types=_own("onnx_models.OnnxFile", "portable.OnnxModel"),
        ),
        ModelLoader(
            name="xgboost",
            meaning="A model of XGBoost. It needs the xgboost extra.",
            suffixes=[".json", ".ubj"],
            accepts=partial(_is_trained_by, "xgboost"),
            load=lambda request: _load("catboost" if _is_catboost_json(request.spec) else "xgboost", request),
            types=_own("xgboost_models.XGBoostFile", "xgboost_models.XGBoostEstimator", "portable.XGBoostModel"),
        ),
        ModelLoader(
            name="lightgbm",
            meaning="A model of LightGBM. It needs the lightgbm extra.",
            suffixes=[".txt", ".lgb"],
            accepts=partial(_is_trained_by, "lightgbm"),
            load=partial(_load, "lightgbm"),
            types=_own("lightgbm_models.LightGBMFile", "lightgbm_models.LightGBMEstimator", "portable.LightGBMModel")
            + _LIGHTGBM,
        ),
        ModelLoader(
            name="catboost",
            meaning="A model of CatBoost, also as JSON. It needs the catboost extra.",
            suffixes=[".cbm"],
            accepts=lambda spec: _is_trained_by("catboost", spec) or _is_catboost_json(spec),
            load=partial(_load, "catboost"),
            types=_own("catboost_models.CatBoostFile", "catboost_models.CatBoostEstimator"),
        ),
        ModelLoader(
            name="statsmodels",
            meaning="The results of a statsmodels regression. It needs the statsmodels extra.",
            accepts=lambda spec: type(spec).__module__.startswith("statsmodels."),
            load=partial(_load, "statsmodels"),
        ),
        ModelLoader(
            name="pickle",
            meaning="A pickle or joblib file, with --allow-pickle.",
            suffixes=PICKLES,
            accepts=is_pickle,
            load=unpickle,
        ),
        ModelLoader(
            name="module",
            meaning="module:attribute, looked for beside audit.toml or in the current folder first.",
            accepts=lambda spec: isinstance(spec, str) and bool(re.fullmatch(r"[\w.]+:[\w.]+", spec)),
            last_resort=True,
            load=import_attribute,
        ),
        ModelLoader(
            name="object",
            meaning="A fitted estimator, or a function of a data frame.",
            accepts=lambda spec: not isinstance(spec, str | os.PathLike),
            last_resort=True,
            load=lambda request: request.spec,
        ),
    ]
