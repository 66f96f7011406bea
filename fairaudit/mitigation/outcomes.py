"""How good and how unequal a set of decisions is, and how two sets differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairaudit import stats
from fairaudit.config import Constraint
from fairaudit.preprocessing import CONSTRAINT_LABELS
from fairaudit.schema import Change
from fairaudit.stats import Array, Estimate, Moments, Share

DRAWS = 4000
#: Where the user sets no limit on the loss, an alternative must keep this much of the audited system's advantage.
KEPT_ADVANTAGE = 1 / 3


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcomes:
    """A model's output for some people. `prediction` is None for a classifier."""

    y: Array
    groups: Array
    #: As in `Rows`. Intervals and tests take a person's rows for copies, which never claims too much.
    person: Array
    decision: Array
    prediction: Array | None
    constraint: Constraint
    #: The groups with too few held-out people to count in the gap, which their noise would otherwise decide.
    too_small: list[str]

    @classmethod
    def joined(cls, parts: list["Outcomes"]) -> "Outcomes":
        arrays = ["y", "groups", "person", "decision"] + ["prediction"] * (parts[0].prediction is not None)
        joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
        return replace(parts[0], **joined)

    @cached_property
    def _rows_each(self) -> Array:
        """For each row, the number of its person's rows."""
        return np.where(self.person < 0, 1, np.bincount(self.person + 1)[self.person + 1])

    def worth(self, names: Sequence[str]) -> Array:
        """For each of the groups, what one row is worth in people."""
        if self.person.max() < 0:
            return np.ones(len(names))
        return np.asarray(1 / pd.Series(self._rows_each).groupby(self.groups).mean()[list(names)].to_numpy())

    @cached_property
    def quality(self) -> Estimate:
        """Accuracy, or for a regression the RMSE."""
        n, size = len(self.y), len(self.y) ** 2 / self._rows_each.sum()
        if self.prediction is None:
            return Share(int(np.sum(self.decision == self.y)), n, size, n).estimate()
        squares = stats.mean_size(Moments.of((self.prediction - self.y) ** 2, np.ones(n), n, size), 2)
        return Estimate(squares.value**0.5, squares.low**0.5, squares.high**0.5, n)

    def loss(self, baseline: "Outcomes") -> float:
        change = float(self.quality.value - baseline.quality.value)
        return -change if self.prediction is None else change

    @property
    def advantage(self) -> float:
        """How much better the predictions are than the best single answer for everyone."""
        if self.prediction is None:
            return float(self.quality.value - max(self.y.mean(), 1 - self.y.mean()))
        return float(self.y.std() - self.quality.value)

    @property
    def is_nearly_constant(self) -> bool:
        """Whether the rarer decision is far rarer than the rarer label."""
        return bool(min(self.decision.mean(), 1 - self.decision.mean()) < min(self.y.mean(), 1 - self.y.mean()) / 4)

    def is_useful(self, baseline: "Outcomes", max_loss: float | None) -> bool:
        """One answer for everyone closes every gap, and is no alternative. Nor is something close to it."""
        keep = KEPT_ADVANTAGE if max_loss is None else 0
        return bool(np.ptp(self.decision)) and self.advantage >= min(keep * baseline.advantage, baseline.advantage)

    @cached_property
    def gap(self) -> Estimate:
        names, table = self.table(self, self.too_small)
        among = [table[:, labels].sum(axis=(1, 3)) for labels in CONSTRAINT_LABELS[self.constraint]]
        totals, worth = [(cells[:, 1], cells.sum(axis=1)) for cells in among], self.worth(names)
        return stats.widest_gap([("", Share(count, total, total * worth, total)) for count, total in totals], names)

    def table(self, other: "Outcomes", without: Sequence[str] = ()) -> tuple[list[str], Array]:
        """The known groups, and their people by group, label, this decision and the other's."""
        known = ~pd.Series(self.groups).isin(["", *without]).to_numpy()
        codes, names = pd.factorize(self.groups[known], sort=True)
        label = self.y[known].astype(int) if self.prediction is None else 0
        cell = ((codes * 2 + label) * 2 + self.decision[known]) * 2 + other.decision[known]
        return list(names), np.bincount(cell, minlength=8 * len(names)).reshape(-1, 2, 2, 2)


def narrowing(before: Outcomes, after: Outcomes, seed: int) -> tuple[Estimate, float]:
    """How much smaller the gap became, and the two-sided p-value of that.

    Both models decided on the same people, so the bootstrap redraws each group's people with both decisions.
    """
    names, table = before.table(after, before.too_small)
    if not before.gap.defined or not after.gap.defined:
        return Estimate.undefined("The gap is undefined."), 1.0
    random = np.random.default_rng(seed)
    gaps = []
    for labels in CONSTRAINT_LABELS[before.constraint]:
        cells = table[:, labels].sum(axis=1).reshape(-1, 4) * before.worth(names)[:, None]
        cells = cells[cells.sum(axis=1) > 0]
        # Jeffreys' prior, so that a cell that happens to be empty in a small group is not taken as impossible.
        draws = random.gamma(cells + 0.25, size=(DRAWS, *cells.shape))
        draws /= draws.sum(axis=2, keepdims=True)
        gaps.append([np.ptp(draws[..., 2] + draws[..., 3], axis=1), np.ptp(draws[..., 1] + draws[..., 3], axis=1)])
    old, new = np.max(gaps, axis=0)
    low, high = np.quantile(old - new, [stats.ALPHA / 2, 1 - stats.ALPHA / 2])
    p_value = min(2 * (np.sum(old <= new) + 1) / (DRAWS + 1), 1.0)
    return Estimate(before.gap.value - after.gap.value, low, high, len(before.y)), float(p_value)


def changes(before: Outcomes, after: Outcomes, adverse: bool) -> list[Change]:
    """Who gains the favorable decision and who loses it."""
    names, table = before.table(after)
    moves = table.sum(axis=1)[:, ::-1, ::-1] if adverse else table.sum(axis=1)
    return [
        Change(group=name, people=cells.sum(), before=cells[1].sum(), gained=cells[0, 1], lost=cells[1, 0])
        for name, cells in zip(names, moves, strict=True)
    ]


def levels_down(moves: list[Change], outcomes: Outcomes) -> bool:
    """Whether some group clearly loses and none clearly gains, by McNemar's test."""
    z = [(move.gained - move.lost) / max(move.gained + move.lost, 1) ** 0.5 for move in moves]
    z = list(np.sqrt(outcomes.worth([move.group for move in moves])) * z)
    return bool(min(z, default=0) < -1.96 and max(z) < 1.96)
