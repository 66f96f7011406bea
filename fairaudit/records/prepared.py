"""A table, and what has been done to it on the way to the audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import narwhals as nw

from fairaudit.records.sensitive import Sensitive
from fairaudit.tables.table import HIDDEN, DataTable


class Step(NamedTuple):
    text: str
    #: The rows that it changed or left out, and the people in them.
    rows: float
    people: float
    leaves_out: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Prepared:
    """Each step takes one of these and returns the next."""

    table: DataTable
    steps: Sequence[Step] = ()
    #: For page 1.
    cautions: Sequence[str] = ()
    #: For each column, the new value of each spelling key.
    recodes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    #: The columns whose values were replaced, and those of them that were dates of birth.
    changed: Sequence[str] = ()
    ages: Sequence[str] = ()
    sensitive: Sequence[Sensitive] = ()
    #: The columns that went into a combined one.
    combined: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def left_out(self) -> list[Step]:
        return [step for step in self.steps if step.leaves_out]

    def keeping_a_copy(self, column: str) -> "Prepared":
        """Before a column's values are replaced. A model is given the file's own, as it was when it decided."""
        if column in self.changed:
            return self
        table = self.table.with_columns({HIDDEN + column: nw.col(column)})
        return replace(self, table=table, changed=[*self.changed, column])

    def as_read(self, table: DataTable) -> DataTable:
        """The prepared rows, with the values that the file has."""
        return table.with_columns({column: nw.col(HIDDEN + column) for column in self.changed})
