"""MLflow's models, from a folder or a registry, and models that are served over its scoring protocol."""

import os
from pathlib import Path
from typing import Any

from fairaudit import ModelLoader, ModelRequest, hookimpl
from fairaudit_plugins.served.options import ServedOptions


def _is_mlflow(spec: Any) -> bool:
    if isinstance(spec, str) and spec.startswith(("models:/", "runs:/", "file:/")):
        return True
    return isinstance(spec, str | os.PathLike) and (Path(spec).expanduser() / "MLmodel").is_file()


def _is_address(spec: Any) -> bool:
    return isinstance(spec, str) and spec.lstrip().lower().startswith(("http://", "https://"))


def _load_mlflow(request: ModelRequest) -> Any:
    from fairaudit_plugins.served.mlflow_model import load

    return load(request)


def _load_served(request: ModelRequest) -> Any:
    from fairaudit_plugins.served.served_model import load

    return load(request)


@hookimpl
def fairaudit_model_loaders() -> list[ModelLoader]:
    return [
        ModelLoader(
            name="mlflow",
            meaning="An MLflow model's folder, or its models:/, runs:/ or file: URI. It needs the mlflow extra.",
            accepts=_is_mlflow,
            load=_load_mlflow,
            options=ServedOptions,
        ),
        ModelLoader(
            name="served",
            meaning="The http or https address of a model that speaks MLflow's scoring protocol.",
            accepts=_is_address,
            load=_load_served,
            options=ServedOptions,
        ),
    ]
