"""A row of totals below a list of people, which the tally shows as one person who is worth all the rest."""

import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.records.records import Records
from fairaudit.records.totals import says_total
from fairaudit.stats import Array
from fairaudit.tables.batch import Batch
from fairaudit.tables.numbers import as_number

LEAST_PEOPLE = 8


def are_blank(cells: Batch, records: Records) -> Array:
    """Whether each cell has nothing written in any of the sensitive columns."""
    blank = np.ones(len(cells), dtype=bool)
    for key, sensitive in zip(records.keys("group"), records.roles.sensitive, strict=True):
        values, positions = cells.distinct(key)
        blank &= np.array([value == -1 if sensitive.cuts else not spelling.key(value) for value in values])[positions]
    return blank


def refuse_row_of_totals(cells: Batch, records: Records, blank: Array, centre: float) -> None:
    """Its groups are blank or say Total, and one of its figures is the sum of everyone else's."""
    worded, rows = np.zeros(len(cells), dtype=bool), cells.numbers("records")
    for values, positions in map(cells.distinct, records.keys("group")):
        worded |= np.array(list(map(says_total, values)))[positions]
    if not (suspect := worded | blank).any() or rows[~suspect].sum() < LEAST_PEOPLE:
        return
    for role in ("decision", "label"):
        if role in cells:
            values, positions = cells.distinct(role)
            figures = np.array([as_number(value) or 0.0 for value in values])[positions]
            total = figures @ rows / 2
            if total >= LEAST_PEOPLE / 2 and (suspect & (figures == total)).any():
                raise _refusal(records, role, total)
    if "score sum" in cells:
        scored = rows * cells.flags("scored")
        shift, squares = (np.nan_to_num(cells.numbers(name)) for name in ("score sum", "score squares"))
        sums, squares = shift + centre * scored, squares + 2 * centre * shift + centre**2 * scored
        # Beside people of unknown group, a total still shows: its square is nearly all of their sum of squares.
        total, rest = sums.sum() / 2, sums[~suspect].sum()
        is_one = 0.999 * total**2 <= squares[suspect].sum() <= 1.1 * total**2
        # Subtotals add up to the rest once, and twice with a grand total. A filter may leave fewer rows to add up.
        are_several = any(np.isclose(sums[suspect].sum(), times * rest, rtol=1e-4) for times in (1, 2, 3))
        is_more = scored[worded].sum() == 1 and sums[worded].sum() >= rest
        if (
            rest > 0
            and scored[suspect].sum() > 0
            and (is_one or is_more or (are_several and scored[suspect].sum() <= scored.sum() / 4))
        ):
            raise _refusal(records, "score", total if is_one else None)


def _refusal(records: Records, role: str, total: float | None) -> InputError:
    table, column = records.prepared.table, next(column.name for column in records.columns if column.key == role)
    if column not in table.original.columns:
        return InputError(
            f"{table.name} seems to have a row of totals, whose {role} is the sum of the rest. Remove it."
        )
    is_it = (table.with_frame(table.original).number(column) - (total or 0)).abs() <= (total or 0) * 1e-3
    place, cell = (total and table.first(column, is_it)) or ("a row", None)
    remedy = f"--exclude '{column}={cell}'" if cell else "--exclude"
    return InputError(
        f"{place} of {table.name} is a row of totals: its {column} is the sum of other rows'. Remove it, or leave it "
        f"out with {remedy}"
    )
