"""Whether loading an MLflow folder may run its code. Only what MLflow's source shows to run none is let through."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from fairaudit.errors import listing

FLAVORS = {f"mlflow.{name}": name for name in ("sklearn", "xgboost", "lightgbm", "onnx")}
HARMLESS_KEYS = {"loader_module", "env", "python_version", "data", "model_path", "predict_fn"}
PREDICTORS = ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba")
#: MLflow imports and calls whatever `model_class` names.
XGBOOST_CLASSES = [
    "xgboost.core.Booster",
    *(f"xgboost.sklearn.XGB{name}" for name in ("Classifier", "Regressor", "Ranker", "RFClassifier", "RFRegressor")),
]
#: Other providers take options that name libraries to load.
ONNX_PROVIDERS = ("CPUExecutionProvider", "CUDAExecutionProvider")
#: A library's import could find one of these instead, if the folder or its parent is on Python's path.
MODULES = (".py", ".pyc", ".pyd", ".pyw", ".so")


def why_it_may_run_code(folder: Path, flavors: dict[str, Any], trusted: Collection[str]) -> str | None:
    """The reason, or None if it runs none. `flavors` is that section of its MLmodel file."""
    pyfunc = flavors["python_function"]
    if (name := FLAVORS.get(pyfunc.get("loader_module"))) is None:
        return f"it is loaded by {pyfunc.get('loader_module')}"
    if unknown := [key for key, value in pyfunc.items() if value and key not in HARMLESS_KEYS]:
        return f"its MLmodel sets {listing(unknown)}"
    if pyfunc.get("predict_fn", "predict") not in PREDICTORS:
        return f"it predicts by calling {pyfunc['predict_fn']}"
    if module := next((file for file in folder.rglob("*") if file.suffix.lower() in MODULES), None):
        return f"it holds {module.name}"
    # The flavor's loader reads the MLmodel that is beside `data`, which must be the one that is checked here.
    if "data" in pyfunc and pyfunc["data"] not in [file.name for file in folder.iterdir() if file.is_file()]:
        return "its data is not a file beside its MLmodel"
    return _of_flavor(name, flavors.get(name) or {}, trusted)


def _of_flavor(name: str, flavor: dict[str, Any], trusted: Collection[str]) -> str | None:
    if name == "xgboost":
        model_class = flavor.get("model_class", XGBOOST_CLASSES[0])
        return None if model_class in XGBOOST_CLASSES else f"it calls {model_class}"
    if name == "onnx":
        are_plain = all(provider in ONNX_PROVIDERS for provider in flavor.get("providers") or ())
        return None if are_plain and not flavor.get("onnx_session_options") else "it has settings for ONNX Runtime"
    if name == "lightgbm" and flavor.get("model_class", "lightgbm.basic.Booster") == "lightgbm.basic.Booster":
        return None
    if flavor.get("serialization_format") != "skops":
        return "it holds a pickle"
    # MLflow trusts whichever types the folder itself lists.
    if not isinstance(types := flavor.get("skops_trusted_types") or [], list):
        return "it trusts any type"
    strangers = [f"--trust {kind}" for kind in types if kind not in trusted]
    return f"it holds types that are unknown without {' '.join(strangers)}" if strangers else None
