"""What `fit` is given, as the arrays that trees grow on."""

from typing import Any

import numpy as np
import pandas as pd

from fairaudit import InputError
from fairaudit.preprocessing import aligned, check_groups, group_names, training_groups
from fairaudit.stats import Array
from fairaudit_plugins.fair_trees.bins import Bins, CategoryBins, to_codes
from fairaudit_plugins.fair_trees.growth import FIRST_GROUP, NEGATIVE, UNKNOWN_GROUP, People


def read_groups(sensitive_features: Any, X: pd.DataFrame) -> Array:
    """Attribute by person: the name of the group, or '' where that is not known."""
    if sensitive_features is None:
        return training_groups(None, X)[None]
    values = aligned(sensitive_features, X)
    table = pd.DataFrame(values if isinstance(values, pd.Series | pd.DataFrame) else np.asarray(values, object))
    if table.columns.empty:
        raise InputError("sensitive_features has no columns. Give one for each sensitive attribute.")
    groups = np.array([group_names(column) for _, column in table.items()])
    check_groups(*groups)
    return groups


def arrange(bins: list[Bins], X: pd.DataFrame, y: Array, groups: Array, weights: Array) -> tuple[People, Array]:
    """The people and their weights, sorted by value so that a bootstrap does not depend on the order they came in."""
    columns, bounds = [NEGATIVE + y], [FIRST_GROUP]
    for names in groups:
        positions, distinct = pd.factorize(names, sort=True)
        columns.append(np.where((distinct == "")[positions], UNKNOWN_GROUP, bounds[-1] + positions))
        bounds.append(bounds[-1] + len(distinct))
    codes = to_codes(bins, X)
    order = np.lexsort([weights, *columns, *codes])
    codes = codes.take(order, axis=1)
    usual = np.array([np.bincount(row).argmax() for row in codes], dtype=np.uint8)
    unusual = [np.flatnonzero(row != code).astype(np.uint32) for row, code in zip(codes, usual, strict=True)]
    people = People(
        codes=codes,
        sizes=np.array([len(feature.levels) + 2 for feature in bins]),
        categorical=np.array([isinstance(feature, CategoryBins) for feature in bins]),
        columns=np.array(columns, dtype=np.uint32).take(order, axis=1),
        bounds=np.array(bounds),
        usual=usual,
        unusual=np.concatenate(unusual),
        offsets=np.cumsum([0, *map(len, unusual)]),
    )
    return people, _whole(weights[order])


def _whole(weights: Array) -> Array:
    """Scaled by a power of 2, which changes no ratio, to be as large as they can be with no sum overflowing."""
    _, exponent = np.frexp(weights.max())
    return np.asarray(np.ceil(np.ldexp(weights, 61 - len(weights).bit_length() - exponent)).clip(1), dtype=np.int64)
