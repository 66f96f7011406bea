"""The user's own estimator with fewer features, so that it can be shipped as it is."""

import re
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from fairaudit.errors import NotApplicable

#: The settings with which libraries single out features, by name, by position or with an entry for each.
_BY_FEATURE = re.compile(r"(cat|categorical|text)_features?|monoton\w+|feature_(types|weights)|interaction_\w+")


def narrowed(estimator: Any, names: Sequence[Any], kept: Sequence[Any], *, meets_unseen: bool) -> Any:
    """An unfitted copy of an estimator that took the columns `names`, for the `kept` ones alone."""
    estimator = clone(estimator)
    parts = [estimator, *(part for part in estimator.get_params().values() if hasattr(part, "get_params"))]
    selectors = [part for part in parts if isinstance(part, ColumnTransformer)]
    for part in parts if len(kept) < len(names) else ():
        # Behind a selector, positions are among what it gives, and no longer among the columns.
        sees_columns = not selectors or part is selectors[0]
        if isinstance(part, ColumnTransformer):
            part.transformers = [
                (title, step, _without(columns, names, kept, sees_columns))
                for title, step, columns in part.transformers
            ]
        for setting, value in part.get_params(deep=False).items():
            if _BY_FEATURE.fullmatch(setting) and isinstance(value, list | tuple | dict | np.ndarray):
                is_list = "cat" in setting or "text" in setting or isinstance(value, dict)
                own = _without(value, names, kept, sees_columns) if is_list else _each(value, names, kept, sees_columns)
                part.set_params(**{setting: own})
    for part in parts if meets_unseen else ():
        # It is trained without the values that few people have, and must still decide on those people.
        if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)
    return estimator


def _without(chosen: Any, names: Sequence[Any], kept: Sequence[Any], sees_columns: bool) -> Any:
    """A choice of columns, less those that are gone."""
    gone = set(names) - set(kept)
    if callable(chosen) or isinstance(chosen, str):
        return [] if isinstance(chosen, str) and chosen in gone else chosen
    if not isinstance(chosen, slice | int) and all(isinstance(name, str) for name in chosen):
        left = [name for name in chosen if name not in gone]
        return {name: chosen[name] for name in left} if isinstance(chosen, dict) else left
    if not sees_columns or isinstance(chosen, dict) or isinstance(getattr(chosen, "start", None), str):
        raise _by_position()
    picked = np.atleast_1d(np.array(names, dtype=object)[list(chosen) if isinstance(chosen, tuple) else chosen])
    positions = [kept.index(name) for name in picked if name not in gone]
    return positions[0] if isinstance(chosen, int) and positions else positions


def _each(values: Any, names: Sequence[Any], kept: Sequence[Any], sees_columns: bool) -> Any:
    if not sees_columns or len(values) != len(names) or np.ndim(np.array(values, dtype=object)) != 1:
        raise _by_position()
    left = [value for name, value in zip(names, values, strict=True) if name in kept]
    return tuple(left) if isinstance(values, tuple) else left


def _by_position() -> NotApplicable:
    return NotApplicable("The audited model picks features by positions that would move if one were left out.")


def unwrapped(estimator: Any) -> Any:
    """Without what a loader put around a library's own estimator."""
    if hasattr(estimator, "named_steps"):
        *first, (name, last) = estimator.steps
        estimator = copy(estimator)
        estimator.steps = [*first, (name, unwrapped(last))]
    return getattr(estimator, "unwrapped", estimator)
