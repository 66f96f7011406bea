"""The terms that the loss classes and the model's objective have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairaudit.stats import Array


def cross_entropy(y: Array, logits: Array, weights: Array | None = None) -> float:
    return float(np.average(np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - y * logits, weights=weights))


def excess(differences: Array, margin: float) -> Array:
    """How far each difference is beyond the margin, with its sign. Its square is the penalty."""
    return np.asarray(differences - np.clip(differences, -margin, margin))


@dataclass(frozen=True, eq=False)
class GroupRate:
    """Each group's sum of `of` × allocation, over its sum of `among` (× allocation, with `among_allocated`).

    An allocation may be a probability. `groups` numbers the groups from 1, and is 0 where that is not known.
    """

    groups: Array
    of: Array
    among: Array
    among_allocated: bool = False

    @classmethod
    def named(cls, name: str, y: Array, groups: Array, weights: Array) -> "GroupRate":
        if name == "ppv":
            return cls(groups, weights * y, weights, among_allocated=True)
        among = weights * {"allocation_rate": 1, "tpr": y, "fpr": 1 - y}[name]
        return cls(groups, among, among)

    def totals(self, allocation: Array) -> Array:
        return np.bincount(self.groups, self.among * allocation)[1:] if self.among_allocated else self._fixed_totals

    @cached_property
    def _fixed_totals(self) -> Array:
        return np.bincount(self.groups, self.among)[1:]

    def __call__(self, allocation: Array) -> Array:
        """NaN for a group with nobody in its denominator."""
        totals = self.totals(allocation)
        return np.asarray(np.bincount(self.groups, self.of * allocation)[1:] / np.where(totals > 0, totals, np.nan))

    def gradient(self, allocation: Array, rates: Array, slopes: Array) -> Array:
        """Of something whose derivatives by the `rates` are `slopes`, by each person's allocation."""
        scaled = np.append(0, slopes / np.maximum(self.totals(allocation), 1e-12))[self.groups]
        if self.among_allocated:
            return np.asarray(scaled * (self.of - self.among * np.append(0, rates)[self.groups]))
        return np.asarray(scaled * self.of)


def number_groups(names: Array) -> Array:
    """The groups numbered from 1 in order of name, with 0 for the unknown group ''."""
    numbers = {name: number for number, name in enumerate(sorted({"", *names}))}
    return np.array([numbers[name] for name in names], dtype=np.intp)
