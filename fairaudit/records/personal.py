"""The columns that identify people, which no model learns from unless the user names them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw

from fairaudit.records.identity import IDS, PEOPLE, letters, named_like_ids
from fairaudit.tables.table import PEEK_ROWS, DataTable

#: With fewer values than this a column has categories, whatever its name: 'telephone' may say whether there is one.
MANY_VALUES = 20
#: Text with more rows than this for each value is no name.
MOST_ROWS_EACH = 60
#: Whole numbers that are of one length and at least this large are codes, and not amounts.
LONG_NUMBER = 10**8
_PERSONAL = re.compile(
    rf"({PEOPLE})?s?("
    r"(first|last|full|given|family|middle|maiden|sur|fore|user|legal)?name|"
    r"(home|work|mobile|cell)?(phone|telephone|mobile|tel)(number|no)?|"
    r"contact|acct|"
    r"(home|street|mailing|postal|ip)?address(line)?\d?|iban|dob|dateofbirth|birthdate|birthday|"
    rf"(bank)?(account|acct|card|passport|licen[cs]e|policy|loan|application|case|claim|record|row|tax)({IDS})"
    r")"
)


def identifying(table: DataTable, columns: Mapping[str, nw.Expr], groups: Sequence[str]) -> list[str]:
    """Those that are named so, and those in which people have values of their own. Each is typed as a feature."""
    first = table.collect(table.frame.head(PEEK_ROWS)).select(**columns)
    named = {*named_like_ids(list(columns)), *(name for name in columns if _PERSONAL.fullmatch(letters(name)))}
    suspects = [name for name in columns if name in named or _may_identify(first[name])]
    return [name for name in suspects if _identifies(table, columns[name], first.schema[name], name in named, groups)]


def _may_identify(first: nw.Series[Any]) -> bool:
    """A quick look at the first rows, which spares most columns a pass over the data."""
    values = first.drop_nulls()
    if (distinct := values.n_unique()) < MANY_VALUES or not first.dtype.is_numeric():
        return bool(distinct >= max(len(values) / MOST_ROWS_EACH, MANY_VALUES))
    # An amount that large is nearly always round.
    is_code = values.min() >= LONG_NUMBER and (values % 10 == 0).mean() < 0.5
    return bool((values % 1 == 0).all() and (distinct == len(values) or is_code))


def _identifies(
    table: DataTable, values: nw.Expr, dtype: nw.dtypes.DType, is_named: bool, groups: Sequence[str]
) -> bool:
    value, typed = nw.col("value"), values if dtype.is_numeric() else values.cast(nw.String)
    cells = table.frame.select(value=typed, **{str(index): nw.col(name) for index, name in enumerate(groups)})
    cells = cells.filter(~value.is_null())
    found = cells.select(rows=nw.len(), distinct=value.n_unique(), low=value.min(), high=value.max())
    rows, distinct, low, high = table.collect(found).row(0)
    if is_named or distinct < MANY_VALUES:
        return bool(distinct >= MANY_VALUES)
    if dtype.is_numeric():
        is_code = low >= LONG_NUMBER and len(str(int(low))) == len(str(int(high)))
        return bool(is_code or distinct == rows == high - low + 1)
    # Where people have several rows, a name still gives itself away: its rows are all of one group.
    combinations = table.collect(cells.unique().select(nw.len())).item() if groups else rows
    return bool(distinct > rows / 2 or combinations <= 1.05 * distinct)
