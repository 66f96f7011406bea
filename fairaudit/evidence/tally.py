"""The one pass over the data: people counted by groups, stratum, label and decision."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import narwhals as nw
import numpy as np

from fairaudit import spelling
from fairaudit.errors import InputError
from fairaudit.evidence.clusters import Clusters, cluster
from fairaudit.evidence.coding import UNKNOWN, Coding, codes_of
from fairaudit.evidence.query import is_no_count, query
from fairaudit.evidence.totals import are_blank, refuse_row_of_totals
from fairaudit.records.decision_rule import Cutoff
from fairaudit.records.records import Column, Records
from fairaudit.stats.estimate import Array
from fairaudit.tables.batch import Batch, combinations

#: Up to this many rows, every value of a column that may be an id is looked at for repeats. Beyond it, a sample is.
ALL_IDS_UP_TO = 2_000_000


class GroupProbabilities(NamedTuple):
    """For groups that are known as probabilities, with a last one for what those leave over."""

    known: Array
    sums: Array
    products: Array
    score_sums: Array
    score_squares: Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Tally:
    """Each array has an entry for every combination of values that occurs: a cell. A code of -1 is 'no value'."""

    records: Records
    cutoff: Cutoff | None
    coding: Coding
    #: A column for each sensitive attribute.
    groups: Array
    #: For a column with further cuts, by its key: how many of them each cell has passed.
    bands: dict[str, Array]
    #: Each cell's stratum, and for each stratum its code in every column of strata.
    stratum: Array
    strata: Array
    label: Array
    decision: Array
    #: The position of the recorded decision among `decision_names`, before it is sorted into positive and negative.
    recorded: Array
    decision_names: list[str]
    #: Whether anything is written of a cell's groups, if only that they are not known.
    has_group: Array
    counted: Array
    scored: Array
    rows: Array
    #: The people and, with --weight, their weights and squared weights.
    layers: list[Array]
    #: Sums of each score's distance from `centre`, which keeps the variance of large scores accurate.
    centre: float
    score_sum: Array
    score_squares: Array
    probabilities: GroupProbabilities | None
    #: None unless some person has several rows.
    clusters: Clusters | None = None
    #: The columns that may be ids with repeats.
    maybe_repeated: Sequence[Column] = ()
    #: One that repeats but was not taken for an id, and the sensitive column in which its repeats differ.
    doubted_id: tuple[str, str] | None = None

    @property
    def people(self) -> Array:
        return self.layers[0]

    @cached_property
    def audited(self) -> Array:
        return np.asarray((self.decision >= 0) & self.counted)

    @cached_property
    def strata_names(self) -> list[str]:
        names = [[*categories.names, UNKNOWN] for categories in self.coding.strata.values()]
        return [" & ".join(map(list.__getitem__, names, codes)) for codes in self.strata.tolist() if codes]

    def labeled_by_decision(self) -> dict[int, tuple[float, float]]:
        """For each decision that anyone got, 1 before 0: the people who got it, and those of them with a label."""
        got = {decision: self.people * (self.audited & (self.decision == decision)) for decision in (1, 0)}
        return {code: (people.sum(), people @ (self.label >= 0)) for code, people in got.items() if people.any()}

    def sha256(self) -> str:
        """The same for the same counts, whatever the order of the rows."""
        cells = np.column_stack([self.groups, self.stratum, self.label, self.decision])
        _, first, position = np.unique(combinations(cells), return_index=True, return_inverse=True)
        people = np.bincount(position, self.people).astype("<i8")
        names = repr([categories.names for categories in self.coding.groups.values()] + [self.strata_names]).encode()
        return hashlib.sha256(names + cells[first].astype("<i8").tobytes() + people.tobytes()).hexdigest()


def count(records: Records, coding: Coding | None = None) -> Tally:
    """Group in the engine that holds the records, then tidy the spelling of what comes back."""
    table, cutoff = records.table, records.cutoff()
    centre = cutoff.value if cutoff else float(np.median(table.peek("score") or [0])) if records.having("score") else 0
    cells, by_person = query(records, cutoff, centre)
    if not len(cells):
        raise InputError(f"{table.name} has no rows to audit, so there is nothing to compare.")

    def sums(name: str, otherwise: str = "") -> Array:
        values = cells.numbers(name if name in cells else otherwise, 0)
        return np.where(np.isnan(values), 0, values)

    _refuse_impossible(cells, sums, records)
    people = sums("people", "records")
    blank = are_blank(cells, records) & ~cells.flags("has probabilities")
    if coding is None and not records.having("count"):
        refuse_row_of_totals(cells, records, blank, centre)
    coding = coding or Coding.learn(cells, people, records)
    coded, strata = coding.apply(cells), codes_of(cells, coding.strata)
    _, first, stratum = np.unique(combinations(strata), return_index=True, return_inverse=True)
    keys, recorded = sorted(coding.decision.names) if coding.decision else [], np.zeros(len(cells), dtype=int)
    if keys:
        values, positions = cells.distinct("decision")
        recorded = np.array([keys.index(key) if key in keys else 0 for key in map(spelling.key, values)])[positions]
    tally = Tally(
        records=records,
        cutoff=cutoff,
        coding=coding,
        groups=coded.groups,
        bands={key: cells.numbers(key).astype(int) for key in records.keys("band")},
        stratum=stratum,
        strata=strata[first],
        label=coded.label,
        decision=coded.decision,
        recorded=recorded,
        decision_names=[coding.decision.names[key] for key in keys] if coding.decision else [],
        has_group=~blank,
        counted=cells.flags("counted", default=True),
        scored=cells.flags("scored"),
        rows=sums("rows", "records"),
        layers=[people, *([sums("weights"), sums("squared weights")] if records.having("weight") else [])],
        centre=centre,
        score_sum=sums("score sum"),
        score_squares=sums("score squares"),
        probabilities=_probabilities(cells, sums, len(records.having("probability"))),
        maybe_repeated=[column for column in records.having("maybe id") if _may_repeat(cells, column)],
    )
    if by_person is None:
        return tally
    clusters = cluster(by_person, cells, tally.groups, tally.audited, records.having("id")[0].name)
    has_repeats = clusters.audited < people[tally.audited].sum() or records.having("weight")
    return replace(tally, clusters=clusters) if has_repeats else tally


def _may_repeat(cells: Batch, column: Column) -> bool:
    rows, key = cells.numbers("records"), f"{column.key} sampled"
    if key not in cells or rows.sum() <= ALL_IDS_UP_TO:
        return True
    values, positions = cells.distinct(key)
    times = np.bincount(positions % len(values), rows).tolist()
    return any(seen > 1 for value, seen in zip(values, times, strict=True) if spelling.key(value))


def _refuse_impossible(cells: Batch, sums: Callable[[str], Array], records: Records) -> None:
    roles, table = records.roles, records.table

    def where(column: str | None, wrong: Callable[[nw.Expr], nw.Expr]) -> str:
        found = column and table.first(
            column, wrong(table.with_frame(table.original).number(column, whole=column == roles.count))
        )
        return f", but {found[0]} has {found[1]}" if found else ""

    if cells.flags("bad count").any():
        place = where(roles.count, is_no_count)
        raise InputError(f"column '{roles.count}' must hold whole numbers of people{place}. Correct it.")
    if cells.flags("bad weight").any() or not np.isfinite(sums("squared weights")).all():
        place = where(roles.weight, lambda value: (value < 0) | ~value.is_finite())
        raise InputError(f"column '{roles.weight}' must hold weights of 0 or more{place}. Correct it.")
    if cells.flags("bad probability").any():
        raise InputError(
            "each --group-probability must be between 0 and 1, and a row's must add up to at most 1. "
            "If they are percentages, divide them by 100."
        )
    if not np.isfinite(sums("score squares")).all():
        place = where(roles.score, lambda value: ~value.is_finite())
        raise InputError(f"scores cannot be infinite{place}. Correct it, or empty the cell to leave it out.")


def _probabilities(cells: Batch, sums: Callable[[str], Array], columns: int) -> GroupProbabilities | None:
    if not columns:
        return None
    groups = range(columns + 1)
    names = "people", "score sum", "score squares"
    people, scores, squares = (np.column_stack([sums(f"{name} in {j}") for j in groups]) for name in names)
    products = [[sums(f"product of {min(j, k)} and {max(j, k)}") for k in groups] for j in groups]
    return GroupProbabilities(cells.flags("has probabilities"), people, np.transpose(products), scores, squares)
