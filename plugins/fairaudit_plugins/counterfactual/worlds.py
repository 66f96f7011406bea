"""The audited people as they are and as they would be in another group, whichever model is asked about them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from threading import Lock
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from fairaudit import Group
from fairaudit.preprocessing import person_numbers, row_hashes
from fairaudit.stats import Array
from fairaudit_plugins.counterfactual.causal_model import CausalModel, Move
from fairaudit_plugins.counterfactual.graph import Parents

#: The people that the causal model is fitted to, and those that the model is asked about for each attribute.
MOST_FITTED, MOST_ASKED = 60_000, 4_000
#: The causal model is fitted again this often, on reweighted people, and tried on this many for each attribute.
REFITS, MOST_REASKED = 20, 400
LEAST_PEOPLE = 10


@dataclass(frozen=True, kw_only=True, eq=False)
class Premises:
    """All that the worlds depend on."""

    inputs: pd.DataFrame
    #: A column for each of `sensitives`.
    groups: Array
    weight: Array
    person: Array
    sensitives: list[str]
    parents: Parents
    families: Mapping[str, str]
    seed: int

    def equals(self, other: Self) -> bool:
        return (
            all(getattr(self, name) == getattr(other, name) for name in ("sensitives", "parents", "families", "seed"))
            and all(
                np.array_equal(getattr(self, name), getattr(other, name)) for name in ("groups", "weight", "person")
            )
            and self.inputs.equals(other.inputs)
        )


class Questions:
    """Rows to ask models about."""

    def __init__(self, *frames: pd.DataFrame) -> None:
        self._rows = pd.concat(frames, ignore_index=True)
        self._distinct: dict[frozenset[str], tuple[pd.DataFrame, Array]] = {}

    def distinct(self, columns: Collection[str]) -> tuple[pd.DataFrame, Array]:
        """The rows that differ in these columns, and the position of every row among them."""
        if (key := frozenset(columns)) not in self._distinct:
            position = np.zeros(len(self._rows), dtype=np.int64)
            for name in key:
                codes, values = pd.factorize(self._rows[name], use_na_sentinel=False)
                position = pd.factorize(position * len(values) + codes)[0]
            self._distinct[key] = self._rows.iloc[np.unique(position, return_index=True)[1]], position
        return self._distinct[key]


@dataclass(frozen=True, kw_only=True, eq=False)
class Moved:
    """A sample of some groups' people, put in the reference group."""

    #: Each person's position among the groups, and their weight.
    member: Array
    weight: Array
    #: The positions of those who are moved again under each refit.
    reasked: Array
    #: Everyone as they are, then everyone moved, then the reasked people under each refit in turn.
    worlds: Questions
    #: Everyone with only the sensitive column changed.
    relabelled: Questions


class Worlds:
    def __init__(self, premises: Premises) -> None:
        self.premises, random = premises, np.random.default_rng(premises.seed)
        hashes = row_hashes(premises.inputs[sorted([*premises.parents, *premises.sensitives])])
        drawn, self._weight = _draw_people(premises.groups, hashes, premises.weight, random)
        inputs = premises.inputs.iloc[drawn].reset_index(drop=True)
        self._groups = dict(zip(premises.sensitives, premises.groups[drawn].T, strict=True))
        self.causal_model = CausalModel(inputs, self._groups, premises.parents, premises.families, random)
        self._fit = self.causal_model.fit(self._weight)
        # The Bayesian bootstrap, in which no group or category ever drops out.
        person = person_numbers(premises.person[drawn])
        weights = (random.exponential(size=person.max() + 1)[person] for _ in range(REFITS))
        self._refits = [self.causal_model.fit(self._weight * weight) for weight in weights]
        self._moved: dict[tuple[str, tuple[int, ...], int], Moved] = {}
        self._lock = Lock()

    def moved(self, column: str, groups: tuple[int, ...], reference: int) -> Moved:
        """The groups are given by their numbers in the sensitive `column`."""
        with self._lock:
            if (key := (column, groups, reference)) not in self._moved:
                self._moved[key] = self._move(*key)
            return self._moved[key]

    def _move(self, column: str, groups: tuple[int, ...], reference: int) -> Moved:
        most_per_group = max(MOST_ASKED // len(groups), 4 * LEAST_PEOPLE)
        members = [np.flatnonzero(self._groups[column] == group)[:most_per_group] for group in groups]
        rows, sizes = np.concatenate(members), [len(own) for own in members]
        member, turn = np.repeat(np.arange(len(groups)), sizes), np.concatenate([np.arange(size) for size in sizes])
        reasked = np.flatnonzero(turn < max(MOST_REASKED // len(groups), LEAST_PEOPLE))
        donors = np.flatnonzero(self._groups[column] == reference)
        # A stream of its own, so that it does not matter which other moves were asked for.
        random = np.random.default_rng([self.premises.seed, 1])
        move = Move(column, rows, random.choice(donors, len(rows), p=self._weight[donors] / self._weight[donors].sum()))

        causal = self.causal_model
        worlds = Questions(
            causal.inputs.iloc[rows],
            causal.counterfactual(move, self._fit),
            causal.counterfactual(move.take(reasked), *self._refits),
        )
        relabelled = Questions(causal.relabelled(move))
        return Moved(member=member, weight=self._weight[rows], reasked=reasked, worlds=worlds, relabelled=relabelled)


_latest: WeakKeyDictionary[Group, Worlds] = WeakKeyDictionary()
_lock = Lock()


def worlds_of(audit: Group, premises: Premises) -> Worlds:
    """An audit's alternatives are all tried on the same people, so they share their worlds."""
    with _lock:
        if audit not in _latest or not _latest[audit].premises.equals(premises):
            _latest[audit] = Worlds(premises)
        return _latest[audit]


def _draw_people(groups: Array, hashes: Array, weight: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """A row and a weight for each person, in random order, with the large combinations of groups thinned.

    The draw depends on what the rows hold, and neither on their order nor on whether a count joins equal ones.
    """
    order = np.lexsort([hashes, *groups.T])
    cells = np.split(order, np.flatnonzero(np.diff(groups[order], axis=0).any(axis=1)) + 1)
    rows, weights = [], []
    for cell in cells:
        ends = np.cumsum(weight[cell])
        people = int(np.clip(round(ends[-1]), 1, max(MOST_FITTED // len(cells), 4 * LEAST_PEOPLE)))
        step = ends[-1] / people
        rows.append(cell[np.searchsorted(ends[:-1], (np.arange(people) + random.random()) * step)])
        weights.append(np.full(people, step))
    shuffle = random.permutation(sum(map(len, rows)))
    return np.concatenate(rows)[shuffle], np.concatenate(weights)[shuffle]
