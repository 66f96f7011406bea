"""Resolving who is in which group, and what a mitigator is to make equal."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean, listing
from fairaudit.preprocessing.inputs import aligned
from fairaudit.stats.estimate import Array

#: The labels among which each constraint compares the rates of positive decisions.
CONSTRAINT_LABELS = {"demographic-parity": [[0, 1]], "equal-opportunity": [[1]], "equalized-odds": [[1], [0]]}


def group_names(sensitive: Any) -> Array:
    """Each row's group as text: 'Asian & Female' for several columns, and '' where any is missing.

    1, 1.0 and '1' are one group.
    """
    names, positions = distinct_groups(sensitive)
    return np.asarray(names[positions])


def distinct_groups(sensitive: Any) -> tuple[Array, Array]:
    """The `group_names` as a few names, and each row's position among them, which is quicker to work with."""
    is_pandas = isinstance(sensitive, pd.Series | pd.DataFrame)
    frame = pd.DataFrame(sensitive if is_pandas else np.asarray(sensitive, object))
    combined, names = np.zeros(len(frame), dtype=np.int64), [""]
    for position in range(frame.shape[1]):
        codes, distinct = pd.factorize(frame.iloc[:, position])
        parts = ["", *map(spelling.tidy, distinct.tolist())]
        combined, pairs = pd.factorize(combined * len(parts) + codes + 1)
        joined = [(names[pair // len(parts)], parts[pair % len(parts)]) for pair in pairs.tolist()]
        names = [part if not position else f"{name} & {part}" if name and part else "" for name, part in joined]
    return np.array(names, dtype=object), combined


def group_codes(names: Array, known: Sequence[str]) -> Array:
    """Each name's position among the `known` groups, or -1. A group that is new gets a warning."""
    codes, distinct = pd.factorize(names)
    positions = [known.index(found) if (found := spelling.find(name, known)) else -1 for name in distinct.tolist()]
    if unseen := [name for name, position in zip(distinct.tolist(), positions, strict=True) if name and position < 0]:
        warnings.warn(f"Not seen in training, and so treated as of unknown group: {listing(unseen)}.", stacklevel=3)
    return np.asarray(np.array(positions, dtype=int)[codes])


def training_groups(sensitive_features: Any, X: pd.DataFrame) -> Array:
    """The names for what was passed to `fit`. scikit-learn's tools may pass nothing, which gets a warning."""
    if sensitive_features is None:
        warnings.warn("fit got no sensitive_features, so there are no groups to make equal.", stacklevel=3)
        return np.full(len(X), "", dtype=object)
    names = group_names(aligned(sensitive_features, X))
    check_groups(names)
    return names


def check_groups(*attributes: Array) -> None:
    """Warn if no attribute's `group_names` hold two known groups, since a fit would then make nothing equal."""
    if all(len(set(pd.unique(names)) - {""}) < 2 for names in attributes):
        warnings.warn("fit got fewer than two groups, so there are none to make equal.", stacklevel=3)


def sensitive_columns(sensitives: Sequence[str | int] | str, X: pd.DataFrame) -> list[Any]:
    """The columns of `X` that `sensitives` gives by name or by position."""
    columns = X.columns.tolist()
    found = []
    for column in [sensitives] if isinstance(sensitives, str) else sensitives:
        if isinstance(column, str) and column not in columns:
            raise InputError(f"X has no column '{column}'. {did_you_mean(column, map(str, columns))}")
        if not isinstance(column, str) and not -len(columns) <= column < len(columns):
            raise InputError(f"X has {len(columns)} feature(s), so it has no column at position {column}.")
        found.append(column if isinstance(column, str) else columns[column])
    return found


def check_constraint(constraint: str, tolerance: float) -> None:
    """Refuse a constraint that does not exist, or a negative tolerance."""
    if constraint not in CONSTRAINT_LABELS:
        raise InputError(f"there is no constraint '{constraint}'. {did_you_mean(constraint, CONSTRAINT_LABELS)}")
    if not tolerance >= 0:
        raise InputError(f"tolerance must be 0 or more, not {tolerance}.")


def person_numbers(person: Array) -> Array:
    """A number from 0 up for each row's person, as `Rows.person` gives them. A negative one is a person of its own."""
    return np.asarray(pd.factorize(np.where(person < 0, -1 - np.arange(len(person)), person))[0])
