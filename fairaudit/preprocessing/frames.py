"""Preparing a whole data frame by hand. Each function returns a new frame."""

from collections.abc import Sequence

import pandas as pd

from fairaudit.preprocessing.groups import sensitive_columns


def translate_categorical(dataframe: pd.DataFrame) -> pd.DataFrame:
    """Text and categories as 0, 1, 2, ... in sorted order, or in a pandas category's own. Missing stays missing.

    The numbers depend on the values present, so translate before splitting the rows.
    """
    translated = dataframe.copy()
    for position, (_, column) in enumerate(dataframe.items()):
        if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.is_string_dtype(column.dtype):
            codes = column.astype("category").cat.codes.astype("int64")
            translated.isetitem(position, codes.where(codes >= 0).to_numpy())
    return translated


def extract_sensitive(dataframe: pd.DataFrame, attributes: Sequence[str | int] | str) -> pd.DataFrame:
    """The columns that `attributes` gives by name or by position, in that order."""
    return dataframe[sensitive_columns(attributes, dataframe)].copy()


def encode_dummies(dataframe: pd.DataFrame) -> pd.DataFrame:
    """An indicator, such as 'sex.Male', for each category but a column's first. A missing value sets none."""
    return pd.get_dummies(dataframe, prefix_sep=".", drop_first=True)
