"""The one pass over the data: people counted by groups, stratum, label and decision."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.evidence.categories import UNKNOWN, Categories, encode
from fairaudit.evidence.cutoff import Cutoff
from fairaudit.evidence.query import is_no_count, query
from fairaudit.records.positives import Classes
from fairaudit.records.roles import MAX_GROUPS, Roles, too_many_groups
from fairaudit.records.system import System
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import DataTable


class Chances(NamedTuple):
    """For groups that are known as probabilities, with a last one for what those leave over."""

    known: Array
    sums: Array
    products: Array
    score_sums: Array
    score_squares: Array


@dataclass(frozen=True)
class Tally:
    """Each array has an entry for every combination of values that occurs. A code of -1 is 'no value'."""

    categories: list[Categories]
    #: A column for each sensitive attribute.
    codes: Array
    strata_names: list[str]
    strata: Array
    label_classes: Classes | None
    label: Array
    decision_classes: Classes | None
    decision: Array
    #: The recorded decisions before they are sorted into positive and negative.
    decision_names: list[str]
    decision_class: Array
    counted: Array
    scored: Array
    rows: Array
    #: The people and, with --weight, their weights and squared weights.
    layers: list[Array]
    #: Sums of each score's distance from `centre`, which keeps the variance of large scores accurate.
    centre: float
    score_sum: Array
    score_squares: Array
    chances: Chances | None

    @property
    def people(self) -> Array:
        return self.layers[0]

    @property
    def audited(self) -> Array:
        mask: Array = (self.decision >= 0) & self.counted
        return mask

    def sha256(self) -> str:
        """The same for the same counts, whatever the order of the rows."""
        cells = np.column_stack([self.codes, self.strata, self.label, self.decision])
        distinct, position = np.unique(cells, axis=0, return_inverse=True)
        people = np.bincount(position.ravel(), self.people).astype("<i8")
        names = repr([each.names for each in self.categories] + [self.strata_names]).encode()
        return hashlib.sha256(names + distinct.astype("<i8").tobytes() + people.tobytes()).hexdigest()


class _Cells:
    """What the query returned, as Python values and arrays."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self.frame, self.names = frame, set(frame.columns)

    def values(self, name: str) -> list[Any]:
        """With None for each engine's way of writing 'empty'."""
        column = self.frame[name]
        return [
            None if empty else value for value, empty in zip(column.to_list(), column.is_null().to_list(), strict=True)
        ]

    def sums(self, name: str, default: Array | None = None) -> Array:
        if name not in self.names:
            return np.zeros(len(self.frame)) if default is None else default
        values = np.array(self.values(name), dtype=float)
        return np.where(np.isnan(values), 0, values)

    def flags(self, name: str, default: bool = False) -> Array:
        return np.array(self.values(name), dtype=bool) if name in self.names else np.full(len(self.frame), default)


def count(system: System, records: DataTable, cutoff: Cutoff | None) -> Tally:
    """Group in the engine that holds the records, then tidy the spelling of what comes back."""
    roles, centre = system.roles, _centre(records, cutoff)
    cells = _Cells(records.collect(query(records, roles, cutoff, centre)))
    if not len(cells.frame):
        raise InputError(f"{records.name} has no rows to audit, so there is nothing to compare.")
    _refuse_impossible(cells, records, roles)
    rows = cells.sums("rows")
    people = cells.sums("people", cells.sums("records", rows))
    categories, codes = [], np.zeros((len(rows), len(roles.sensitive)), dtype=np.int32)
    for index, each in enumerate(roles.sensitive):
        values = cells.values(f"group {index}")
        found = (
            Categories.of_bands(each.bands)
            if each.cuts
            else Categories.of(values, people, system.config.unknown_in(each.column))
        )
        if len(found.names) > MAX_GROUPS:
            raise too_many_groups(each.column)
        _refuse_errors(records, each.column, values, found)
        categories.append(found)
        codes[:, index] = encode(values, found.code)

    label_classes = decision_classes = None
    label = np.where(cells.flags("labeled"), 0, -1)
    if roles.label and "label" in cells.names:
        values = cells.values("label")
        label_classes = system.positives.classify(roles.label, set(values))
        label = encode(values, label_classes.code)
    decision = np.where(cells.flags("scored"), cells.flags("positive"), -1) if cutoff else label
    names, classes = {}, np.zeros(len(rows), dtype=int)
    if "decision" in cells.names and roles.decision:
        values = cells.values("decision")
        decision_classes = system.positives.classify(roles.decision, set(values), label_classes)
        decision, names = encode(values, decision_classes.code), dict(sorted(decision_classes.names.items()))
        positions = {key: position for position, key in enumerate(names)}
        classes = encode(values, lambda value: positions.get(spelling.key(value), 0))
    elif "decision" in cells.names:
        decision = encode(cells.values("decision"), lambda value: -1 if value is None else value)
    strata_names, strata = _strata(cells, roles, people)
    return Tally(
        categories=categories,
        codes=codes,
        strata_names=strata_names,
        strata=strata,
        label_classes=label_classes,
        label=label,
        decision_classes=decision_classes,
        decision=decision,
        decision_names=list(names.values()),
        decision_class=classes,
        counted=cells.flags("counted", default=True),
        scored=cells.flags("scored"),
        rows=rows,
        layers=[people, *([cells.sums("weights"), cells.sums("squared weights")] if roles.weight else [])],
        centre=centre,
        score_sum=cells.sums("score sum"),
        score_squares=cells.sums("score squares"),
        chances=_chances(cells, len(roles.chances) + 1) if roles.chances else None,
    )


