"""The ways to divide people: each sensitive column, and the further cuts of a profile that protects the older."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fairaudit import spelling
from fairaudit.evidence.rows import RowReader
from fairaudit.evidence.tally import Tally
from fairaudit.records.sensitive import band_names
from fairaudit.stats import Array

_UNDER = re.compile(r"under|below|less|younger|up to|<|≤|^\D*\d+\W*(and|or) (under|below|less|younger)", re.IGNORECASE)
_RANGE = re.compile(r"^\D*\d+\W*(-|–|to)")


class Dimension(NamedTuple):
    """Groups by their number, which is -1 for unknown."""

    name: str
    names: list[str]
    #: Each group's `seniority`, where only the older are protected.
    ranks: list[int] | None
    of_cells: Array
    of_rows: Callable[[], Array]


def dimensions(tally: Tally, reader: RowReader) -> list[Dimension]:
    def of(index: int, names: list[str]) -> Dimension:
        sensitive = tally.records.roles.sensitive[index]
        ranks = None if sensitive.protected_from is None else seniority(names, sensitive.protected_from)
        return Dimension(sensitive.column, names, ranks, tally.groups[:, index], lambda: reader.rows.groups[:, index])

    return [of(index, categories.names) for index, categories in enumerate(tally.coding.groups.values())]


def further_cuts(tally: Tally, reader: RowReader) -> Iterator[tuple[str, Dimension]]:
    """Such as 50 and over against everyone younger, each with the name of its column."""

    def side(bands: Array, passed: int) -> Array:
        return np.where(bands < 0, -1, bands > passed)

    def of_rows(key: str, passed: int) -> Array:
        return side(reader.bands(key), passed)

    cuts = {sensitive.column: sensitive.further_cuts for sensitive in tally.records.roles.sensitive}
    for _, column, key in tally.records.having("band"):
        for passed, cut in enumerate(cuts[column]):
            name, of_cells = f"{column} at {spelling.tidy(cut)}", side(tally.bands[key], passed)
            yield column, Dimension(name, band_names([cut]), [-1, 0], of_cells, partial(of_rows, key, passed))


def seniority(names: Sequence[str], protected_from: float) -> list[int] | None:
    """Each band's rank from the youngest up, which is under 0 for a band that ends by `protected_from`.

    None where the names do not tell that, as codes do not.
    """
    numbers = [re.search(r"\d+(\.\d+)?", name) for name in names]
    starts = [float(number[0]) for number in numbers if number]
    if len(starts) < len(names):
        return None
    is_open = [bool(_UNDER.search(name)) and not _RANGE.match(name) for name in names]
    if max(starts, default=0) < protected_from / 2:
        return None
    starts = [-1 if under else start for start, under in zip(starts, is_open, strict=True)]
    ordered = sorted(starts)
    unprotected = sum(following <= protected_from for following in ordered[1:])
    return [ordered.index(start) - unprotected for start in starts]
