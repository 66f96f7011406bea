"""Finding the header among the first rows of a sheet or text file."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate

from fairaudit import InputError, spelling
from fairaudit_plugins.sources.columns import count_wanted

HEADER_WITHIN = 100
#: How many rows of headings may stand above the columns' own names.
HEADING_ROWS = 2

Rows = Sequence[Sequence[object]]


def find_header(rows: Rows, wanted: Collection[str]) -> tuple[int, int]:
    """The position of the header's last row, and how many of the `wanted` column names the header has.

    It is the row with most of those names. Failing that, it is the first that is as full as the rows of
    data are, give or take an unnamed index column: titles and notes fill a cell or two. It takes in a row above
    or below it only where that gives more of the names.
    """
    matches, every = [], count_wanted(wanted, wanted)
    for position, row in enumerate(rows[:HEADER_WITHIN]):
        matches.append(count_wanted(row, wanted))
        if matches[-1] == every > 0:
            return position, every
    position = matches.index(max(matches)) if any(matches) else _first_full_row(rows)
    lasts = range(position, min(position + HEADING_ROWS + 1, len(rows)))
    stacked = {last: count_wanted([*rows[last], *_stacked(rows[: last + 1])], wanted) for last in lasts}
    if stacked and max(stacked.values()) > max(matches):
        return max(stacked.items(), key=lambda item: item[1])
    return position, max(matches, default=0)


def read_header(top: Rows, wanted: Collection[str], file_name: str) -> list[str]:
    """The columns' names, from the rows down to the end of the header."""
    own, stacked = [spelling.tidy(cell) for cell in top[-1]], _stacked(top)
    for name in wanted:
        meanings = [full for short, full in zip(own, stacked, strict=True) if spelling.key(short) == spelling.key(name)]
        if len(set(meanings)) > 1 and not count_wanted(meanings, [name]):
            choices = " or ".join(f"'{meaning}'" for meaning in meanings)
            raise InputError(
                f"'{name}' is ambiguous in {file_name}, whose header has several rows: it could be {choices}. "
                "Give the one that you mean by that full name."
            )
    return stacked if count_wanted(stacked, wanted) > count_wanted(spelling.column_names(own), wanted) else own


def _first_full_row(rows: Rows) -> int:
    filled = [sum(bool(spelling.key(cell)) for cell in row) for row in rows[:HEADER_WITHIN]]
    usual = max(Counter(filter(None, filled)).items(), key=lambda item: item[0] * item[1], default=(0, 0))[0]
    return next((i for i, count in enumerate(filled) if count >= usual - 1 and count > usual / 2), 0)


def _stacked(top: Rows) -> list[str]:
    """The last row's names. A blank takes the cell above, and a repeated name the heading that tells it apart."""
    names = [spelling.tidy(cell) for cell in top[-1]]
    for row in reversed(top[-1 - HEADING_ROWS : -1]):
        above = [spelling.tidy(cell) for cell in [*row, *[""] * len(names)][: len(names)]]
        names = [name or cell for name, cell in zip(names, above, strict=True)]
        # A heading stands over its first column, and covers those to its right.
        headings = list(accumulate(above, _or_left))
        headings_of: dict[str, set[str]] = {}
        for name, heading in zip(names, headings, strict=True):
            headings_of.setdefault(name.casefold(), set()).add(heading)
        names = [
            f"{heading} {name}".strip() if name and len(headings_of[name.casefold()]) > 1 else name
            for name, heading in zip(names, headings, strict=True)
        ]
    return names


def _or_left(left: str, cell: str) -> str:
    return cell or left
