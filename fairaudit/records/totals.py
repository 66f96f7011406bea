"""Rows of totals in a table of counts, whose people would be counted twice. A word alone does not make one."""

import re
import shlex
from collections.abc import Iterator, Sequence

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.errors import InputError
from fairaudit.records.roles import wanted_columns
from fairaudit.stats import Array
from fairaudit.tables.batch import Batch, combinations
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import DataTable

#: Totals are typed into tables that people read, which are shorter and narrower than this.
MOST_ROWS, MOST_COLUMNS = 100_000, 40
#: A total may be this much over the sum of its rows, where small ones were withheld.
WITHHELD = 1.1
_WORD = re.compile(r"\b(sub|grand)?tota(l|ls|le|al|ux)\b|\b(all|overall|sum|everyone|combined)\b|gesamt|summe|ensemble")


def says_total(value: object) -> bool:
    return bool(_WORD.search(spelling.key(value)))


def refuse_totals(table: DataTable, config: Config) -> None:
    """They are looked for among all the rows, since a filter may drop some of those that a total adds up."""
    count, roles = table.column(config.count or "", "--count"), set(map(spelling.key, wanted_columns(config)))
    names = [name for name in table.columns[:MOST_COLUMNS] if name != count and name in table.original.columns]
    names = [name for name in names if spelling.key(name) != spelling.key(config.selected) and not table.nested([name])]
    kept = {"kept": table.kept} if table.kept is not None else {}
    columns = {str(index): nw.col(name) for index, name in enumerate(names)}
    rows = Batch(table.collect(table.original.head(MOST_ROWS + 1).select(count=nw.col(count), **columns, **kept)))
    if not 2 < len(rows) <= MOST_ROWS:
        return
    values, positions = rows.distinct("count")
    people = np.array([as_number(value) or as_number(re.sub(r"\W", "", str(value))) or 0 for value in values])[
        positions
    ]
    cells = {name: _tidied(rows, str(index)) for index, name in enumerate(names)}
    keys = {name: own for name, own in cells.items() if _is_key(*own, has_role=spelling.key(name) in roles)}
    if not keys:
        return
    known = {spelling.key(part) for text in config.known for part in (text, text.partition("=")[2])} - {""}
    sensitive = {spelling.key(spec) for spec in config.sensitive}
    summary = Summary(people, list(keys.values()), [spelling.key(name) in sensitive for name in keys])
    is_kept = rows.flags("kept", default=True)
    if (row := summary.second_margin(is_kept)) is not None:
        open_columns = [
            (name, texts[codes[row]]) for name, (texts, codes) in keys.items() if says_total(texts[codes[row]])
        ]
        raise InputError(
            f"{table.name} counts the same people once for each of several columns, which cannot be audited together. "
            f"Audit one column at a time, for example with --where {shlex.quote('='.join(open_columns[0]))}"
        )
    found: dict[int, tuple[str, str]] = {}
    for column, are_totals in summary.totals():
        name, (texts, codes) = list(keys.items())[column]
        for row in np.flatnonzero(are_totals & is_kept).tolist():
            if spelling.key(text := texts[codes[row]]) not in known:
                found.setdefault(row, (name, text))
    if found:
        name, text = found[min(found)]
        remedy = " ".join(f"--exclude {shlex.quote('='.join(pair))}" for pair in dict.fromkeys(found.values()))
        raise InputError(
            f"row {table.row_number(min(found)):,}, whose {name} is '{text}', adds up other rows, so its people would "
            f"be counted twice. Leave such rows out with {remedy}"
            + (f", or if it is no total, add --known {shlex.quote(text)}" if text else "")
        )


def _tidied(rows: Batch, key: str) -> tuple[list[str], Array]:
    """A column's values, whatever their spelling, and each row's position among them."""
    values, positions = rows.distinct(key)
    texts = {spelling.key(value): spelling.tidy(value) for value in values}
    order = {key: position for position, key in enumerate(texts)}
    return list(texts.values()), np.array([order[spelling.key(value)] for value in values])[positions]


def _is_key(texts: list[str], codes: Array, *, has_role: bool) -> bool:
    """Whether a column tells rows apart, unlike one of notes or of further figures."""
    is_blank = np.array([not text for text in texts])[codes]
    has_words = any(text and as_number(text, guess=True) is None for text in texts)
    return (
        has_role
        or any(map(says_total, texts))
        or (is_blank.mean() < 0.5 and (has_words or len(texts) <= len(codes) / 2))
    )


