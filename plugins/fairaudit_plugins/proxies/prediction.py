"""Predicting people's groups from their features: fitted on one half, and scored on the other."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from fairaudit import Rows, stats
from fairaudit.stats import Array, Estimate

if TYPE_CHECKING:
    from fairaudit import Feature

#: A level's shares of the groups are drawn towards everyone's, as if it had this many more people.
PRIOR_PEOPLE = 5
#: A tree would learn a rarer category's own people by heart.
LEAF_PEOPLE = 10
TREES = 24
MOST_INPUTS = 40
MOST_AXES = 3


def codings(feature: Feature, rows: Rows) -> list[Array]:
    """Each row's level, with 0 for no value. Numbers go by range, and also by value, since they may be codes."""
    by_value = feature.codes + 1
    parts = int(np.clip(np.cbrt(rows.count.sum()), 4, 32))
    if not feature.is_numeric or len(feature.values) <= parts:
        return [by_value]
    running = np.cumsum(np.bincount(by_value, rows.count)[1:])
    cuts = np.unique(np.searchsorted(running, running[-1] * np.arange(1, parts) / parts))
    by_range = np.searchsorted(np.append(-1, cuts), feature.codes)
    return [by_range, by_value] if 2 * len(feature.values) <= running[-1] else [by_range]


@dataclass(eq=False)
class Task:
    """`target` numbers the groups to tell apart from 0 to `groups`, which stands for all the others."""

    rows: Rows
    held_out: Array
    target: Array
    groups: int

    def alone(self, levels: Array, alpha: float) -> list[Estimate]:
        """Each group's AUC, when a person's score is the group's share of their level in the first half."""
        shares, weights = self._shares(levels), self._table(levels, self.held_out)
        return [self._area(group, shares[:, group], weights, alpha) for group in range(self.groups)]

    def together(self, features: list[tuple[Feature, Array]], alpha: float, seed: int) -> list[Estimate]:
        """Each group's AUC for a forest, which also sees what features give away only in combination."""
        from sklearn.ensemble import ExtraTreesClassifier

        if len(features) > MOST_INPUTS:
            features = sorted(features, key=lambda pair: -self._promise(pair[1]))[:MOST_INPUTS]
        inputs = np.column_stack([levels if feature.is_numeric else self._axes(levels) for feature, levels in features])
        first, later = ~self.held_out, self.held_out
        forest = ExtraTreesClassifier(
            TREES,
            max_features=0.5,
            min_weight_fraction_leaf=float(np.clip(LEAF_PEOPLE / self.rows.count[first].sum(), 0.002, 0.5)),
            random_state=seed % 2**32,
        ).fit(inputs[first], self.target[first], self.rows.weight[first])
        scores = forest.predict_proba(inputs[later])
        weights = np.eye(self.groups + 1)[self.target[later]] * self.rows.weight[later, None]
        return [self._area(group, scores[:, group], weights, alpha) for group in range(self.groups)]

    def _table(self, levels: Array, half: Array) -> Array:
        """The weight of each group at each level."""
        shape = levels.max() + 1, self.groups + 1
        cells = levels * shape[1] + self.target
        return np.bincount(cells, self.rows.weight * half, shape[0] * shape[1]).reshape(shape)

    def _people(self, levels: Array) -> Array:
        return np.bincount(levels, self.rows.count * ~self.held_out)

    def _shares(self, levels: Array) -> Array:
        """Each group's share of each level in the first half, less its share of everyone."""
        table, people = self._table(levels, ~self.held_out), self._people(levels)[:, None]
        own = table / np.maximum(table.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        shares: Array = (own - table.sum(axis=0) / table.sum()) * people / (people + PRIOR_PEOPLE)
        return shares

    def _promise(self, levels: Array) -> float:
        """Roughly how far a feature's chi-squared in the first half is above chance, in standard deviations."""
        people, table = self._people(levels), self._table(levels, ~self.held_out)
        overall = table.sum(axis=0) / table.sum()
        squares = (people + PRIOR_PEOPLE) @ self._shares(levels)[:, overall > 0] ** 2 @ (1 / overall[overall > 0])
        chance = np.sum(people / (people + PRIOR_PEOPLE)) * (np.count_nonzero(overall) - 1)
        return float((squares - chance) / np.sqrt(chance))

    def _axes(self, levels: Array) -> Array:
        """Categories as numbers that a tree can cut: their ranks on the principal axes of their shares."""
        people = self._people(levels)[:, None]
        shares = self._shares(levels) * (people >= LEAF_PEOPLE)
        axes = np.linalg.eigh(shares.T @ (shares * people))[1][:, ::-1][:, : min(self.groups, MOST_AXES)]
        places = (shares @ axes).round(9)
        ranks = [np.unique(place, return_inverse=True)[1] for place in places.T if place.any()]
        return np.column_stack(ranks or [np.zeros(len(people), dtype=int)])[levels]

    @cached_property
    def _sizes(self) -> list[tuple[float, float]]:
        members = (self.target == group for group in range(self.groups))
        return [(self.rows.size_of(self.held_out & own), self.rows.size_of(self.held_out & ~own)) for own in members]

    def _area(self, group: int, scores: Array, weights: Array, alpha: float) -> Estimate:
        rank = np.unique(scores.round(12), return_inverse=True)[1]
        own, everyone = np.bincount(rank, weights[:, group]), np.bincount(rank, weights.sum(axis=1))
        return stats.auc(own, np.maximum(everyone - own, 0), self._sizes[group], alpha)
