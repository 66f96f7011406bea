"""The audit's one split: 70% of the labelled people to fit on, and 30% held out."""

from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import pandas as pd

from fairaudit.errors import InputError
from fairaudit.evidence.rows import code_batch, inputs_of
from fairaudit.evidence.tally import Tally
from fairaudit.hashing import row_hashes
from fairaudit.records.roles import INPUT
from fairaudit.records.system import System
from fairaudit.stats.estimate import Array
from fairaudit.tables.table import DataTable

HELD_OUT = 0.3
FOLDS = 4
MAX_PEOPLE = 5_000_000
LEAST_PEOPLE = 20


@dataclass(frozen=True, eq=False)
class People:
    """Records in memory, one for each person. `y` is the label: 0 and 1, or a quantity."""

    records: pd.DataFrame
    y: Array
    groups: Array
    #: The row that each came from. With --count, several share one.
    row: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, which: Array) -> "People":
        records = self.records.iloc[which].reset_index(drop=True)
        return People(records, self.y[which], self.groups[which], self.row[which])

    @property
    def inputs(self) -> pd.DataFrame:
        return inputs_of(nw.from_native(self.records))

    def table(self, like: DataTable, predictions: dict[str, Array] | None = None) -> DataTable:
        """As a table to audit: with their recorded decisions and scores, or with `predictions` in their place."""
        records = self.records.assign(first=~pd.Series(self.row).duplicated())
        if predictions is not None:
            records = records.drop(columns=["decision", "score"], errors="ignore").assign(**predictions)
        return replace(like, frame=nw.from_native(records))


@dataclass(frozen=True, eq=False)
class Split:
    training: People
    held_out: People
    #: Each training person's fold, for choosing among models without touching the held-out people.
    folds: Array


def split(system: System, tally: Tally, decided: Array) -> Split:
    """Stratified by groups and label, and the same whatever the order of the rows.

    `decided` marks the tally's cells that take part, if they have a label.
    """
    records = system.records
    total = tally.people[decided & (tally.label >= 0)].sum()
    if not LEAST_PEOPLE <= total <= MAX_PEOPLE:
        raise InputError(
            f"training needs between {LEAST_PEOPLE} and {MAX_PEOPLE:,} people with a label, and there are "
            f"{total:,.0f}. " + ("Give a random sample of the rows." if total > MAX_PEOPLE else "Give more rows.")
        )
    batch = records.collect(records.frame)
    coded = code_batch(batch, tally, None)
    frame = batch.to_pandas().drop(columns="count", errors="ignore").reset_index(drop=True)
    usable = ~np.isnan(coded["label"] * coded["weight"])
    if "decision" in frame or "score" in frame:
        usable &= coded["decision"] >= 0 if "decision" in frame else ~np.isnan(coded["score"])
    content = sorted(INPUT + name for name in system.features) + [
        name for name in ("decision", "score") if name in frame
    ]
    content += [name for name in frame.columns if name.startswith(("stratum ", "weight", "chance "))]
    identity = [INPUT + name for name in system.identity]
    looks = row_hashes(frame[content])
    order = np.lexsort([row_hashes(frame[identity]), looks, coded["label"], *coded["groups"].T])
    rows = np.repeat(order, np.where(usable, np.nan_to_num(coded["count"]), 0).astype(int)[order])
    people = People(frame, coded["label"], coded["groups"], np.arange(len(frame))).take(rows)

    random = np.random.default_rng(system.config.seed)
    bands = people.y if tally.label_classes else np.digitize(people.y, np.quantile(people.y, [0.25, 0.5, 0.75]))
    unit = _units(people, looks[rows]) if system.features else np.arange(len(people))
    order = np.lexsort([random.permutation(unit[-1] + 1)[unit], *people.groups.T, bands])
    turn = np.cumsum(np.diff(unit[order], prepend=-1) != 0) - 1
    held_out = (np.diff(np.floor(np.arange(turn[-1] + 2) * HELD_OUT + random.random())) > 0)[turn]
    training = order[~held_out]
    shuffle = random.permutation(len(training))
    folds = (np.unique(turn[~held_out], return_inverse=True)[1] % FOLDS)[shuffle]
    return Split(people.take(training[shuffle]), people.take(order[held_out]), folds)


def _units(people: People, looks: Array) -> Array:
    """What goes to one side together: each person or, where records are mostly copies, all the copies of one.

    A model would otherwise be tested on the very records that it learned. With few kinds of record, or features
    that do not tell them apart, equal records are simply people who are alike.
    """
    changes = (np.diff(looks) != 0) | (np.diff(people.y) != 0) | np.diff(people.groups, axis=0).any(axis=1)
    record = np.append(0, np.cumsum(changes))
    records = record[-1] + 1
    are_copies = 100 <= records <= len(people) / 1.5 and len(np.unique(looks)) >= 0.8 * records
    if not are_copies:
        return np.arange(len(people))
    # A record that is a sizable share of everyone would unbalance the split, so its people go separately.
    is_common = (np.bincount(record) > len(people) / 50)[record]
    return np.append(0, np.cumsum(changes | is_common[1:]))
