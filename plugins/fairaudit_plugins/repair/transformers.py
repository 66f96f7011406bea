"""Transformers that are fitted once, and can then repair a single row."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from fairaudit.preprocessing import (
    TakesFrames,
    as_frame,
    as_numbers,
    check_groups,
    group_codes,
    group_names,
    is_numeric,
    sensitive_columns,
)
from fairaudit.stats import Array

QUANTILES = np.linspace(0, 1, 501)


def is_repairable(column: pd.Series) -> bool:
    return is_numeric(column) and not pd.api.types.is_bool_dtype(column.dtype)


class _Repair(TakesFrames, TransformerMixin, BaseEstimator, ABC):
    """What the repairs share. A subclass says what to learn from the groups, and where a value moves to."""

    def __init__(self, sensitives: Sequence[str | int] = (0,), strength: float = 1.0, drop: Sequence[str] = ()) -> None:
        self.sensitives = sensitives
        self.strength = strength
        self.drop = drop

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        if not 0 <= self.strength <= 1:
            raise ValueError(f"strength must be between 0 and 1, not {self.strength}.")
        frame = as_frame(self, X, fitting=True)
        self.sensitives_ = sensitive_columns(self.sensitives, frame)
        names = group_names(frame[self.sensitives_])
        check_groups(names)
        self.groups_ = sorted(set(names) - {""})
        codes = group_codes(names, self.groups_)
        self.kept_ = [name for name in frame.columns if name not in (*self.sensitives_, *self.drop)]
        self.repaired_ = [name for name in self.kept_ if is_repairable(frame[name])]
        self.tables_ = []
        for name in self.repaired_:
            values = as_numbers(frame[name])
            self.tables_.append(
                self._learn([values[(codes == code) & ~np.isnan(values)] for code in range(len(self.groups_))])
            )
        return self

    def transform(self, X: Any) -> Any:
        frame = as_frame(self, X)
        codes = group_codes(group_names(frame[self.sensitives_]), self.groups_)
        result = frame[self.kept_].copy()
        for name, table in zip(self.repaired_, self.tables_, strict=True):
            # Copied, since the array may be the caller's own column.
            values = as_numbers(frame[name]).copy()
            for code in np.unique(codes[codes >= 0]):
                own = values[codes == code]
                repaired = self._repair(own, table, code)
                values[codes == code] = np.where(np.isnan(repaired), own, own + self.strength * (repaired - own))
            result[name] = values
        return result if hasattr(X, "columns") else result.to_numpy()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([name if isinstance(name, str) else f"x{name}" for name in self.kept_], dtype=object)

    @abstractmethod
    def _learn(self, groups: list[Array]) -> Array:
        """From each group's values of a feature, a row for each group and a last one for the common target."""

    @abstractmethod
    def _repair(self, values: Array, table: Array, group: int) -> Array: ...


class CorrelationRemover(_Repair):
    """Shift each numeric feature so that every group has the same mean.

    This subtracts the feature's least-squares fit on the group and keeps the overall mean, so the two are no longer
    correlated. The groups may still differ in spread.

    The output has no sensitive column, and text and boolean columns pass through. A person whose group is missing, or
    was not seen in training, is left as they are.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position. The default is the first column.
        strength: How far to move each value, from 0, which changes nothing, to 1.
        drop: The names of further columns to leave out of the output.

    Attributes:
        groups_: The names of the groups seen in training, in sorted order.
        kept_: The columns of the output.
        repaired_: Those of `kept_` that are numeric, and so are repaired.

    Example:
        >>> import pandas as pd
        >>> from fairaudit_plugins.repair import CorrelationRemover
        >>> X = pd.DataFrame({"sex": ["f", "f", "f", "m", "m", "m"], "pay": [10, 20, 30, 20, 40, 60]})
        >>> repair = CorrelationRemover(["sex"]).fit(X)
        >>> repair.transform(X)["pay"].round(1).tolist()
        [20.0, 30.0, 40.0, 10.0, 30.0, 50.0]
    """

    def _learn(self, groups: list[Array]) -> Array:
        everyone = np.concatenate([np.zeros(0), *groups])
        return np.array([values.mean() if len(values) else np.nan for values in [*groups, everyone]])

    def _repair(self, values: Array, table: Array, group: int) -> Array:
        return np.asarray(values - table[group] + table[-1])


class QuantileRepair(_Repair):
    """Give each numeric feature the same distribution in every group, and keep the order within a group.

    A value's rank in its own group is found, and the value moves to the median of what the groups have at that rank
    (Feldman et al., 2015).

    The output has no sensitive column, and text and boolean columns pass through. A person whose group is missing, or
    was not seen in training, is left as they are.

    Parameters:
        sensitives: The columns of `X` that give the group, by name or position. The default is the first column.
        strength: How far to move each value, from 0, which changes nothing, to 1.
        drop: The names of further columns to leave out of the output.

    Attributes:
        groups_: The names of the groups seen in training, in sorted order.
        kept_: The columns of the output.
        repaired_: Those of `kept_` that are numeric, and so are repaired.

    Example:
        >>> import pandas as pd
        >>> from fairaudit_plugins.repair import QuantileRepair
        >>> X = pd.DataFrame({"sex": ["f", "f", "f", "m", "m", "m"], "pay": [10, 20, 30, 20, 40, 60]})
        >>> repair = QuantileRepair(["sex"]).fit(X)
        >>> repair.transform(X)["pay"].round(1).tolist()
        [15.0, 30.0, 45.0, 15.0, 30.0, 45.0]
    """

    def _learn(self, groups: list[Array]) -> Array:
        rows = [np.quantile(values, QUANTILES) if len(values) else np.nan * QUANTILES for values in groups]
        filled = [row for row in rows if not np.isnan(row[0])]
        return np.array([*rows, np.median(filled, axis=0) if filled else np.nan * QUANTILES])

    def _repair(self, values: Array, table: Array, group: int) -> Array:
        own = table[group]
        # Tied values take the middle of their ranks: the mean of interpolating from below and from above.
        rank = (np.interp(values, own, QUANTILES) - np.interp(-values, -own[::-1], -QUANTILES[::-1])) / 2
        return np.asarray(np.interp(rank, QUANTILES, table[-1]))
