"""The column that says whose each row is."""

import re

import narwhals as nw

from fairaudit import spelling
from fairaudit.tables.engines import trimmed
from fairaudit.tables.table import DataTable

#: What --id takes to say that every row is a different person.
NO_ID = "none"
PEOPLE = (
    "person|people|individual|applicant|candidate|cand|employee|empl|emp|worker|staff|personnel|customer|cust|client|"
    "borrower|member|patient|student|pupil|user|subject|participant|respondent|defendant|tenant|claimant|policyholder|"
    "bewerber|mitarbeiter|personal|kunden|candidat|salarie|candidato|empleado|cliente"
)
IDS = "id|identifier|number|nummer|numero|num|no|nr|key|uuid|guid|ref|hash"
#: The surest first.
_NAMES = [
    re.compile(rf"(unique|hashed|anon)?(({PEOPLE})s?({IDS})|(id|numero)({PEOPLE}))|matricule"),
    re.compile(rf"ssn|socialsecuritynumber|nationalid|mrn|medicalrecordnumber|({PEOPLE})?email(address)?"),
    re.compile("id"),
]
_BLANK = sorted(spelling.NO_VALUE | {"none", "unknown", "-"})


def named_like_ids(columns: list[str]) -> list[str]:
    """'Applicant ID' and 'employee_number', but not 'job_id'."""
    return [column for pattern in _NAMES for column in columns if pattern.fullmatch(letters(column))]


def letters(column: str) -> str:
    return re.sub(r"[\W_]", "", column.casefold().replace("#", "number"))


def names_no_id(name: str | None, table: DataTable) -> bool:
    return spelling.key(name) in ("", NO_ID) and not spelling.find(name or "", table.columns)


def with_tidy_ids(table: DataTable, column: str, name: str = "id") -> DataTable:
    """With a column that is equal for one person's rows whatever their case or spaces, and null for no id."""
    frame, dtype, ids = table.frame, table.schema[column], nw.col(column)
    if dtype.is_numeric():
        return table.with_frame(frame.with_columns((ids.fill_nan(None) if dtype.is_float() else ids).alias(name)))
    table = trimmed(table.with_frame(frame.with_columns(ids.cast(nw.String).str.to_lowercase().alias(name))), name)
    return table.with_frame(table.frame.with_columns(nw.when(~nw.col(name).is_in(_BLANK)).then(nw.col(name))))


def count_ids(table: DataTable, column: str) -> int:
    """The number of people. A row with no id is a person of its own."""
    ids = with_tidy_ids(table.select({"id": nw.col(column)}), "id").frame.group_by("id").agg(rows=nw.len())
    people = nw.when(nw.col("id").is_null()).then(nw.col("rows")).otherwise(1)
    return int(table.collect(ids.select(people=people.sum())).item())
