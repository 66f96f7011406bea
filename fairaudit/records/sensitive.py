"""The sensitive columns: their bands, and the values that mean that a person's group is not known."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import narwhals as nw

from fairaudit import spelling
from fairaudit.assignments import Assignment, split_bands
from fairaudit.config import Config
from fairaudit.errors import InputError
from fairaudit.profiles import Profile
from fairaudit.records.typed_numbers import refuse_misread
from fairaudit.records.unknowns import means_unknown
from fairaudit.tables.dates import holds_dates
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import BATCH_ROWS, DataTable

MAX_ATTRIBUTES = 8
MAX_GROUPS = 500


@dataclass(frozen=True, kw_only=True)
class Sensitive:
    column: str
    cuts: tuple[float, ...] = ()
    #: The values that the user says mean that the group is not known, and those that are groups whatever they say.
    unknown: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    #: For a column of numbers, the words in it that plainly mean the same.
    non_answers: tuple[str, ...] = ()
    #: Where the profile protects only the older: from what age, and the further ages at which it compares them.
    protected_from: float | None = None
    further_cuts: tuple[float, ...] = ()
    #: Whether its ages come from dates of birth.
    is_age: bool = False
    #: The cuts as the user typed them.
    typed: tuple[str, ...] = field(default=(), compare=False)

    def is_unknown(self, value: object) -> bool:
        key = spelling.key(value)
        if key in map(spelling.key, self.unknown):
            return True
        return key not in map(spelling.key, self.known) and means_unknown(value, self.column)

    def numbers(self, table: DataTable) -> nw.Expr:
        return table.number(self.column, [*self.unknown, *self.non_answers])

    def groups(self, table: DataTable) -> nw.Expr:
        """The column as it stands, or the number of its band, with -1 for unknown."""
        if not self.cuts:
            return nw.col(self.column)
        values = self.numbers(table)
        refuse_misread(table, self.column, self.typed, "the cut points")
        passed = [(values >= cut).fill_null(False).cast(nw.Int32) for cut in self.cuts]
        return nw.sum_horizontal(*passed, values.is_null().cast(nw.Int32) * -1).cast(nw.Int32)


def band_names(cuts: Sequence[float]) -> list[str]:
    shown = [spelling.tidy(cut) for cut in cuts]
    return [f"under {shown[0]}", *(f"{low} to under {high}" for low, high in pairwise(shown)), f"{shown[-1]} and over"]


def read_sensitive(table: DataTable, config: Config, profile: Profile, ages: Collection[str]) -> list[Sensitive]:
    columns, meanings = [], {rule.name: rule.name for rule in profile.combine}
    for spec in dict.fromkeys(config.sensitive):
        name, points = split_bands(spec, table.columns)
        column = meanings[spec] = meanings[name] = table.column(name, "--sensitive")
        cuts = read_cuts(table, column, points, "--sensitive")
        columns.append(
            _with_profile(
                Sensitive(column=column, cuts=cuts, is_age=column in ages, typed=tuple(points)), table, profile
            )
        )
    if len(columns) > MAX_ATTRIBUTES:
        raise InputError(f"an audit takes at most {MAX_ATTRIBUTES} sensitive columns. Split it into several.")

    def values_for(column: str, texts: Sequence[str]) -> tuple[str, ...]:
        names = [None, column, *(rule.name for rule in profile.combine if has_word(column, rule.column))]
        assignments = [Assignment.parse(text, meanings) for text in texts]
        return tuple(assignment.value for assignment in assignments if assignment.column in names)

    found = []
    for sensitive in columns:
        column = sensitive.column
        unknown, known = values_for(column, config.unknown), values_for(column, config.known)
        for value in (value for value in known if spelling.find(value, unknown) is not None):
            raise InputError(f"'{value}' is both --known and --unknown in '{column}'. Keep one, or write COL=VALUE.")
        if not sensitive.cuts and len({spelling.key(value) for value in table.peek(column)}) > MAX_GROUPS + 1:
            raise too_many_groups(column)
        non_answers = _non_answers(table, column) if sensitive.cuts else ()
        found.append(replace(sensitive, unknown=unknown, known=known, non_answers=non_answers))
    return found


def read_cuts(table: DataTable, column: str, points: Sequence[str], flag: str) -> tuple[float, ...]:
    cuts = [cut for cut in map(as_number, points) if cut is not None and math.isfinite(cut)]
    if not points:
        return ()
    spec, first = f"{column}:{','.join(points)}", table.peek(column)
    if len(cuts) < len(points):
        raise InputError(f"in '{spec}', the cut points must be numbers, for example: {flag} '{column}:25,40'")
    if holds_dates(first) and not table.schema[column].is_numeric():
        remedy = "If they are dates of birth, add --as-of with the date of the decisions."
        raise InputError(f"in '{spec}', '{column}' holds dates, which cannot be banded as numbers. {remedy}")
    numbers = [number for value in first if (number := as_number(value)) is not None]
    is_one_number = re.fullmatch(r"\d{1,3}(,\d{3})+", ",".join(points)) and min(numbers, default=0) >= cuts[0]
    if (
        is_one_number
        or any(low >= high for low, high in pairwise(cuts))
        or any(re.match(r"0\d\d", one) for one in points)
    ):
        raise InputError(
            f"in '{spec}', the cut points must rise, and each comma separates two of them. Write them from the lowest "
            f"up, with no thousands separator, for example: {flag} '{column}:25000,50000'"
        )
    return tuple(cuts)


def read_stratum(table: DataTable, spec: str) -> Sensitive:
    """A column of strata is banded as a sensitive one is."""
    name, points = split_bands(spec, table.columns)
    column = table.column(name, "--strata")
    cuts = read_cuts(table, column, points, "--strata")
    return Sensitive(
        column=column, cuts=cuts, typed=tuple(points), non_answers=_non_answers(table, column) if cuts else ()
    )


def _non_answers(table: DataTable, column: str) -> tuple[str, ...]:
    """Among the first rows. A word that first comes later is refused as no number, and --unknown settles it."""
    if table.schema[column].is_numeric():
        return ()
    first = table.frame.head(BATCH_ROWS).select(nw.col(column).cast(nw.String))
    texts = table.collect(first.filter(~nw.col(column).str.contains(r"\d").fill_null(True)).unique())[column]
    return tuple(sorted({spelling.tidy(text) for text in texts.to_list() if means_unknown(text, column)}))


def has_word(name: str, words: Sequence[str]) -> bool:
    return bool(set(map(str.casefold, words)) & spelling.words(name))


def too_many_groups(column: str, finding: str = f"has more than {MAX_GROUPS} different values") -> InputError:
    return InputError(
        f"column '{column}' {finding}, which is too many groups to compare. If it is an ID, choose another column. "
        f"If it is a number, band it: --sensitive '{column}:25,40'. "
        "If it is a date of birth, do that and add --as-of DATE."
    )


def _with_profile(sensitive: Sensitive, table: DataTable, profile: Profile) -> Sensitive:
    """A profile's bands apply to a column of numbers that the user has not banded."""
    for word, points in (profile.bands | profile.protects_older).items():
        if not has_word("age" if sensitive.is_age else sensitive.column, [word]) or not points:
            continue
        cuts, is_older = tuple(sorted(set(points))), word in profile.protects_older
        sensitive = replace(sensitive, protected_from=cuts[0] if is_older else None)
        values = table.peek(sensitive.column)
        numbers = [number for number in map(as_number, values) if number is not None]
        # Codes such as 1 to 5 for age groups are no ages.
        if not sensitive.cuts and len(numbers) > len(values) / 2 and max(numbers) >= cuts[0] / 2:
            return (
                replace(sensitive, cuts=cuts[:1], further_cuts=cuts[1:]) if is_older else replace(sensitive, cuts=cuts)
            )
    return sensitive
