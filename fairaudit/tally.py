"""The one pass over the data: people counted by groups, stratum, label and decision."""

import hashlib
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from fairaudit.categories import UNKNOWN, Categories, encode
from fairaudit.cutoff import Cutoff
from fairaudit.errors import InputError
from fairaudit.positives import Classes, Positives
from fairaudit.roles import MAX_GROUPS, Roles, too_many_groups
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import Table


@dataclass(frozen=True)
class Tally:
    """Each array has an entry for every combination of values that occurs. A code of -1 is 'no value'."""

    categories: list[Categories]
    groups: list[Array]
    #: The spelling keys of the --unknown values that occur.
    unknown_found: set[str]
    strata_names: list[str]
    strata: Array
    label_classes: Classes | None
    label: Array
    decision_classes: Classes | None
    decision: Array
    counted: Array
    scored: Array
    rows: Array
    people: Array
    #: Sums of each score's distance from `centre`, which keeps the variance of large scores accurate.
    centre: float
    score_sum: Array
    score_squares: Array

    @property
    def audited(self) -> Array:
        mask: Array = (self.decision >= 0) & self.counted
        return mask

    def sha256(self) -> str:
        """The same for the same counts, whatever the order of the rows."""
        cells = np.column_stack([*self.groups, self.strata, self.label, self.decision])
        distinct, position = np.unique(cells, axis=0, return_inverse=True)
        people = np.bincount(position.ravel(), self.people).astype("<i8")
        names = repr([each.names for each in self.categories] + [self.strata_names]).encode()
        return hashlib.sha256(names + distinct.astype("<i8").tobytes() + people.tobytes()).hexdigest()


def count(records: Table, roles: Roles, cutoff: Cutoff | None, positives: Positives, unknown: list[str]) -> Tally:
    """Group in the engine that holds the records, then tidy the spelling of what comes back."""
    centre = _centre(records, cutoff)
    cells = records.collect(_query(records, roles, cutoff, centre))
    if not len(cells):
        raise InputError(f"{records.name} has no rows below its header, so there is nothing to compare.")

    def sums(name: str, default: Array) -> Array:
        return np.nan_to_num(cells[name].to_numpy().astype(float), posinf=np.inf) if name in cells else default

    def flags(name: str, default: bool) -> Array:
        return cells[name].to_numpy().astype(bool) if name in cells else np.full(len(cells), default)

    rows = sums("rows", np.zeros(len(cells)))
    people = sums("people", sums("records", rows))
    if flags("bad count", False).any():
        raise InputError(f"column '{roles.count}' must hold whole numbers of people, 0 or more. Correct the others.")
    squares = sums("score squares", np.zeros(len(cells)))
    if not np.isfinite(squares).all():
        raise InputError("some scores are infinite. Correct them, or empty those cells to leave them out.")

    categories, groups = [], []
    for index, sensitive in enumerate(roles.sensitive):
        values = _values(cells[f"group {index}"])
        found = Categories.of_bands(sensitive.bands) if sensitive.cuts else Categories.of(values, people, unknown)
        if len(found.names) > MAX_GROUPS:
            raise too_many_groups(sensitive.column)
        categories.append(found)
        groups.append(encode(values, found.code))

    label_classes = decision_classes = None
    label = np.where(flags("labeled", False), 0, -1)
    if roles.label and "label" in cells:
        values = _values(cells["label"])
        label_classes = positives.classify(roles.label, set(values))
        label = encode(values, label_classes.code)
    if "decision" in cells:
        values = _values(cells["decision"])
        if roles.decision:
            decision_classes = positives.classify(roles.decision, set(values), label_classes)
        decision = encode(values, decision_classes.code if decision_classes else lambda x: -1 if x is None else x)
    elif cutoff:
        decision = np.where(flags("scored", False), flags("positive", False), -1)
    else:
        decision = label
    strata_names, strata = _strata(cells, roles, people)
    return Tally(
        categories=categories,
        groups=groups,
        unknown_found={key for each in categories for key in each.unknown},
        strata_names=strata_names,
        strata=strata,
        label_classes=label_classes,
        label=label,
        decision_classes=decision_classes,
        decision=decision,
        counted=flags("counted", True),
        scored=flags("scored", False),
        rows=rows,
        people=people,
        centre=centre,
        score_sum=sums("score sum", np.zeros(len(cells))),
        score_squares=squares,
    )


def _query(records: Table, roles: Roles, cutoff: Cutoff | None, centre: float) -> Any:
    columns = records.columns
    keys = {name: nw.col(name) for name in columns if name.startswith(("group ", "stratum ")) or name == "decision"}
    sums = {}
    if "label" in columns and roles.task == "classification":
        keys["label"] = nw.col("label")
    elif "label" in columns:
        keys["labeled"] = ~nw.col("label").is_null()
    if "count" in columns:
        people = sums["people"] = nw.col("count")
        keys["counted"] = ~people.is_null()
        keys["bad count"] = (~people.is_null() & ((people < 0) | (people != people.floor()))).fill_null(False)
    if "score" in columns:
        score = nw.col("score")
        keys["scored"] = ~score.is_null()
        if cutoff:
            keys["positive"] = cutoff.positive(score).fill_null(False)
        weighted = (score - centre) * sums["people"] if "people" in sums else score - centre
        sums |= {"score sum": weighted, "score squares": weighted * (score - centre)}
    totals = {name: nw.col(name).sum() for name in sums}
    if "first" in columns:
        # A row that stands for several people was split into one record for each.
        sums["rows"] = nw.col("first").cast(nw.Float64)
        totals |= {"rows": nw.col("rows").sum(), "records": nw.len()}
    else:
        totals["rows"] = nw.len()
    return records.frame.select(**keys, **sums).group_by(*keys).agg(**totals)


def _centre(records: Table, cutoff: Cutoff | None) -> float:
    if cutoff or "score" not in records.columns:
        return cutoff.value if cutoff else 0.0
    return float(np.median(records.peek("score") or [0]))


def _values(column: nw.Series[Any]) -> list[Any]:
    """Python values, with None for each engine's way of writing 'empty'."""
    return [None if empty else value for value, empty in zip(column.to_list(), column.is_null().to_list(), strict=True)]


def _strata(cells: nw.DataFrame[Any], roles: Roles, people: Array) -> tuple[list[str], Array]:
    if not roles.strata:
        return [], np.zeros(len(cells), dtype=int)
    columns = [_values(cells[f"stratum {index}"]) for index in range(len(roles.strata))]
    found = [Categories.of(values, people) for values in columns]
    codes = np.column_stack([encode(values, each.code) for values, each in zip(columns, found, strict=True)])
    distinct, position = np.unique(codes, axis=0, return_inverse=True)
    labels = [[*each.names, UNKNOWN] for each in found]
    names = [" & ".join(label[code] for label, code in zip(labels, row, strict=True)) for row in distinct.tolist()]
    return names, position.ravel()
