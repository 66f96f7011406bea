"""How good and how unequal a set of decisions is, and how two sets differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from fairaudit import stats
from fairaudit.config import Constraint
from fairaudit.mitigation import quality
from fairaudit.preprocessing import CONSTRAINT_LABELS
from fairaudit.schema import Change, Selection
from fairaudit.stats import Array, Estimate, Share

DRAWS = 4000
#: Where the user sets no limit on the loss, an alternative must keep this much of the audited system's advantage.
KEPT_ADVANTAGE = 1 / 3
#: In a table of people by label, the place of those who have none.
UNLABELED = 2
#: Each row's group by name, with "" for unknown, or else a frame with each row's probability of each group.
Membership: TypeAlias = Array | pd.DataFrame


def members(groups: Membership) -> tuple[list[str], csr_array]:
    """The known groups, and how far each row belongs to each."""
    if isinstance(groups, pd.DataFrame):
        return list(groups.columns), csr_array(groups.fillna(0).to_numpy(float))
    known = np.flatnonzero(groups != "")
    codes, names = pd.factorize(groups[known], sort=True)
    return list(names), csr_array((np.ones(len(known)), (known, codes)), (len(groups), len(names)))


def among(labels: Sequence[int]) -> list[int]:
    """A rate among people of either label takes in those who have none."""
    return [*labels, UNLABELED] if len(labels) == 2 else list(labels)


@dataclass(frozen=True, kw_only=True, eq=False)
class Outcomes:
    """A model's output for some people."""

    #: NaN where the true outcome is not known. Such people count in the gap, but not in the quality.
    y: Array
    groups: Membership
    #: As in `Rows`. Intervals and tests take a person's rows for copies, which never claims too much.
    person: Array
    decision: Array
    #: Higher is more positive. A regression's are its predictions. None where there are only decisions.
    scores: Array | None
    kind: quality.Kind
    constraint: Constraint
    #: The groups with too few held-out people to count in the gap, which their noise would otherwise decide.
    too_small: list[str]

    @classmethod
    def joined(cls, parts: list["Outcomes"]) -> "Outcomes":
        arrays = ["y", "person", "decision"] + ["scores"] * (parts[0].scores is not None)
        joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
        join = pd.concat if isinstance(parts[0].groups, pd.DataFrame) else np.concatenate
        return replace(parts[0], groups=join([part.groups for part in parts]), **joined)

    @cached_property
    def _members(self) -> tuple[list[str], csr_array]:
        return members(self.groups)

    @cached_property
    def labeled(self) -> Array:
        return np.asarray(~np.isnan(self.y))

    @cached_property
    def _rows_each(self) -> Array:
        """For each row, the number of its person's rows."""
        return np.where(self.person < 0, 1, np.bincount(self.person + 1)[self.person + 1])

    def worth(self, names: Sequence[str]) -> Array:
        """For each of the groups, what one row is worth in people."""
        own, weights = self._members
        sums = weights.sum(axis=0), self._rows_each @ weights
        positions = [own.index(name) for name in names]
        return np.asarray(sums[0][positions] / sums[1][positions])

    @cached_property
    def _quality(self) -> quality.Quality:
        known, output = self.labeled, self.decision if self.kind == "accuracy" or self.scores is None else self.scores
        size = known.sum() ** 2 / max(self._rows_each[known].sum(), 1)
        return quality.measure(self.kind, self.y[known], output[known], size)

    @property
    def quality(self) -> Estimate:
        return self._quality.estimate

    def quality_less(self, other: "Outcomes") -> Estimate:
        """Its quality less the other's, on the same people."""
        return quality.difference(self._quality, other._quality, self.person[self.labeled])

    def loss(self, baseline: "Outcomes") -> float:
        change = float(self.quality.value - baseline.quality.value)
        return change if self.kind == "rmse" else -change

    @property
    def volume(self) -> float:
        """The share who get the positive decision."""
        return float(self.decision.mean())

    def advantage(self, is_volume_fixed: bool) -> float:
        """How much better it is than knowing nothing: than one answer for everyone or, at a fixed volume, a lottery."""
        y, chosen = self.y[self.labeled], self.decision[self.labeled].mean()
        if self.kind != "accuracy":
            return float(y.std() - self.quality.value if self.kind == "rmse" else self.quality.value - 0.5)
        by_lot = chosen * y.mean() + (1 - chosen) * (1 - y.mean())
        return float(self.quality.value - (by_lot if is_volume_fixed else max(y.mean(), 1 - y.mean())))

    @property
    def is_nearly_constant(self) -> bool:
        """Whether the rarer decision is far rarer than the rarer label."""
        base = np.nanmean(self.y)
        return bool(min(self.volume, 1 - self.volume) < min(base, 1 - base) / 4)

    def is_useful(self, baseline: "Outcomes", max_loss: float | None, is_volume_fixed: bool) -> bool:
        """One answer for everyone closes every gap, and is no alternative. Nor is something close to it."""
        keep, before = KEPT_ADVANTAGE if max_loss is None else 0, baseline.advantage(is_volume_fixed)
        return bool(np.ptp(self.decision)) and self.advantage(is_volume_fixed) >= min(keep * before, before)

    def rates(self, labels: Sequence[int]) -> tuple[list[str], Share]:
        """The groups that count in the gap, and their shares of positive decisions among people with these labels."""
        names, table = self._own_table
        cells = table[:, among(labels)].sum(axis=(1, 3))
        total = cells.sum(axis=1)
        return names, Share(cells[:, 1], total, total * self.worth(names), total)

    @cached_property
    def _own_table(self) -> tuple[list[str], Array]:
        return self.table(self, self.too_small)

    @cached_property
    def gap(self) -> Estimate:
        shares = [("", self.rates(labels)[1]) for labels in CONSTRAINT_LABELS[self.constraint]]
        return stats.widest_gap(shares, self._own_table[0])

    def table(self, other: "Outcomes", without: Sequence[str] = ()) -> tuple[list[str], Array]:
        """The known groups, and their people by group, label, this decision and the other's."""
        names, weights = self._members
        label = np.where(self.labeled & (self.kind != "rmse"), self.y, UNLABELED).astype(int)
        rows, cell = np.arange(len(label)), (label * 2 + self.decision) * 2 + other.decision
        table = (weights.T @ csr_array((np.ones(len(rows)), (rows, cell)), (len(rows), 12))).toarray()
        kept = [index for index, name in enumerate(names) if name not in without and table[index].any()]
        return [names[index] for index in kept], table[kept].reshape(-1, 3, 2, 2)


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
        cells = table[:, among(labels)].sum(axis=1).reshape(-1, 4) * before.worth(names)[:, None]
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
    moves = (table.sum(axis=1)[:, ::-1, ::-1] if adverse else table.sum(axis=1)).round()
    return [
        Change(group=name, people=cells.sum(), before=cells[1].sum(), gained=cells[0, 1], lost=cells[1, 0])
        for name, cells in zip(names, moves, strict=True)
    ]


