"""Mixed columns to a matrix of numbers."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.preprocessing.inputs import TakesFrames, aligned, as_frame, as_numbers, is_numeric
from fairaudit.preprocessing.rare import LEAST_PEOPLE, RARE
from fairaudit.stats.estimate import Array

MAX_CATEGORIES = 100
#: In the ordered style a rarer category is treated as unseen, since its mean label would mostly be its own.
LEAST_ROWS = 10


class Encoder(TakesFrames, TransformerMixin, BaseEstimator):
    """Encode numbers, text and missing values as a matrix of numbers.

    Parameters:
        style: With "one-hot", for linear models, numbers are standardised, a missing one is the mean, and each of a
            column's 100 commonest categories gets an indicator. With "ordered", for trees, numbers stay as they are, a
            category is its rank by mean label, and a missing number or a rare or unseen category is NaN. Missing text
            is a category. Neither style keeps a category of fewer than 5 rows.

    Attributes:
        categories_: For each column, its categories in order, or None if it is numeric.

    Example:
        >>> from fairaudit.preprocessing import Encoder
        >>> encoder = Encoder().fit([[20, "clerk"], [40, "nurse"]] * 5)
        >>> encoder.transform([[40, "clerk"]]).tolist()
        [[1.0, 1.0, 0.0]]
    """

    def __init__(self, style: Literal["one-hot", "ordered"] = "one-hot") -> None:
        self.style = style

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = as_frame(self, X, fitting=True)
        target = None if y is None else pd.factorize(np.ravel(aligned(y, frame)), sort=True)[0]
        self.columns_ = [str(name) for name in frame.columns]
        self.categories_: list[list[str] | None] = []
        self.means_, self.scales_ = np.zeros(frame.shape[1]), np.ones(frame.shape[1])
        for position, (_, column) in enumerate(frame.items()):
            self.categories_.append(None if is_numeric(column) else self._categories(column, target))
            if is_numeric(column) and not np.isnan(values := _numbers(column)).all():
                self.means_[position], self.scales_[position] = np.nanmean(values), np.nanstd(values) or 1.0
        return self

    def _categories(self, column: pd.Series, target: Array | None) -> list[str]:
        codes, keys = _keys(column)
        counts = np.bincount(codes, minlength=len(keys))
        common = [code for code in np.argsort(-counts, kind="stable") if counts[code] >= LEAST_PEOPLE]
        common = common[:MAX_CATEGORIES]
        if self.style == "one-hot":
            return sorted(keys[common].tolist())
        means = -counts if target is None else np.bincount(codes, target, len(keys)) / np.maximum(counts, 1)
        return [keys[code] for code in sorted(common, key=means.__getitem__) if counts[code] >= LEAST_ROWS]

    def transform(self, X: Any) -> Array:
        frame = as_frame(self, X)
        matrix = np.zeros((len(frame), len(self.get_feature_names_out())), order="F")
        start = 0
        for position, categories in enumerate(self.categories_):
            column = frame.iloc[:, position]
            if categories is None:
                values = _numbers(column)
                scaled = np.nan_to_num((values - self.means_[position]) / self.scales_[position])
                matrix[:, start] = scaled if self.style == "one-hot" else values
                start += 1
                continue
            codes, keys = _keys(column)
            ranks = pd.Index(categories, dtype=object).get_indexer(keys)
            ranks = np.where((ranks < 0) & (keys != "") & (RARE in categories), [*categories, RARE].index(RARE), ranks)[
                codes
            ]
            if self.style == "one-hot":
                matrix[np.flatnonzero(ranks >= 0), start + ranks[ranks >= 0]] = 1
                start += len(categories)
            else:
                matrix[:, start] = np.where(ranks >= 0, ranks, np.nan if categories else 0)
                start += 1
        return matrix

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = []
        for column, categories in zip(self.columns_, self.categories_, strict=True):
            spread = categories is not None and self.style == "one-hot"
            names += [f"{column}={category}" for category in categories or ()] if spread else [column]
        return np.array(names, dtype=object)


def _keys(column: pd.Series) -> tuple[Array, Array]:
    """Each cell's position among the column's sorted spelling keys, and those keys. An empty cell's is ''."""
    codes, distinct = pd.factorize(column)
    keys, position = np.unique(np.array([*map(spelling.key, distinct.tolist()), ""], dtype=object), return_inverse=True)
    return position[codes], keys


def _numbers(column: pd.Series) -> Array:
    values = as_numbers(column)
    if np.isinf(values).any():
        raise InputError(f"the feature '{column.name}' has infinite values. Correct them, or leave them empty.")
    return values
