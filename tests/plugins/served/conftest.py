import os
from pathlib import Path

import pytest

from fairaudit import ModelRequest
from fairaudit.config import Config
from fairaudit.readers import as_path, choose
from fairaudit_plugins.served import fairaudit_model_loaders

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(autouse=True)
def _without_the_users_settings(monkeypatch):
    for name in ("FAIRAUDIT_MODEL_TOKEN", "MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def load():
    def load(spec, features=(), allow_pickle=False, trusted=(), progress=lambda *_: None, **options):
        config = Config(features=list(features), allow_pickle=allow_pickle, options={"served": options})
        given = {"spec": spec, "path": as_path(spec), "trusted": trusted, "progress": progress}
        return choose(fairaudit_model_loaders(), spec).load(ModelRequest(folder=Path(), config=config, **given))

    return load