def selection(before: Outcomes, after: Outcomes, adverse: bool) -> Selection:
    """Who gets the favorable decision, who was swapped in and out, and how each of those turned out."""
    had, has = (outcomes.decision != adverse for outcomes in (before, after))

    def turned_out_badly(chosen: Array) -> float | None:
        known = chosen & after.labeled
        # Where a decision brings the outcome to light, those who were refused have none, and the rest are not typical.
        is_telling = after.kind != "rmse" and known.any() and known.sum() >= chosen.sum() / 2
        return float(np.mean(after.y[known] == adverse)) if is_telling else None

    # Without the people who are swapped in, any alternative would seem to lower it.
    is_known = not (has & ~had).any() or turned_out_badly(has & ~had) is not None
    return Selection(
        volume=has.mean(),
        bad_rate=turned_out_badly(has) if is_known else None,
        swapped_in=np.sum(has & ~had),
        bad_rate_in=turned_out_badly(has & ~had),
        swapped_out=np.sum(had & ~has),
        bad_rate_out=turned_out_badly(had & ~has),
    )


def levels_down(moves: list[Change], outcomes: Outcomes) -> bool:
    """Whether some group clearly loses and none clearly gains, by McNemar's test."""
    z = [(move.gained - move.lost) / max(move.gained + move.lost, 1) ** 0.5 for move in moves]
    z = list(np.sqrt(outcomes.worth([move.group for move in moves])) * z)
    return bool(min(z, default=0) < -1.96 and max(z) < 1.96)
