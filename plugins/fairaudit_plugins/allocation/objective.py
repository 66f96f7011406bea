"""What the model minimises, as a function of each training row's logit, with its gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from fairaudit.stats import Array
from fairaudit_plugins.allocation.terms import GroupRate, cross_entropy, excess

#: The cost of a squared excess. At this value an excess of under half a point is usually left.
STIFFNESS = 200.0
#: The gaps of a group with a smaller share of the people are scaled down, as fast as their noise grows.
LARGE_SHARE = 0.02
#: A rate over fewer people is left out, unless that leaves nothing to compare.
LEAST_PEOPLE = 10
#: The share of its places that a group should keep. The cheapest way to raise its precision is to give it next to none.
KEPT = 0.5
#: Gaps in a rate below this are scaled up in proportion, or a small budget's gap would cost too little to close.
LOW_RATE = 0.2
#: How much more waste counts when all the places are given anyway. Each wasted one then also leaves a need unmet,
#: and the model cannot avoid waste by giving fewer.
SCARCITY = 15.0


def sigmoid(values: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * values))


@dataclass(frozen=True)
class Cut:
    """Allocate to the top `share` of the people, to those whose logit is over `floor`, or to those who meet both."""

    share: float | None
    floor: float | None
    #: The width of the smoothed step, in standard deviations of the logits. Being relative, it gives the model no
    #: way to close a gap by crowding everyone on to the step.
    softness: float

    def smoothed(self, logits: Array, weights: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Each person's decision, from 0 to 1, and what turns a gradient by those into one by the logits."""
        centred = logits - weights @ logits
        variance = weights @ centred**2 + 1e-12
        width = self.softness * np.sqrt(variance)
        floor = -np.inf if self.floor is None else self.floor / width
        scaled = logits / width
        cut = max(floor, self._budget_cut(scaled, weights))
        decisions = sigmoid(scaled - cut)
        steepness = decisions * (1 - decisions)

        def chain(gradient: Array) -> Array:
            pull = gradient * steepness
            if cut > floor:
                # The cut-off moves so that the budget stays spent (the implicit function theorem).
                pull -= weights * steepness * pull.sum() / max(weights @ steepness, 1e-300)
            return np.asarray(pull / width - (pull @ (scaled - cut)) * weights * centred / variance)

        return decisions, chain

    def _budget_cut(self, scaled: Array, weights: Array) -> float:
        if self.share is None:
            return -np.inf
        return float(
            brentq(lambda cut: weights @ sigmoid(scaled - cut) - self.share, scaled.min() - 40, scaled.max() + 40)
        )


@dataclass(frozen=True, eq=False)
class Parity:
    """The penalty on one rate at one cut-off: the squared excess over `margin`, summed over the pairs of groups."""

    rate: GroupRate
    #: What each pair's difference is multiplied by.
    trust: Array
    margin: float

    @classmethod
    def narrowing(cls, rate: GroupRate, decisions: Array, by: float, people: float) -> "Parity":
        """Allows what is left when the share `by` is taken off the widest gap in `decisions`."""
        totals, rates = rate.totals(decisions), np.nan_to_num(rate(decisions))
        shares = totals / max(totals.sum(), 1e-300)
        group_trust = np.sqrt(np.minimum(shares / LARGE_SHARE, 1))
        if np.count_nonzero(enough := np.round(totals * people) >= LEAST_PEOPLE) >= 2:
            group_trust *= enough
        trust = np.minimum.outer(group_trust, group_trust) / np.clip(rates @ shares / LOW_RATE, 0.01, 1)
        return cls(rate, trust, (1 - by) * float(np.max(trust * np.subtract.outer(rates, rates), initial=0)))

    def __call__(self, decisions: Array) -> tuple[float, Array]:
        rates = np.nan_to_num(self.rate(decisions))
        over = excess(self.trust * np.subtract.outer(rates, rates), self.margin)
        slopes = 2 * STIFFNESS * (self.trust * over).sum(axis=1)
        return STIFFNESS * float(np.sum(over**2)) / 2, self.rate.gradient(decisions, rates, slopes)


@dataclass(frozen=True, eq=False)
class Starvation:
    """The penalty on a group's places, which are `rate`'s totals, falling below `KEPT` of what they were `before`."""

    rate: GroupRate
    before: Array

    def __call__(self, decisions: Array) -> tuple[float, Array]:
        inverse = np.divide(1, self.before, out=np.zeros(len(self.before)), where=self.before > 0)
        short = np.maximum(KEPT * self.before - self.rate.totals(decisions), 0) * inverse
        slopes = np.append(0, -2 * STIFFNESS * short * inverse)
        return STIFFNESS * float(short @ short), slopes[self.rate.groups] * self.rate.among


#: From the decisions to a cost and its gradient.
Penalty = Callable[[Array], tuple[float, Array]]


@dataclass(frozen=True, eq=False)
class Objective:
    """Cross-entropy plus, averaged over the cut-offs, the waste and the penalties on gaps. `weights` sum to 1."""

    y: Array
    weights: Array
    efficiency_weight: float
    cuts: dict[Cut, list[Penalty]]

    def __call__(self, logits: Array) -> tuple[float, Array]:
        value, gradient = cross_entropy(self.y, logits, self.weights), self.weights * (sigmoid(logits) - self.y)
        for cut, penalties in self.cuts.items():
            decisions, chain = cut.smoothed(logits, self.weights)
            slope = self.efficiency_weight * (SCARCITY if cut.floor is None else 1) * self.weights * (1 - self.y)
            cost = float(slope @ decisions)
            for penalty in penalties:
                more, pull = penalty(decisions)
                cost, slope = cost + more, slope + pull
            value += cost / len(self.cuts)
            gradient += chain(slope) / len(self.cuts)
        return value, gradient
