"""Reading what users pass to an estimator, without changing it."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean
from fairaudit.stats.estimate import Array


class TakesFrames:
    """Tells scikit-learn that an estimator takes text and missing values and, if it classifies, two classes."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.string = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_class = False
        return tags


def as_frame(estimator: Any, X: Any, *, fitting: bool = False, columns: Sequence[Any] | None = None) -> pd.DataFrame:
    """`X` as a pandas frame. An array's columns are numbered from 0.

    When fitting, this records `n_features_in_` and `feature_names_in_`. Afterwards it picks the fitted
    columns (or just `columns`) by name, so their order and any extra ones do not matter.
    """
    if not fitting:
        check_is_fitted(estimator)
    if isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
        X = frame.to_pandas()
    if not isinstance(X, pd.DataFrame) or not all(isinstance(name, str) for name in X.columns):
        index = getattr(X, "index", None) if isinstance(X, pd.DataFrame) else None
        cells = np.array(X, dtype=object) if isinstance(X, list) else X
        values = validate_data(estimator, cells, reset=fitting, dtype=None, ensure_all_finite="allow-nan")
        names = getattr(estimator, "feature_names_in_", None)
        return pd.DataFrame(values, index=index, columns=names).infer_objects()
    if fitting or not hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
        if not len(X):
            raise InputError("X has no rows.")
        return X if fitting else X.set_axis(range(X.shape[1]), axis=1)
    wanted = list(estimator.feature_names_in_ if columns is None else columns)
    for name in wanted:
        if name not in X.columns:
            raise InputError(f"X has no column '{name}', which the model needs. {did_you_mean(name, X.columns)}")
    return X[wanted]


def aligned(values: Any, X: pd.DataFrame) -> Any:
    """One value for each row of `X`. A pandas object with X's index in another order is put in X's order."""
    if not hasattr(values, "__len__"):
        values = np.asarray(values)
    if len(values) != len(X):
        raise InputError(f"X has {len(X):,} rows, but {len(values):,} values were given for them.")
    if not isinstance(values, pd.Series | pd.DataFrame) or values.index.equals(X.index):
        return values
    if values.index.is_unique and X.index.is_unique and X.index.isin(values.index).all():
        return values.loc[X.index]
    if X.index.equals(pd.RangeIndex(len(X))):
        # X came as an array, or lost its index in a pipeline, so it has none to align on.
        return values
    raise InputError("X and a pandas object given with it have different indexes. Give them the same index.")


def read_target(y: Any, X: pd.DataFrame) -> Array:
    """`y` as an array with one value for each row of `X`."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    return np.asarray(column_or_1d(aligned(y, X), warn=True))


def binary_target(y: Any, X: pd.DataFrame) -> tuple[Array, Array]:
    """The two classes in order, and `y` as 0 and 1."""
    codes, classes = pd.factorize(read_target(y, X), sort=True, use_na_sentinel=False)
    check_classification_targets(classes)
    if len(classes) != 2:
        raise ValueError(f"Only binary classification is supported, and y has {len(classes)} class(es).")
    return classes, codes


def read_weights(sample_weight: Any, X: pd.DataFrame) -> Array:
    """A checked weight for each row of `X`. With None, each is 1."""
    weights = np.ones(len(X)) if sample_weight is None else np.asarray(aligned(sample_weight, X), dtype=float)
    if weights.ndim != 1 or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise InputError("sample_weight must be one finite number for each row, none negative and not all zero.")
    return weights


def is_numeric(column: pd.Series) -> bool:
    """Numbers and booleans are. Text and pandas categories are not."""
    return bool(pd.api.types.is_numeric_dtype(column.dtype))


def as_numbers(column: pd.Series) -> Array:
    """A feature that was numeric in training as floats, with NaN for an empty cell."""
    try:
        return np.ascontiguousarray(column.to_numpy(dtype=float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the feature '{column.name}' was numeric in training, but is not now ({error}). Correct or empty the cell."
        ) from None


def each_distinct(column: pd.Series, function: Callable[[Any], Any], dtype: Any = object) -> Array:
    """`function` of each cell, worked out once for each distinct value. It gets None for an empty cell."""
    codes, distinct = pd.factorize(column)
    results: Array = np.array([*map(function, distinct.tolist()), function(None)], dtype=dtype)[codes]
    return results


def column_for(name: str, columns: Sequence[str], model: str) -> str:
    """The column that a model's feature `name` means. `model` names the model in the message if there is none."""
    if found := spelling.find(name, columns):
        return found
    # ONNX and LightGBM turn spaces, and ONNX other punctuation too, into underscores.
    alike = [column for column in columns if _underscored(column) == _underscored(name)]
    if len(alike) == 1:
        return alike[0]
    raise InputError(f"{model} needs the column '{name}', which the data does not have. {did_you_mean(name, columns)}")


def _underscored(name: str) -> str:
    return re.sub(r"[\W_]+", "_", spelling.key(name)).strip("_")
