"""LightGBM's files, boosters and scikit-learn estimators."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from fairaudit import InputError, ModelRequest
from fairaudit.preprocessing import is_numeric
from fairaudit.stats import Array
from fairaudit_plugins.model_loaders.adapters import (
    Adapter,
    Categories,
    ModelFile,
    category_codes,
    retyped,
    with_last_step,
)

#: The settings that a file records, and scikit-learn's names for them.
_SETTINGS = {
    "boosting": "boosting_type",
    "min_data_in_leaf": "min_child_samples",
    "min_sum_hessian_in_leaf": "min_child_weight",
    "min_gain_to_split": "min_split_gain",
    "feature_fraction": "colsample_bytree",
    "bagging_fraction": "subsample",
    "bagging_freq": "subsample_freq",
    "lambda_l1": "reg_alpha",
    "lambda_l2": "reg_lambda",
} | {
    name: name
    for name in (
        "num_leaves",
        "max_depth",
        "learning_rate",
        "max_bin",
        "monotone_constraints",
        "is_unbalance",
        "scale_pos_weight",
    )
}


def load(request: ModelRequest) -> Any:
    if request.path:
        return LightGBMFile(request.path.read_bytes())
    if isinstance(request.spec, lightgbm.Booster):
        return LightGBMFile(request.spec.model_to_string().encode())
    return with_last_step(request.spec, LightGBMEstimator.of)


class LightGBMEstimator(Adapter):
    """LightGBM keeps the categories of pandas' columns in order, but not which columns they were."""

    @classmethod
    def of(cls, estimator: Any) -> "LightGBMEstimator":
        booster = estimator.booster_
        lists, ranges = booster.pandas_categorical or [], _ranges(booster)
        declared = re.search(r"^\[categorical_feature: ([\d,]+)\]", booster.model_to_string(1), re.MULTILINE)
        marked = {int(position) for position in declared[1].split(",")} if declared else set()
        marked |= {position for position, text in enumerate(ranges) if text != "none" and not text.startswith("[")}

        def fits(position: int, known: list[Any]) -> bool:
            return (position in marked or len(marked) != len(lists)) and _could_be_codes(ranges[position], known)

        return cls(estimator, _placed(lists, len(ranges), fits) or [None] * len(ranges))

    @property
    def classes_(self) -> Array:
        if not self._has_probabilities:
            raise AttributeError("it gives only scores")
        return super().classes_

    @property
    def feature_names_in_(self) -> list[str]:
        names = list(self.estimator.booster_.feature_name())
        if names == [f"Column_{position}" for position in range(len(names))]:
            raise AttributeError("it was trained on an array")
        return names

    @property
    def _has_probabilities(self) -> bool:
        """With an objective of the user's own, even a classifier's predict gives raw scores."""
        return super()._has_probabilities and not callable(getattr(self.estimator, "objective", None))

    @property
    def unplaced_categories_(self) -> list[list[Any]]:
        """Where it is not clear which columns they belong to, they still show how text was written."""
        is_placed = any(self.categories) or not self.__sklearn_is_fitted__()
        return [] if is_placed else list(self.estimator.booster_.pandas_categorical or ())

    def as_file(self) -> tuple[str, bytes]:
        return ".txt", self.estimator.booster_.model_to_string().encode()

    def _typed(self, X: pd.DataFrame) -> pd.DataFrame:
        categories = self.categories
        if not any(categories) and self.__sklearn_is_fitted__() and self.estimator.booster_.pandas_categorical:
            categories = self._found_in(X)
        return retyped(X, categories, _categorical)

    def _found_in(self, X: pd.DataFrame) -> Categories:
        """Ordered categories are not marked in the model, so the rows' own values must show the columns."""
        lists, ranges = self.estimator.booster_.pandas_categorical, _ranges(self.estimator.booster_)
        is_category = [isinstance(dtype, pd.CategoricalDtype) for dtype in X.dtypes]

        def fits(position: int, known: list[Any]) -> bool:
            if sum(is_category) == len(lists):
                return is_category[position]
            if not _could_be_codes(ranges[position], known):
                return False
            is_known = category_codes(column := X.iloc[:, position].dropna(), known) >= 0
            return bool(is_known.all() or (is_known.any() and not is_numeric(column)))

        if not (categories := _placed(lists, len(ranges), fits)):
            raise InputError(
                "this LightGBM model does not record which of its columns were pandas categories, and the data does "
                "not settle it. Give a data frame in which those columns have the type 'category'."
            )
        return categories


