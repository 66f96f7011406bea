"""The column that says whose each row is."""

import re
from typing import NamedTuple

import narwhals as nw

from fairaudit import spelling
from fairaudit.tables.table import DataTable, stripped

#: What --id takes to say that every row is a different person.
NO_ID = "none"
_PEOPLE = (
    "person|people|individual|applicant|candidate|cand|employee|emp|worker|staff|personnel|customer|cust|client|"
    "borrower|member|patient|student|pupil|user|subject|participant|respondent|defendant|tenant|claimant|policyholder"
)
_IDS = "id|identifier|number|num|no|nr|key|uuid|guid|ref|hash"
#: The surest first.
_NAMES = [
    re.compile(rf"(unique|hashed|anon)?(({_PEOPLE})s?({_IDS})|id({_PEOPLE}))"),
    re.compile(rf"ssn|socialsecuritynumber|nationalid|mrn|medicalrecordnumber|({_PEOPLE})?email(address)?"),
    re.compile("id"),
]
_BLANK = sorted(spelling.NO_VALUE | {"none", "unknown", "-"})


def named_like_ids(columns: list[str]) -> list[str]:
    """'Applicant ID' and 'employee_number', but not 'job_id'."""
    letters = {column: re.sub(r"[\W_]", "", column.casefold()) for column in columns}
    return [column for pattern in _NAMES for column in columns if pattern.fullmatch(letters[column])]


def tidy_ids(table: DataTable, column: str) -> nw.Expr:
    """Equal for one person's rows whatever their letter case or spaces, and null where there is no id."""
    dtype = table.frame.head(1).select(column).collect_schema()[column]
    if dtype.is_numeric():
        return nw.col(column).fill_nan(None) if dtype.is_float() else nw.col(column)
    text = stripped(column).str.to_lowercase()
    return nw.when(~text.is_in(_BLANK)).then(text)


class IdCount(NamedTuple):
    rows: int
    people: int


def count_ids(table: DataTable, column: str) -> IdCount:
    """A row with no id is a person of its own."""
    ids = table.frame.select(id=tidy_ids(table, column)).group_by("id").agg(rows=nw.len())
    people = nw.when(nw.col("id").is_null()).then(nw.col("rows")).otherwise(1)
    return IdCount(*map(int, table.collect(ids.select(rows=nw.col("rows").sum(), people=people.sum())).row(0)))
