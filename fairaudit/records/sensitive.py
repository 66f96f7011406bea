"""The sensitive columns: their bands, and the values that mean that a person's group is not known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import narwhals as nw

from fairaudit import spelling
from fairaudit.assignments import Assignment, split_bands
from fairaudit.errors import InputError
from fairaudit.profiles import Profile
from fairaudit.tables.table import DataTable

MAX_ATTRIBUTES = 8
MAX_GROUPS = 500


@dataclass(frozen=True, kw_only=True)
class Sensitive:
    column: str
    cuts: tuple[float, ...] = ()
    unknown: tuple[str, ...] = ()

    def numbers(self, table: DataTable) -> nw.Expr:
        return table.number(self.column, self.unknown)

    def groups(self, table: DataTable) -> nw.Expr:
        """The column as it stands, or the number of its band, with -1 for unknown."""
        if not self.cuts:
            return nw.col(self.column)
        values = self.numbers(table)
        passed = [(values >= cut).fill_null(False).cast(nw.Int32) for cut in self.cuts]
        return nw.sum_horizontal(*passed, values.is_null().cast(nw.Int32) * -1).cast(nw.Int32)


def band_names(cuts: Sequence[float]) -> list[str]:
    shown = [spelling.tidy(cut) for cut in cuts]
    return [f"under {shown[0]}", *(f"{low} to under {high}" for low, high in pairwise(shown)), f"{shown[-1]} and over"]


def read_sensitive(table: DataTable, specs: Sequence[str], unknown: Sequence[str], profile: Profile) -> list[Sensitive]:
    columns, meanings = [], {rule.name: rule.name for rule in profile.combine}
    for spec in dict.fromkeys(specs):
        name, points = split_bands(spec, table.columns)
        column = meanings[spec] = meanings[name] = table.column(name, "--sensitive")
        cuts = {cut for cut in map(spelling.number, points) if cut is not None and math.isfinite(cut)}
        if not cuts >= set(map(spelling.number, points)):
            raise InputError(f"in '{spec}', the cut points must be numbers, for example: --sensitive '{name}:25,40'")
        columns.append((column, tuple(sorted(cuts)) or _profile_cuts(table, column, profile)))
    if len(columns) > MAX_ATTRIBUTES:
        raise InputError(f"an audit takes at most {MAX_ATTRIBUTES} sensitive columns. Split it into several.")
    assignments, found = [Assignment.parse(text, meanings) for text in unknown], []
    for column, cuts_given in columns:
        if not cuts_given and len({spelling.key(value) for value in table.peek(column)}) > MAX_GROUPS + 1:
            raise too_many_groups(column)
        names = [None, column, *(rule.name for rule in profile.combine if has_word(column, rule.column))]
        values = tuple(assignment.value for assignment in assignments if assignment.column in names)
        found.append(Sensitive(column=column, cuts=cuts_given, unknown=values))
    return found


def has_word(name: str, words: Sequence[str]) -> bool:
    return bool(set(map(str.casefold, words)) & spelling.words(name))


def too_many_groups(column: str) -> InputError:
    return InputError(
        f"column '{column}' has more than {MAX_GROUPS} different values, which is too many groups to compare. "
        f"If it is an ID, choose another column. If it is a number, band it: --sensitive '{column}:25,40'"
    )


def _profile_cuts(table: DataTable, column: str, profile: Profile) -> tuple[float, ...]:
    """A profile's bands apply to a column of numbers that the user has not banded."""
    for word, cuts in profile.bands.items():
        if has_word(column, [word]):
            values = table.peek(column)
            numbers = [number for number in map(spelling.number, values) if number is not None]
            # Codes such as 1 to 5 for age groups are no ages.
            if len(numbers) > len(values) / 2 and max(numbers) >= min(cuts) / 2:
                return tuple(sorted(set(cuts)))
    return ()