class LightGBMFile(ModelFile):
    kind = "LightGBM"

    def _open(self) -> LightGBMEstimator:
        content = self.content.replace(b"\r\n", b"\n")
        _refuse_damaged(content)
        booster = lightgbm.Booster(model_str=content.decode())
        objective = found[1].decode() if (found := re.search(rb"^objective=(\w+)", content, re.MULTILINE)) else "custom"
        classifies = objective.startswith(("binary", "multiclass"))
        self.is_regressor = not classifies and not objective.startswith(("cross", "lambdarank", "rank", "custom"))
        if objective.startswith("cross_entropy"):
            self.unclear_decision = (
                "LGBMClassifier would give 1 above 0.5, and LGBMRegressor the score. Give --threshold 0.5, or "
                "--task regression."
            )
        return LightGBMEstimator.of(_Classifier(booster) if classifies else _Scorer(booster))

    def unfitted(self) -> LightGBMEstimator | None:
        """An estimator with the settings that the file records. None for an objective that it could not repeat."""
        booster = self._model.estimator.booster_
        kinds = {"binary": lightgbm.LGBMClassifier, "regression": lightgbm.LGBMRegressor}
        if (kind := kinds.get(booster.params.get("objective"))) is None:
            return None
        settings = {own: value for name, own in _SETTINGS.items() if (value := booster.params.get(name)) is not None}
        # The others are plain numbers that were declared to be categories.
        lists, declared = self._model.categories, booster.params.get("categorical_feature") or ()
        if any(lists[position] is None for position in declared):
            return None
        twin = LightGBMEstimator(kind(n_estimators=booster.current_iteration(), verbose=-1, **settings), lists)
        twin.names = getattr(self, "feature_names_in_", ())
        return twin


class _Scorer:
    """LightGBM's scikit-learn classes cannot load a file."""

    def __init__(self, booster: Any) -> None:
        self.booster_ = booster

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, X: Any) -> Array:
        return np.asarray(self.booster_.predict(X))


class _Classifier(_Scorer):
    @property
    def classes_(self) -> Array:
        return np.arange(max(self.booster_.num_model_per_iteration(), 2))

    def predict_proba(self, X: Any) -> Array:
        values = super().predict(X)
        return values if values.ndim == 2 else np.column_stack([1 - values, values])

    def predict(self, X: Any) -> Array:
        return np.asarray(self.predict_proba(X).argmax(axis=1))


def _categorical(column: pd.Series, known: list[Any]) -> Any:
    return pd.Categorical.from_codes(category_codes(column, known), known)


def _ranges(booster: Any) -> list[str]:
    """What each feature held in training: '[low:high]', category codes such as '-1:0:2', or 'none' for one value."""
    return str(booster.model_to_string(1)).partition("\nfeature_infos=")[2].partition("\n")[0].split()


def _could_be_codes(trained_on: str, known: Sequence[Any]) -> bool:
    ends = [] if trained_on == "none" else map(float, trained_on.strip("[]").split(":"))
    return all(end.is_integer() and -1 <= end < len(known) for end in ends)


def _placed(lists: list[list[Any]], width: int, fits: Callable[[int, list[Any]], bool]) -> Categories | None:
    """The one way to give the lists, in order, to columns that fit them. None if there are more ways, or none."""

    def earliest(step: int) -> list[int | None]:
        free = iter(range(width)[::step])
        return [next((position for position in free if fits(position, known)), None) for known in lists[::step]][::step]

    if None in (positions := earliest(1)) or positions != earliest(-1):
        return None
    # Categories that LightGBM took from pandas may be NumPy's numbers.
    placed = {position: pd.Index(known).tolist() for position, known in zip(positions, lists, strict=True)}
    return [placed.get(position) for position in range(width)]


def _refuse_damaged(content: bytes) -> None:
    """LightGBM trusts the trees' stated sizes and crashes if they are wrong, and it does not miss a lost last line."""
    if not content.startswith(b"tree"):
        raise ValueError("it is not a LightGBM text model")
    is_whole = b"\nend of trees" in content
    if sizes := re.search(rb"^tree_sizes=([\d ]+)\n+", content, re.MULTILINE):
        *starts, end = accumulate(map(int, sizes[1].split()), initial=sizes.end())
        is_whole = all(content.startswith(b"Tree=", at) for at in starts) and content.startswith(b"end of trees", end)
    key, _, value = content.rstrip().rpartition(b"\n")[2].partition(b":")
    if not is_whole or key not in (b"pandas_categorical", b"end of parameters", b"end of parser"):
        raise ValueError("it is cut short or damaged")
    if key == b"pandas_categorical":
        json.loads(value)
