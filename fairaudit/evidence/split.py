"""The audit's one split: 70% of the labelled people to fit on, and 30% held out."""

from dataclasses import dataclass
from functools import cached_property

import narwhals as nw
import numpy as np
import pandas as pd

from fairaudit.errors import InputError
from fairaudit.evidence.halves import number_people, tell_apart
from fairaudit.evidence.rows import RowReader
from fairaudit.evidence.tally import Tally
from fairaudit.preprocessing import is_numeric, person_numbers, row_hashes
from fairaudit.preprocessing.rare import common_values, pooled
from fairaudit.records.records import Records
from fairaudit.stats.estimate import Array

HELD_OUT = 0.3
FOLDS = 4
MAX_PEOPLE = 5_000_000
LEAST_PEOPLE = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class People:
    """Records in memory, one for each row that a person has. `y` is the label: 0 and 1, a quantity, or NaN."""

    #: The tally of the records that they come from.
    tally: Tally
    frame: pd.DataFrame
    y: Array
    #: As the tally has it.
    decision: Array
    groups: Array
    #: The row that each came from. With --count, several share one.
    row: Array
    #: As in `Rows`.
    person: Array

    def __len__(self) -> int:
        return len(self.y)

    def take(self, which: Array) -> "People":
        frame = self.frame.iloc[which].reset_index(drop=True)
        arrays = {name: getattr(self, name)[which] for name in ("y", "decision", "groups", "row", "person")}
        return People(tally=self.tally, frame=frame, **arrays)

    @cached_property
    def numbers(self) -> Array:
        """A number from 0 up for each row's person."""
        return person_numbers(self.person)

    @cached_property
    def inputs(self) -> pd.DataFrame:
        return self.tally.records.model_inputs(nw.from_native(self.frame))

    @cached_property
    def sensitive_features(self) -> pd.DataFrame:
        """Each sensitive column's group names, with None where the group is not known."""
        columns = zip(self.tally.records.having("group"), self.tally.coding.groups.values(), self.groups.T, strict=True)
        return pd.DataFrame(
            {column.name: found.named(codes) for column, found, codes in columns}, index=self.frame.index, dtype=object
        )

    def as_records(self, outputs: pd.DataFrame | dict[str, Array]) -> Records:
        """As records to audit, with these decisions and scores."""
        frame = self.frame.drop(columns=["decision", "score"], errors="ignore")
        frame = frame.assign(first=~pd.Series(self.row).duplicated(), **outputs)
        return self.tally.records.with_table(self.tally.records.table.with_frame(nw.from_native(frame)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    training: People
    held_out: People
    #: Each training person's fold, for choosing among models without touching the held-out people.
    folds: Array

    @cached_property
    def common(self) -> dict[str, list[str]]:
        """For each feature with text that few of the training people have, the spelling keys of its other values."""
        people, inputs = self.training, self.training.tally.records.inputs
        texts = [name for name in inputs.features if name not in inputs.nested and not is_numeric(people.inputs[name])]
        found = {name: common_values(people.inputs[name], people.numbers) for name in texts}
        return {name: keys for name, keys in found.items() if keys is not None}

    @cached_property
    def training_features(self) -> pd.DataFrame:
        """With one value in place of all of a column's rare ones."""
        X = self.training.inputs[list(self.training.tally.records.inputs.features)]
        return X.assign(**{name: pooled(X[name], keys) for name, keys in self.common.items()})


def audited_people(tally: Tally) -> People:
    people, copies = _records(tally)
    return people.take(np.repeat(np.arange(len(people)), copies))


def _records(tally: Tally) -> tuple[People, Array]:
    """Each record, and the number of audited people that it stands for."""
    batch = tally.records.table.collect(tally.records.table.frame)
    rows, frame = RowReader(tally, 0).code(batch), batch.to_pandas().drop(columns="count", errors="ignore")
    people = People(
        tally=tally,
        frame=frame,
        y=rows.label,
        decision=rows.decision,
        groups=rows.groups,
        row=rows.position,
        person=rows.person,
    )
    return people, np.where(~np.isnan(rows.weight) & (rows.decision >= 0), rows.count, 0).astype(int)


def split(tally: Tally, seed: int, with_unlabeled: bool = False) -> Split:
    """Stratified by groups and label, and the same whatever the order of the rows."""
    records, total = tally.records, tally.people[tally.audited & (tally.label >= 0)].sum()
    most = tally.people[tally.audited].sum() if with_unlabeled else total
    if total < LEAST_PEOPLE or most > MAX_PEOPLE:
        raise InputError(
            f"training needs between {LEAST_PEOPLE} and {MAX_PEOPLE:,} people with a label, and there are "
            + (
                f"{most:,.0f}. Give a random sample of the rows."
                if most > MAX_PEOPLE
                else f"{total:,.0f}. Give more rows."
            )
        )
    people, copies = _records(tally)
    frame, copies = people.frame, copies if with_unlabeled else copies * ~np.isnan(people.y)
    keys = {column.name: column.key for column in records.having("input")}
    content = [keys[name] for name in sorted(records.inputs.features)]
    content += records.keys("decision", "score") + records.keys("stratum", "weight", "probability")
    row_hash = row_hashes(frame[content])
    identity = row_hashes(frame[[keys[name] for name in records.inputs.identity]])
    order = np.lexsort([identity, row_hash, people.y, *people.groups.T, people.person])
    chosen = np.repeat(order, copies[order])
    people = people.take(chosen)

    random = np.random.default_rng(seed)
    bands = people.y if tally.coding.label else np.digitize(people.y, np.nanquantile(people.y, [0.25, 0.5, 0.75]))
    unit = _units(people, row_hash[chosen])
    if unit[-1] + 1 < LEAST_PEOPLE:
        raise InputError(f"training needs {LEAST_PEOPLE} people with a label, and the rows are of {unit[-1] + 1}.")
    first = np.searchsorted(unit, unit)
    order = np.lexsort([random.permutation(unit[-1] + 1)[unit], *people.groups[first].T, bands[first]])
    turn = np.cumsum(np.diff(unit[order], prepend=-1) != 0) - 1
    held_out = (np.diff(np.floor(np.arange(turn[-1] + 2) * HELD_OUT + random.random())) > 0)[turn]
    training = order[~held_out]
    shuffle = random.permutation(len(training))
    folds = (np.unique(turn[~held_out], return_inverse=True)[1] % FOLDS)[shuffle]
    return Split(training=people.take(training[shuffle]), held_out=people.take(order[held_out]), folds=folds)


def _units(people: People, row_hash: Array) -> Array:
    """What goes to one side together: each person's rows or, where records are mostly copies, all the copies of one.

    A model would otherwise be tested on the very records that it learned. With few kinds of record, or features
    that do not tell them apart, equal records are simply people who are alike.
    """
    if people.tally.clusters:
        return number_people(people.person)
    if not people.tally.records.inputs.features:
        return np.arange(len(people))
    changes = (
        (np.diff(row_hash) != 0)
        | (np.diff(np.nan_to_num(people.y, nan=-1)) != 0)
        | np.diff(people.groups, axis=0).any(axis=1)
    )
    record = np.append(0, np.cumsum(changes))
    records = record[-1] + 1
    are_copies = 100 <= records <= len(people) / 1.5 and tell_apart(row_hash, records)
    if not are_copies:
        return np.arange(len(people))
    # A record that is a sizable share of everyone would unbalance the split, so its people go separately.
    is_common = (np.bincount(record) > len(people) / 50)[record]
    return np.append(0, np.cumsum(changes | is_common[1:]))
