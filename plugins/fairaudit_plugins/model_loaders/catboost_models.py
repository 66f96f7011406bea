"""CatBoost's files and objects."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import catboost
import numpy as np
import pandas as pd

from fairaudit import InputError, ModelRequest
from fairaudit.preprocessing import is_numeric
from fairaudit.stats import Array
from fairaudit_plugins.model_loaders.adapters import Adapter, ModelFile, retyped, with_last_step, written_by

_CLASSES = ("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll", "Focal")
_SEVERAL = ("MultiLogloss", "MultiCrossEntropy", "MultiRMSE", "MultiQuantile", "RMSEWithUncertainty")
_RANKS = ("Pair", "Yeti", "Query", "Stochastic", "LambdaMart", "Group")


def load(request: ModelRequest) -> Any:
    if request.path:
        return CatBoostFile(request.path.read_bytes())
    return with_last_step(request.spec, CatBoostEstimator.of)


class CatBoostEstimator(Adapter):
    """CatBoost keeps only the hashes of its categories, so it cannot list them."""

    @classmethod
    def of(cls, estimator: Any) -> "CatBoostEstimator":
        if _loss(estimator).startswith(_SEVERAL):
            raise InputError(
                "this CatBoost model predicts several values for each row. Wrap it in a function that gives one."
            )
        texts = {*estimator.get_cat_feature_indices(), *estimator.get_text_feature_indices()}
        return cls(estimator, [[] if position in texts else None for position in range(len(estimator.feature_names_))])

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.estimator.is_fitted())

    @property
    def classes_(self) -> Array:
        if not self._has_probabilities:
            raise AttributeError("it gives only scores")
        # A model that learned from probabilities names no classes.
        return super().classes_ if len(self.estimator.classes_) else np.arange(2)

    @property
    def feature_names_in_(self) -> list[str]:
        names = list(self.estimator.feature_names_ or ())
        if names == list(map(str, range(len(names)))):
            raise AttributeError("it was trained on an array")
        return names

    @property
    def predicts_most_probable(self) -> bool:
        return super().predicts_most_probable and self.estimator.get_probability_threshold() == 0.5

    def fit(self, X: Any, y: Any, sample_weight: Array | None = None) -> Self:
        """Quietly, and without the folder of logs. The categorical columns may have been named only to `fit`."""
        self._narrow_to(X)
        given = self.estimator.get_params()
        positions = [position for position, known in enumerate(self.categories) if known is not None]
        named = {} if given.keys() & {"cat_features", "text_features"} else {"cat_features": positions}
        self.estimator.set_params(allow_writing_files=False)
        X = self._typed(X) if isinstance(X, pd.DataFrame) else X
        self.estimator.fit(X, y, sample_weight=sample_weight, verbose=False, **named)
        return self

    def as_file(self) -> tuple[str, bytes]:
        return written_by(self.estimator.save_model, ".cbm")

    def _typed(self, X: pd.DataFrame) -> pd.DataFrame:
        return retyped(X, self.categories, _hashable)


class CatBoostFile(ModelFile):
    kind = "CatBoost"

    def _open(self) -> CatBoostEstimator:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "model")).write_bytes(self.content)
            form = "cbm" if self.content.startswith(b"CBM") else "json"
            loss = _loss(estimator := catboost.CatBoost().load_model(str(path), form))
            if loss.startswith(_CLASSES) or len(estimator.classes_):
                estimator = catboost.CatBoostClassifier().load_model(str(path), form)
            elif loss and not loss.startswith(_RANKS):
                estimator, self.is_regressor = catboost.CatBoostRegressor().load_model(str(path), form), True
        return CatBoostEstimator.of(estimator)


def _loss(estimator: Any) -> str:
    """A model that is a sum of others has none."""
    return str(estimator.get_all_params().get("loss_function", "")) if "params" in estimator.get_metadata() else ""


def _hashable(column: pd.Series, _: list[Any]) -> pd.Series:
    if column.isna().any():
        raise InputError(
            f"column '{column.name}' has empty cells, which CatBoost does not take in a categorical feature. Fill "
            "them as they were filled in training. If that was with empty text, give Parquet or a data frame."
        )
    is_whole = is_numeric(column) and column.dtype.kind == "f" and (column % 1 == 0).all()
    return column.astype(int) if is_whole else column
