"""Typing the features for whichever model gets them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import narwhals as nw

from fairaudit.errors import InputError
from fairaudit.tables.features import TextFeature, known_text, text_features
from fairaudit.tables.table import PEEK_ROWS, DataTable

if TYPE_CHECKING:
    import pandas as pd

    from fairaudit.models.model import Model
    from fairaudit.stats.estimate import Array

#: A trial asks the model about this many rows at most, since each may cost money.
TRIAL_ROWS = 30
#: With this many columns to try, one trial first shows whether any is worth its own.
MANY_COLUMNS = 5
_NEVER_SEEN = "(no such value)"
#: Unlike None and NA, these are nobody's category.
_ONLY_BLANK = {"nan", "NaN", "<NA>"}

Columns = dict[str, nw.Expr]


class Typed(NamedTuple):
    columns: Columns
    #: Whether the spaces around a text file's values are removed.
    stripped: bool


def typed_features(table: DataTable, features: Sequence[str], groups: Collection[str], model: Model | None) -> Typed:
    """A user's `model` gets the types that it learned. Without one, text such as $1,200 becomes numbers."""
    columns = {name: nw.col(name) for name in features}
    if model is None:
        decimals = {name: nw.col(name).cast(nw.Float64) for name in features if table.schema[name] == nw.Decimal}
        meant = {text.name: text.as_it_is_meant(strip=table.untyped) for text in text_features(table, features, groups)}
        return Typed(columns | decimals | meant, table.untyped)
    return _Reading(table=table, model=replace(model, features=list(features)), groups=groups).choose(columns)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Reading:
    """What the model says of its features settles how text is read. Where it says too little, a trial does."""

    table: DataTable
    model: Model
    groups: Collection[str]

    @cached_property
    def words(self) -> dict[str, set[str]]:
        """The text that it learned, for each of a text file's columns whose first cells have some of it."""
        found = {}
        for name, known in self.model.categories.items():
            words = {value for value in known if isinstance(value, str)}
            if words and self.table.untyped and self.table.schema[name] == nw.String:
                cells = self.table.peek(name)
                # With none of them, it may have learned the text of pandas' numbers, such as "7.0" for the file's 7.
                if not words.isdisjoint([*cells, *map(str.strip, cells)]):
                    found[name] = words
        return found

    @cached_property
    def texts(self) -> list[TextFeature]:
        """The other columns of text, which take a pass over the rows."""
        return text_features(self.table, [name for name in self.model.features if name not in self.words], self.groups)

    def choose(self, columns: Columns) -> Typed:
        # pandas reads 'a, Private' as ' Private'.
        strip = self.table.untyped and all(text == text.strip() for text in self.model.learned_texts)
        typed = self._typed(columns, strip)
        padded = [text.name for text in self.texts if text.is_padded and not self.model.categories.get(text.name)]
        if strip and padded:
            unstripped = self._typed(columns, strip=False)
            if self._recognised(unstripped, padded) > self._recognised(typed, padded):
                typed, strip = unstripped, False
        self._refuse_other_spacing(typed)
        return Typed(typed, strip)

    def _typed(self, columns: Columns, strip: bool) -> Columns:
        categories = self.model.categories
        columns = columns | {text.name: self._as_declared(text, strip) for text in self.texts}
        for name, words in self.words.items():
            columns[name] = known_text(name, words, is_group=name in self.groups, strip=strip)
        undeclared = [text for text in self.texts if text.name not in categories]
        left = {text: cell for text in undeclared if (cell := text.number_left_as_text)}
        # The first rows may all be plain, and many models cast such text themselves.
        if left and self._answers(self._rows(columns), {text.name: cell for text, cell in left.items()}) is None:
            as_meant = columns | {text.name: text.as_it_is_meant(strip) for text in left}
            columns = columns if self._answers(self._rows(as_meant)) is None else as_meant
        for text in self.texts:
            if categories.get(text.name) == [] and text.is_changed_by_pandas:
                as_read = columns | {text.name: text.as_pandas_reads_it(strip)}
                if self._recognised(as_read, [text.name]) > self._recognised(columns, [text.name]):
                    columns = as_read
        return self._keeping_words(self._keeping_codes(columns, undeclared, strip), undeclared, strip)

    def _keeping_codes(self, columns: Columns, texts: Sequence[TextFeature], strip: bool) -> Columns:
        """pandas makes 501 of 00501. A model that says nothing of a column may still know it as text."""
        learned = self.model.learned_texts
        codes = {
            text.name: text.as_text(strip)
            for text in texts
            if text.is_changed_by_pandas
            and (text.is_code or (learned and learned >= {*self.table.peek(text.name)[:3]}))
        }
        # It may fail as long as any one of them is wrong.
        if (
            codes
            and self._answers(self._rows(columns)) is None
            and self._answers(self._rows(columns | codes)) is not None
        ):
            return columns | codes
        for name, as_text in codes.items():
            if self._recognised(columns | {name: as_text}, [name]) > self._recognised(columns, [name]):
                columns = columns | {name: as_text}
        return columns

    def _keeping_words(self, columns: Columns, texts: Sequence[TextFeature], strip: bool) -> Columns:
        """pandas makes a blank of None or NA, which the model may know as a category."""
        texts = [text for text in texts if self.table.untyped and not text.is_changed_by_pandas and not text.is_group]
        if not (words := sorted({word for text in texts for word in text.blank_words} - _ONLY_BLANK)):
            return columns
        rows, kept = self._rows(columns), {text: list[str]() for text in texts}

        def knows(word: str, some: Sequence[TextFeature]) -> bool:
            own, unseen = (
                self._answers(rows.assign(**{text.name: cell for text in some})) for cell in (word, _NEVER_SEEN)
            )
            return own is not None and bool(_differ(own, unseen).any())

        for word in words:
            having = [text for text in texts if word in text.blank_words]
            for text in having if len(having) < MANY_COLUMNS or knows(word, having) else ():
                kept[text] += [word] if knows(word, [text]) else []
        return columns | {text.name: text.as_text(strip, keep=known) for text, known in kept.items() if known}

    def _as_declared(self, text: TextFeature, strip: bool) -> nw.Expr:
        known = self.model.categories.get(text.name)
        if known is None or not self.table.untyped:
            return text.as_pandas_reads_it(strip)
        if not known:
            return text.as_text(strip, keep=text.blank_words)
        is_meant = text.number_left_as_text and not any(isinstance(value, str) for value in known)
        return text.as_it_is_meant(strip) if is_meant else text.as_pandas_reads_it(strip)

    def _refuse_other_spacing(self, columns: Columns) -> None:
        """The model would take every value for one that it has never seen."""
        for name in [*self.words, *(text.name for text in self.texts if self.model.categories.get(text.name))]:
            known = [value for value in self.model.categories[name] if isinstance(value, str)]
            values = self._first.select(columns[name].alias(name))[name].to_list()
            cells = [cell for cell in dict.fromkeys(values) if isinstance(cell, str)]
            learned = {value.strip(): value for value in known}
            if set(known).isdisjoint(cells) and (
                cell := next((text for text in cells if text.strip() in learned), None)
            ):
                raise InputError(
                    f"{self.model.name} learned '{learned[cell.strip()]}', but column '{name}' has '{cell}', with "
                    "other spaces around it. Write the column as it was in training."
                )

    @cached_property
    def _first(self) -> nw.DataFrame[Any]:
        return self.table.collect(self.table.frame.head(PEEK_ROWS))

    def _rows(self, columns: Columns, varied: Sequence[str] = ()) -> pd.DataFrame:
        """A few of the first rows, among them one for as many of the `varied` columns' values as there is room for."""
        rows = self._first.select(**columns).to_pandas().dropna(how="all")
        if varied:
            cells = self._first.select(varied).to_pandas().loc[rows.index]
            new_values = sum(~cells[name].duplicated() & cells[name].notna() for name in varied)
            rows = rows.loc[new_values.sort_values(ascending=False, kind="stable").index]  # type: ignore[union-attr]
        return rows.head(TRIAL_ROWS).copy()

    def _answers(self, rows: pd.DataFrame, first_row: Mapping[str, str] = {}) -> Array | None:
        """The model's finest output. None if it cannot predict from the rows."""
        for name, cell in first_row.items():
            rows.loc[rows.index[:1], name] = cell
        methods = [name for name in ("predict_proba", "decision_function") if hasattr(self.model.estimator, name)]
        try:
            return self.model.output(rows, *methods[:1])
        except InputError:
            return None

    def _recognised(self, columns: Columns, names: Sequence[str]) -> int:
        """For how many rows the model answers otherwise than if those columns held a value that it never saw."""
        rows = self._rows(columns, names)
        if (answers := self._answers(rows)) is None:
            return -1
        if (unseen := self._answers(rows.assign(**dict.fromkeys(names, _NEVER_SEEN)))) is None:
            return len(rows)
        return int(_differ(answers, unseen).sum())


def _differ(answers: Array, others: Array | None) -> Array:
    """For each row. No answer at all differs from any."""
    import numpy as np
    import pandas as pd

    if others is None:
        return np.ones(len(answers), dtype=bool)
    differs = (answers != others) & ~(pd.isna(answers) & pd.isna(others))
    return np.asarray(differs.reshape(len(answers), -1).any(axis=1))
