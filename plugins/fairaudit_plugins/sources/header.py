"""Finding the header among the first rows of a sheet or text file."""

from collections import Counter
from collections.abc import Collection, Sequence

from fairaudit import InputError, spelling

HEADER_WITHIN = 100


def find_header(rows: Sequence[Sequence[object]], wanted: Collection[str]) -> tuple[int, int]:
    """The header's position, and how many of the `wanted` column names it has.

    It is the row with most of those names. Failing that, it is the first that is as full as the rows of
    data are, give or take an unnamed index column: titles and notes fill a cell or two.
    """
    keys = [{spelling.key(cell) for cell in row} - {""} for row in rows[:HEADER_WITHIN]]
    names = {spelling.key(name) for name in wanted}
    matches = [len(row & names) for row in keys]
    if any(matches):
        return matches.index(max(matches)), max(matches)
    filled = [sum(bool(spelling.key(cell)) for cell in row) for row in rows[:HEADER_WITHIN]]
    usual = max(Counter(filter(None, filled)).items(), key=lambda item: item[0] * item[1], default=(0, 0))[0]
    return next((i for i, count in enumerate(filled) if count >= usual - 1 and count > usual / 2), 0), 0


def refuse_totals(rows: Sequence[Sequence[object]], name: str) -> None:
    """A last row that starts with 'Total' would be counted as one more person, or as everyone again."""
    cells = (next(filter(None, map(spelling.tidy, row)), "") for row in reversed(rows))
    if spelling.key(first := next(filter(None, cells), "")).rstrip(":") in spelling.TOTALS:
        raise InputError(f"the last row of {name} starts with '{first}', so it looks like a row of totals. Remove it.")
