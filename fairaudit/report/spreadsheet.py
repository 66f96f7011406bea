"""The measurements as a table: for a data frame, and as CSV."""

import csv
import io
from itertools import chain
from operator import itemgetter
from typing import Any, get_args

from fairaudit.schema import Measurement, Report, ScopeKey


def as_columns(report: Report) -> dict[str, Any]:
    """A column for each field, and in place of the scope one for each of its keys that occurs."""
    fields = list(Measurement.model_fields)
    cells = list(chain.from_iterable(map(itemgetter(*fields), map(vars, report.measurements))))
    columns: dict[Any, Any] = {name: cells[position :: len(fields)] for position, name in enumerate(fields)}
    scopes = columns.pop("scope")
    used = set().union(*scopes)
    return columns | {key: [scope.get(key) for scope in scopes] for key in get_args(ScopeKey) if key in used}


def render_csv(report: Report) -> bytes:
    text, columns = io.StringIO(), as_columns(report)
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows(map(_inert, row) for row in zip(*columns.values(), strict=True))
    # Without a byte-order mark, Excel reads accents wrongly.
    return text.getvalue().encode("utf-8-sig")


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