class Summary:
    def __init__(self, people: Array, columns: Sequence[tuple[list[str], Array]], are_groups: Sequence[bool]) -> None:
        self.people, self.are_groups = people, are_groups
        self.codes = np.column_stack([codes for _, codes in columns])
        self.words = np.column_stack([np.array(list(map(says_total, texts)))[codes] for texts, codes in columns])
        self.blanks = np.column_stack([np.array([not text for text in texts])[codes] for texts, codes in columns])

    def totals(self) -> Iterator[tuple[int, Array]]:
        """Each column that marks some rows as totals, and those rows."""
        people, worded = self.people, np.asarray(self.words.any(axis=1))
        for rows, free in self._alike(worded, self.words | self.blanks):
            column = int(self.words[rows].any(axis=0).argmax())
            # A subtotal may add up only the rows just above it, or just below.
            runs = np.cumsum(np.diff(worded, prepend=False))
            fits = np.zeros(len(people), dtype=bool)
            for block in (0 * runs, runs - worded, runs + worded):
                sums, parts = self._sums(~worded, free, block)
                fits |= (parts > self.are_groups[column]) & (sums <= people) & (people <= WITHHELD * sums)
            if free.all():
                fits |= self._adds_up_neighbours(~worded)
            # A value is a total if most of its rows are sums, or if most rows like them are.
            filled = rows & (people > 0)
            for some in (rows, *(rows & (self.codes[:, column] == code) for code in set(self.codes[rows, column]))):
                if fits[some & filled].sum() > (some & filled).sum() / 2:
                    yield column, some
        if worded.all() and self.words.shape[1] > 1:
            # Among margins alone, the grand total is the row with the most.
            yield int(np.argmax(self.are_groups)), self.words.all(axis=1) & (people == people.max())
        plain = ~worded & ~self.blanks.any(axis=1)
        for rows, free in self._alike(~worded & ~plain, self.blanks):
            if people[rows].sum() >= 20 and self._are_exact_sums(rows, plain, free):
                yield int(free.argmax()), rows
        for column, codes in enumerate(self.codes.T):
            rows = plain & (codes == np.bincount(codes, people * plain).argmax())
            free, figures = np.arange(self.codes.shape[1]) == column, people[plain].astype(int)
            # With no word to go by, round or few figures could add up by chance.
            is_telling = rows.sum() > 1 and people[rows].min() >= 20 and np.gcd.reduce(figures) < 5
            if is_telling and len(set(figures)) > 2 * rows.sum() and self._are_exact_sums(rows, plain & ~rows, free):
                yield column, rows

    def second_margin(self, kept: Array) -> int | None:
        """Where the kept rows are margins alone, such as each sex and then each race: a row of the second kind."""
        rows = np.flatnonzero(kept & (self.people > 0) & ~self.words.all(axis=1))
        if not len(rows) or not self.words[rows].any(axis=1).all():
            return None
        others = rows[(self.words[rows] != self.words[rows[0]]).any(axis=1)]
        return int(others[0]) if len(others) else None

    def _adds_up_neighbours(self, of: Array) -> Array:
        """Whether each row is exactly the sum of two or more of the rows `of` that end above it or start below it."""
        ends, place = np.append(0, np.cumsum(self.people[of])), np.cumsum(of)
        above, below = (
            np.searchsorted(ends, ends[place] + sign * self.people).clip(max=len(ends) - 1) for sign in (-1, 1)
        )
        fits = [(abs(ends[far] - ends[place]) == self.people) & (abs(far - place) > 1) for far in (above, below)]
        return np.asarray((fits[0] | fits[1]) & (self.people >= 20))

    @staticmethod
    def _alike(chosen: Array, free: Array) -> Iterator[tuple[Array, Array]]:
        """The chosen rows that leave the same columns open, and those columns."""
        for pattern in np.unique(free[chosen], axis=0) if chosen.any() else ():
            yield chosen & (free == pattern).all(axis=1), pattern

    def _are_exact_sums(self, rows: Array, of: Array, free: Array) -> bool:
        sums, parts = self._sums(of, free, np.zeros(len(rows), dtype=int))
        return bool(np.all((sums == self.people)[rows]) and np.all(parts[rows] > 1))

    def _sums(self, of: Array, free: Array, block: Array) -> tuple[Array, Array]:
        """For each row, the sum and the number of the rows `of` that are like it in every column that is not free."""
        _, kind = np.unique(combinations(np.column_stack([block, self.codes[:, ~free]])), return_inverse=True)
        return np.bincount(kind, self.people * of)[kind], np.bincount(kind, of)[kind]
