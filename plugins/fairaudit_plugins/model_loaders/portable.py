"""The classes that mitigated models from version 0.1 name. Each library is imported only when one is opened."""

from typing import Any

from fairaudit_plugins.model_loaders.adapters import ModelFile


class LightGBMModel(ModelFile):
    def _open(self) -> Any:
        from fairaudit_plugins.model_loaders.lightgbm_models import LightGBMFile

        return LightGBMFile(self.content)


class OnnxModel(ModelFile):
    def _open(self) -> Any:
        from fairaudit_plugins.model_loaders.onnx_models import OnnxFile

        return OnnxFile(self.content)


class XGBoostModel(ModelFile):
    def _open(self) -> Any:
        from fairaudit_plugins.model_loaders.xgboost_models import XGBoostFileByObjective

        return XGBoostFileByObjective(self.content)
