"""What ``fairaudit init`` proposes for a table, from its columns' names and values."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.records.identity import named_like_ids
from fairaudit.records.lookalikes import lookalikes
from fairaudit.records.roles import MAX_CLASSES
from fairaudit.records.summaries import COUNTS, SELECTIONS, summary_columns
from fairaudit.records.unknowns import AMBIGUOUS, means_no_value, means_unknown
from fairaudit.tables.batch import Batch
from fairaudit.tables.dates import holds_dates, read_dates, soon
from fairaudit.tables.numbers import as_number
from fairaudit.tables.table import DataTable

_WORDS = {
    "sensitive": "sex gender race ethnicity ethnic age disability disabled religion nationality veteran",
    "birth": "birth birthdate birthday dob born",
    "decision": "decision selected prediction predicted status disposition result action",
    "label": "label outcome target truth actual y",
    "score": "score probability proba",
    "time": "date time applied submitted created received",
    "favorable": "hired hire approved admitted accepted promoted offer offered advanced passed pass originated",
    "adverse": "denied deny rejected flagged terminated laid",
    "no outcome": "withdrew withdrawn cancelled canceled pending duplicate incomplete",
    "negation": "not no non declined rejected",
    "us-employment": "advanced hired hire promoted terminated laid requisition candidate employee interview",
    "us-lending": "loan mortgage credit borrower debt repaid originated",
}
WORDS = {kind: frozenset(words.split()) for kind, words in _WORDS.items()}
#: More than this many values are no groups, even allowing for several spellings of each.
MOST_SPELLINGS = 60
#: Of a column's values, only the commonest are looked at.
MOST_VALUES = 5_000


class Guesses:
    """`values` has each column's rows with each value, among the table's first batch of rows."""

    def __init__(self, table: DataTable) -> None:
        if (first := next(table.batches(table.frame), None)) is None:
            raise InputError(f"{table.name} has no rows below its header.")
        self.table, self.rows, batch = table, len(first), Batch(first)
        nested = table.nested(table.named_columns)
        self.values = {name: _counted(batch, name) for name in table.named_columns if name not in nested}

    def is_numeric(self, column: str) -> bool:
        values = [value for value in list(self.values[column])[:200] if not means_no_value(value, column)]
        return bool(values) and all(as_number(value, guess=True) is not None for value in values)

    def is_few(self, column: str) -> bool:
        return len(self.values[column]) <= MAX_CLASSES

    def named(self, *kinds: str) -> list[str]:
        return [name for name in self.values if any(_has(name, kind) for kind in kinds)]

    def options(self) -> dict[str, Any]:
        """Only those for which there is a guess."""
        options = {"profile": self.profile, **self._groups(), **self._outcome()}
        ids = [name for name in named_like_ids(list(self.values)) if not options.get("count")]
        options["id"] = next(iter(ids), None)
        if self.profile == "us-lending":
            options["reference"] = [self._reference(spec, options["recode"]) for spec in options["sensitive"]]
        return {name: value for name, value in options.items() if value}

    @cached_property
    def profile(self) -> str | None:
        texts = [
            *self.values,
            *(value for name in self.named("decision") if self.is_few(name) for value in self.values[name]),
        ]
        hints = {name: sum(_has(text, name) for text in texts) for name in ("us-lending", "us-employment")}
        return max(hints, key=hints.__getitem__) if any(hints.values()) else None

    @cached_property
    def time(self) -> str | None:
        return next(
            (name for name in self.named("time") if not _has(name, "birth") and holds_dates(self.values[name])), None
        )

    def _groups(self) -> dict[str, Any]:
        births = [name for name in self.named("birth") if holds_dates(self.values[name])]
        numbers = [name for name in self.named("sensitive") if self.is_numeric(name) and not self.is_few(name)]
        births = [] if any("age" in spelling.words(name) for name in numbers) else births[:1]
        groups = [
            name for name in self.named("sensitive") if len(self.values[name]) <= MOST_SPELLINGS and name not in numbers
        ]
        # A published table often calls its one column of groups just that.
        unnamed = [name for name in self.values if spelling.key(name) in ("group", "category") and self.is_few(name)]
        groups = groups or unnamed
        # The employment profile has cuts of its own.
        cut = {"us-employment": "", "us-lending": ":62"}.get(self.profile or "", ":40")
        banded = [
            name + (cut if name in births or "age" in spelling.words(name) else ":40") for name in numbers + births
        ]
        unknown, recode = [], {}
        for name in groups:
            silent = [
                value for value in self.values[name] if means_unknown(value, name) or spelling.key(value) in AMBIGUOUS
            ]
            unknown += [f"{name}={value}" for value in silent]
            recode[name] = lookalikes({value: rows for value, rows in self.values[name].items() if value not in silent})
        return {
            "sensitive": groups + banded,
            "as_of": self._last_day() if births else None,
            "unknown": unknown,
            "recode": {name: pairs for name, pairs in recode.items() if pairs},
        }

    def _last_day(self) -> date:
        if time := self.time:
            with suppress(InputError):
                days = read_dates(
                    self.table, time, self.values[time], lambda value: means_no_value(value, time), soon()
                )
                return max(days.values())
        return date.today()

    def _outcome(self) -> dict[str, Any]:
        counts = [
            name for name in self.values if spelling.words(name) and spelling.words(name) <= COUNTS | {"number", "of"}
        ]
        count = next((name for name in counts if self.is_numeric(name) and not named_like_ids([name])), None)
        for name in (name for name in self.values if count and spelling.words(name) & SELECTIONS):
            if summary_columns(self.table, name, count):
                return {"count": count, "selected": name, "positive_is": _direction(name)}
        decisions = self.named("favorable", "adverse") + self.named("decision")
        decision = next((name for name in decisions if self.is_few(name) and not _has(name, "sensitive")), None)
        labels = [
            name
            for name in self.named("label")
            if name != decision and (self._is_yes_or_no(name) or self.is_numeric(name))
        ]
        options: dict[str, Any] = {"decision": decision, "label": next(iter(labels), None), "count": count}
        if decision is None:
            return options | {"score": next(filter(self.is_numeric, self.named("score")), None)}
        values = sorted(self.values[decision])
        options["exclude"] = [f"{decision}={value}" for value in values if _has(value, "no outcome")]
        if all(spelling.truth(value) is not None or _has(value, "no outcome") for value in values):
            return options | {"positive_is": _direction(decision)}
        favorable = [value for value in values if _has(value, "favorable") and not _has(value, "negation")]
        return options | {
            "positive": [f"{decision}={value}" for value in favorable],
            "positive_is": favorable and "favorable",
        }

    def _is_yes_or_no(self, column: str) -> bool:
        return all(spelling.truth(value) is not None or means_no_value(value, column) for value in self.values[column])

    def _reference(self, spec: str, recode: Mapping[str, Mapping[str, str]]) -> str:
        """The group that a lender's analysis is usually against, or else the largest."""
        if spec not in self.values:
            column, _, cut = spec.rpartition(":")
            return f"{column}=under {cut}"
        names = [recode.get(spec, {}).get(value, value) for value, _ in self.values[spec].most_common()]
        names = [name for name in names if not means_unknown(name, spec) and spelling.key(name) not in AMBIGUOUS]
        usual = [name for name in names if spelling.key(name) in ("white", "male", "m")]
        return f"{spec}={next(iter(usual + names), '')}"


def _counted(batch: Batch, column: str) -> Counter[str]:
    """Each value goes by its commonest spelling."""
    values, positions = batch.distinct(column)
    rows = np.bincount(positions % len(values), minlength=len(values)).tolist()
    names: dict[str, str] = {}
    counted: Counter[str] = Counter()
    for position in np.argsort(rows, kind="stable")[::-1][:MOST_VALUES].tolist():
        if name := spelling.tidy(values[position]):
            counted[names.setdefault(name.casefold(), name)] += rows[position]
    return counted


def _has(text: str, kind: str) -> bool:
    return bool(spelling.words(text) & WORDS[kind])


def _direction(column: str) -> str | None:
    """'Selected' tells nothing, since people are selected for layoffs too."""
    kinds = [kind for kind in ("favorable", "adverse") if _has(column, kind)]
    return kinds[0] if len(kinds) == 1 and not spelling.words(column) & {"not", "no"} else None
