"""What the libraries share: a trained object that is given the types it learned, and a file that holds one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from fairaudit.preprocessing import RARE, as_learned, column_for
from fairaudit.stats import Array

#: For each feature: None for a number, or else the categories that the model learned, as far as it lists them.
Categories = list[list[Any] | None]


class Adapter(BaseEstimator, ABC):
    """A library's own estimator, which does all the predicting. A clone is trained on the same types."""

    #: In a clone, the feature that each of the `categories` belongs to, so that it can be trained on fewer.
    names: Sequence[str] = ()

    def __init__(self, estimator: Any, categories: Categories) -> None:
        self.estimator = estimator
        self.categories = categories

    @abstractmethod
    def _typed(self, X: pd.DataFrame) -> pd.DataFrame:
        """The model's columns, which are in its order, with the types that the library needs."""

    @abstractmethod
    def as_file(self) -> tuple[str, bytes]:
        """The library's own file, and its ending."""

    @property
    def unwrapped(self) -> Any:
        return self.estimator

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(clone(self.estimator), self.categories)
        twin.names = getattr(self, "feature_names_in_", ()) if self.__sklearn_is_fitted__() else self.names
        return twin

    def _narrow_to(self, X: Any) -> None:
        if np.shape(X)[1] != len(self.categories):
            known = dict(zip(self.names, self.categories, strict=False))
            self.categories = [known.get(str(name)) for name in getattr(X, "columns", range(np.shape(X)[1]))]

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self.estimator.__sklearn_is_fitted__())

    @property
    def kind(self) -> str:
        return type(self.estimator).__name__

    @property
    def input_categories_(self) -> Categories:
        return self.categories

    @property
    def classes_(self) -> Array:
        return np.asarray(self.estimator.classes_)

    @property
    def feature_names_in_(self) -> list[str]:
        return list(self.estimator.feature_names_in_)

    @property
    def n_features_in_(self) -> int:
        return len(self.categories)

    @property
    def _has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def predicts_most_probable(self) -> bool:
        """Not if a user's subclass decides in its own way."""
        home = type(self.estimator).predict.__module__.partition(".")[0]
        return self._has_probabilities and home in ("catboost", "lightgbm", "xgboost", "fairaudit_plugins")

    def fit(self, X: Any, y: Any, sample_weight: Array | None = None) -> Self:
        self._narrow_to(X)
        if isinstance(X, pd.DataFrame):
            self.categories = list(map(_without_rare, self.categories, (column for _, column in X.items())))
            X = self._typed(X)
        self.estimator.fit(X, y, sample_weight=sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(self.estimator.predict(self._inputs(X)))

    @available_if(lambda self: self._has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return np.asarray(self.estimator.predict_proba(self._inputs(X)))

    def _inputs(self, X: Any) -> Any:
        return self._typed(in_order(X, self)) if isinstance(X, pd.DataFrame) else X


class ModelFile(ABC):
    """Its whole state is the file's bytes, so that it can be saved inside a mitigated model."""

    kind: str
    is_regressor = False
    #: Why the file leaves the decision open, and what to give.
    unclear_decision: str | None = None
    _FORWARDED = (
        *("predict", "predict_proba", "decision_function", "predicts_most_probable"),
        *("classes_", "feature_names_in_", "n_features_in_", "input_categories_", "unplaced_categories_"),
    )

    def __init__(self, content: bytes) -> None:
        self.__setstate__({"content": content})

    def __getstate__(self) -> dict[str, bytes]:
        return {"content": self.content}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        self.content = state["content"]
        self._model = self._open()

    def __getattr__(self, name: str) -> Any:
        if name not in self._FORWARDED:
            raise AttributeError(name)
        return getattr(self._model, name)

    @abstractmethod
    def _open(self) -> Any:
        """The content as an object with scikit-learn's prediction methods."""


def _without_rare(known: list[Any] | None, column: pd.Series) -> list[Any] | None:
    """Where the audit has pooled a column's rare values, a new model must not list them either."""
    if not known or not (column == RARE).any():
        return known
    present = set(as_learned(column, known).dropna())
    return [RARE, *(value for value in known if value in present or pd.isna(value))]


def written_by(save: Callable[[str], Any], ending: str) -> tuple[str, bytes]:
    with TemporaryDirectory() as folder:
        save(str(path := Path(folder, f"model{ending}")))
        return ending, path.read_bytes()


def in_order(X: pd.DataFrame, model: Any) -> pd.DataFrame:
    """By the model's own names, if it has any: these libraries take columns by position."""
    if (names := getattr(model, "feature_names_in_", None)) is None:
        return X
    columns = list(map(str, X.columns))
    positions = [columns.index(column_for(name, columns, "the model")) for name in names]
    return X.iloc[:, positions].set_axis(names, axis=1)


def retyped(X: pd.DataFrame, categories: Categories, convert: Callable[[pd.Series, list[Any]], Any]) -> pd.DataFrame:
    """With each categorical column converted. True and False beside blanks, which are objects, become numbers."""
    X = X.copy(deep=False)
    for name, known in zip(X.columns, categories, strict=True):
        if known is not None:
            X[name] = convert(X[name], known)
        elif X[name].dtype == object and pd.api.types.infer_dtype(X[name]) in ("boolean", "empty"):
            X[name] = X[name].astype(float)
    return X


def category_codes(column: pd.Series, known: Sequence[Any]) -> Array:
    """Each cell's position among the `known` categories, or -1."""
    codes, distinct = pd.factorize(column)
    positions = {value: position for position, value in enumerate(known)}
    cells = as_learned(pd.Series(distinct.tolist(), name=column.name, dtype=object), known)
    return np.asarray(np.take([*(positions.get(cell, -1) for cell in cells), -1], codes))


def with_last_step(model: Any, adapt: Callable[[Any], Any]) -> Any:
    """A pipeline or a parameter search with its final estimator adapted. The user's own object is not changed."""
    if hasattr(model, "named_steps"):
        *first, (name, last) = model.steps
        model = copy(model)
        model.steps = [*first, (name, with_last_step(last, adapt))]
    elif hasattr(model, "best_estimator_"):
        model = copy(model)
        model.best_estimator_ = with_last_step(model.best_estimator_, adapt)
    else:
        return adapt(model)
    return model