def _refuse_impossible(cells: _Cells, records: DataTable, roles: Roles) -> None:
    def where(column: str | None, wrong: Any) -> str:
        found = column and records.first(column, wrong(DataTable(records.source.frame, records.source).number(column)))
        return f", but {found[0]} has {found[1]}" if found else ""

    if cells.flags("bad count").any():
        place = where(roles.count, is_no_count)
        raise InputError(f"column '{roles.count}' must hold whole numbers of people{place}. Correct it.")
    if cells.flags("bad weight").any() or not np.isfinite(cells.sums("squared weights")).all():
        place = where(roles.weight, lambda value: (value < 0) | ~value.is_finite())
        raise InputError(f"column '{roles.weight}' must hold weights of 0 or more{place}. Correct it.")
    if cells.flags("bad chance").any():
        raise InputError(
            "each --group-probability must be between 0 and 1, and a row's must add up to at most 1. "
            "If they are percentages, divide them by 100."
        )
    if not np.isfinite(cells.sums("score squares")).all():
        place = where(roles.score, lambda value: ~value.is_finite())
        raise InputError(f"scores cannot be infinite{place}. Correct it, or empty the cell to leave it out.")


def _refuse_errors(records: DataTable, column: str, values: list[Any], found: Categories) -> None:
    """A failed lookup in a spreadsheet is no group."""
    for name in filter(spelling.is_error, found.names):
        raw = list({value for value in values if spelling.key(value) == spelling.key(name)})
        place = column in records.source.frame.columns and records.first(column, nw.col(column).is_in(raw))
        raise InputError(
            f"in column '{column}', {place[0] if place else 'a row'} has the spreadsheet error '{name}'. Correct it, "
            f"or count those people as of unknown group with --unknown '{name}'"
        )


def _centre(records: DataTable, cutoff: Cutoff | None) -> float:
    if cutoff or "score" not in records.columns:
        return cutoff.value if cutoff else 0.0
    return float(np.median(records.peek("score") or [0]))


def _strata(cells: _Cells, roles: Roles, people: Array) -> tuple[list[str], Array]:
    if not roles.strata:
        return [], np.zeros(len(people), dtype=int)
    columns = [cells.values(f"stratum {index}") for index in range(len(roles.strata))]
    found = [Categories.of(values, people) for values in columns]
    codes = np.column_stack([encode(values, each.code) for values, each in zip(columns, found, strict=True)])
    distinct, position = np.unique(codes, axis=0, return_inverse=True)
    labels = [[*each.names, UNKNOWN] for each in found]
    names = [" & ".join(label[code] for label, code in zip(labels, row, strict=True)) for row in distinct.tolist()]
    return names, position.ravel()


def _chances(cells: _Cells, groups: int) -> Chances:
    def each(name: str) -> Array:
        return np.column_stack([cells.sums(f"{name} {index}") for index in range(groups)])

    products = [[cells.sums(f"chance {min(j, k)} by {max(j, k)}") for k in range(groups)] for j in range(groups)]
    return Chances(
        cells.flags("has chances"), each("chance"), np.transpose(products), each("chance score"), each("chance square")
    )
