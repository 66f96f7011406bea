"""ONNX, XGBoost and LightGBM files behind scikit-learn's prediction methods."""

import json
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from fairaudit import InputError
from fairaudit.preprocessing import column_for, is_numeric
from fairaudit.stats import Array


class PortableModel(ABC):
    """Its whole state is the file's bytes, so that it can be saved inside a mitigated model."""

    kind: str
    is_regressor = False
    has_probabilities = False
    classes_: Array
    feature_names_in_: list[str]
    n_features_in_: int

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._inspect()

    def __getstate__(self) -> dict[str, bytes]:
        return {"content": self.content}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        self.content = state["content"]
        self._inspect()

    @abstractmethod
    def _inspect(self) -> None:
        """Find the model's features and classes."""

    @abstractmethod
    def _run(self, X: Any) -> Array:
        """A column of probabilities for each class, that of the second class alone, or else the predictions."""

    def _classify(self, count: int) -> None:
        self.classes_, self.has_probabilities = np.arange(count), True

    def _ordered(self, X: Any) -> Any:
        """By the model's own names: these libraries take columns by position."""
        if not isinstance(X, pd.DataFrame) or not hasattr(self, "feature_names_in_"):
            return X
        columns = [column_for(name, list(X.columns), f"the {self.kind} model") for name in self.feature_names_in_]
        return X[columns].set_axis(self.feature_names_in_, axis=1)

    @available_if(lambda self: self.has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        values = self._run(self._ordered(X))
        return values if values.ndim == 2 else np.column_stack([1 - values, values])

    def predict(self, X: Any) -> Array:
        if self.has_probabilities:
            return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])
        return self._run(self._ordered(X))


class XGBoostModel(PortableModel):
    kind = "XGBoost"

    def _inspect(self) -> None:
        import xgboost

        self._booster = xgboost.Booster(model_file=bytearray(self.content))
        learner = json.loads(self._booster.save_config())["learner"]
        self._objective = learner["objective"]["name"]
        self.n_features_in_ = self._booster.num_features()
        if self._booster.feature_names:
            self.feature_names_in_ = list(self._booster.feature_names)
        if self._objective.startswith(("binary:", "multi:")):
            self._classify(max(int(learner["learner_model_param"]["num_class"]), 2))
            self.has_probabilities = self._objective != "binary:hinge"
        self.is_regressor = self._objective.startswith(("reg:", "count:")) and self._objective != "reg:logistic"
        self._types = list(self._booster.feature_types or [])
        if "c" in self._types and self._booster.get_categories(export_to_arrow=True).empty():
            raise InputError(
                "this XGBoost model has categorical features but does not record their categories, so its codes "
                "cannot be matched to the data. Train it with XGBoost 3.1 or later, or audit its recorded scores."
            )

    def _run(self, X: Any) -> Array:
        import xgboost
        from scipy.special import expit, softmax

        if isinstance(X, pd.DataFrame):
            X = X.astype({name: "category" for name, kind in zip(X.columns, self._types, strict=False) if kind == "c"})
        # After early stopping, XGBoost's scikit-learn classes use the best round and a bare booster uses all.
        best = self._booster.attr("best_iteration") if self._booster.attr("scikit_learn") else None
        link = {"multi:softmax": lambda margins: softmax(margins, axis=1), "binary:logitraw": expit}.get(
            self._objective
        )
        values = self._booster.predict(
            xgboost.DMatrix(X, enable_categorical=True),
            output_margin=link is not None,
            iteration_range=(0, int(best) + 1 if best else 0),
        )
        return np.asarray(link(values) if link else values)


class LightGBMModel(PortableModel):
    kind = "LightGBM"

    def _inspect(self) -> None:
        import lightgbm

        if not self.content.startswith(b"tree"):
            raise ValueError("it is not a LightGBM text model")
        self._booster = lightgbm.Booster(model_str=self.content.decode().replace("\r\n", "\n"))
        names = self._booster.feature_name()
        self.n_features_in_ = len(names)
        if names != [f"Column_{index}" for index in range(len(names))]:
            self.feature_names_in_ = names
        objective = str(self._booster.params.get("objective"))
        if objective.startswith(("binary", "multiclass")):
            self._classify(max(self._booster.num_model_per_iteration(), 2))
        else:
            self.is_regressor = not objective.startswith(("cross_entropy", "lambdarank", "rank", "custom"))

    def _run(self, X: Any) -> Array:
        if isinstance(X, pd.DataFrame) and self._booster.pandas_categorical:
            # LightGBM matches these columns to the categories that it stored, and fails if their number differs.
            declared = self._booster.params.get("categorical_feature") or []
            names = [name for index, name in enumerate(X.columns) if index in declared or not is_numeric(X[name])]
            X = X.astype(dict.fromkeys(names, "category"))
        return np.asarray(self._booster.predict(X))


class OnnxModel(PortableModel):
    kind = "ONNX"

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        return onnxruntime.InferenceSession(self.content, providers=["CPUExecutionProvider"])

    def _inspect(self) -> None:
        import onnx

        inputs = self._session.get_inputs()
        if len(inputs) == 1 and inputs[0].shape[-1] != 1 and len(inputs[0].shape) > 1:
            self.n_features_in_ = inputs[0].shape[-1]
        else:
            self.feature_names_in_ = [tensor.name for tensor in inputs]
        nodes = onnx.load_from_string(self.content).graph.node
        settings = [setting for node in nodes for setting in node.attribute if setting.name.startswith("classlabels_")]
        labels = [[text.decode() for text in setting.strings] or list(setting.ints) for setting in settings]
        if classes := next(filter(None, reversed(labels)), None):
            self.classes_ = np.array(classes)
            margins = any(map(_gives_margins, nodes))
            self.has_probabilities = len(self._session.get_outputs()) > 1 and not margins
        self.is_regressor = not classes and any(node.op_type.endswith("Regressor") for node in nodes)

    def _outputs(self, X: Any) -> list[Any]:
        types = {"float": np.float32, "double": np.float64, "string": object, "bool": bool}
        feed = {}
        for tensor in self._session.get_inputs():
            element = tensor.type.removeprefix("tensor(").removesuffix(")")
            if hasattr(self, "feature_names_in_"):
                values = X[tensor.name].fillna("").astype(str) if element == "string" else X[tensor.name]
                values = values.to_numpy().reshape((-1, 1) if len(tensor.shape) > 1 else -1)
            else:
                values = np.asarray(X)
            feed[tensor.name] = values.astype(types.get(element, element))
            if element.startswith("int") and not np.array_equal(feed[tensor.name], values):
                raise ValueError(f"'{tensor.name}' must hold whole numbers")
        return list(self._session.run(None, feed))

    def _run(self, X: Any) -> Array:
        probabilities = self._outputs(X)[1]
        if isinstance(probabilities, list):
            return np.array([[row[name] for name in self.classes_.tolist()] for row in probabilities])
        return np.asarray(probabilities)

    def predict(self, X: Any) -> Array:
        return np.asarray(self._outputs(self._ordered(X))[0])


def _gives_margins(node: Any) -> bool:
    """An SVM or ridge classifier without calibration gives margins under the name of probabilities."""
    if node.op_type == "SVMClassifier":
        return all(setting.name != "prob_a" for setting in node.attribute)
    return node.op_type == "LinearClassifier" and all(setting.s in (b"", b"NONE") for setting in node.attribute)
