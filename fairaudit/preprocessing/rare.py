"""Text values that only a few people have. A model that learned one would give away those people's outcomes."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from fairaudit import spelling
from fairaudit.preprocessing.inputs import each_distinct
from fairaudit.stats.estimate import Array

LEAST_PEOPLE = 5
#: The one value that stands for all the rare ones.
RARE = "(rare)"


def people_with(column: pd.Series, person: Array) -> pd.Series:
    """For the spelling key of each of a column's values, the number of people who have it."""
    rows = pd.DataFrame({"key": each_distinct(column, spelling.key), "person": person})
    return rows.drop_duplicates()["key"].value_counts().drop("", errors="ignore")


def common_values(column: pd.Series, person: Array) -> list[str] | None:
    """The spelling keys that enough people have. None if there is no other value to hide."""
    people = people_with(column, person)
    # A pandas category lists its values whether or not they occur, and some models store that list.
    listed = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else ()
    common = set(people.index[people >= LEAST_PEOPLE])
    return None if common.issuperset([*people.index, *filter(None, map(spelling.key, listed))]) else sorted(common)


def pooled(column: pd.Series, common: Collection[str], rest: str | None = RARE) -> pd.Series:
    """With `rest` in place of each value that is not among the `common` keys."""
    kept = {"", *common}
    is_kept = each_distinct(column, lambda value: spelling.key(value) in kept, bool)
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = [value for value in column.cat.categories if spelling.key(value) in kept]
        values = np.where(is_kept, column.astype(object), rest)
        return pd.Series(pd.Categorical(values, [*categories, rest], column.cat.ordered), column.index)
    return (column if pd.api.types.is_string_dtype(column.dtype) else column.astype(object)).where(is_kept, rest)
