"""The gaps that an audit reports, which are those to split."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairaudit import Attribute, Evidence, Group, Rows, stats
from fairaudit.stats import Estimate, Moments

LEAST_PEOPLE = 10
#: A gap of fewer standard deviations is not worth a sentence on page 1, however sure it is.
LEAST_SIZE = 0.1


@dataclass(frozen=True, eq=False)
class Mean:
    """A group's mean score or, where there are no scores, its share of positive decisions."""

    group: Group
    rows: Rows
    moments: Moments

    @classmethod
    def of(cls, group: Group, evidence: Evidence) -> "Mean":
        if has_scores(evidence):
            return cls(group, group.rows.having("score"), group.scores)
        counts, size = group.weighted, group.rows.size
        share = (counts.unfavorable if evidence.adverse else counts.favorable) / counts.people
        variance = share * (1 - share) * size / max(size - 1, 1)
        return cls(group, group.rows, Moments(group.counts.people, share, variance, size))

    @property
    def is_enough(self) -> bool:
        return min(self.group.persons, self.moments.n) >= LEAST_PEOPLE and self.rows.size >= 2


@dataclass(frozen=True, eq=False)
class Gap:
    """A group against its reference. `helps` is whether a higher mean is better for people."""

    attribute: Attribute
    own: Mean
    reference: Mean
    helps: bool

    @property
    def group(self) -> Group:
        return self.own.group

    @property
    def is_measurable(self) -> bool:
        return self.own.is_enough and self.reference.is_enough

    @cached_property
    def value(self) -> float:
        return float(self.own.moments.mean - self.reference.moments.mean)

    @property
    def harm(self) -> float:
        """How much worse off the group is."""
        return -self.value if self.helps else self.value

    def estimate(self, alpha: float = stats.ALPHA) -> Estimate:
        sides = self.own.moments, self.reference.moments
        margin = np.sqrt(sum(stats.t_quantile(one.size - 1, alpha) ** 2 * one.variance / one.size for one in sides))
        return Estimate(self.value, self.value - margin, self.value + margin, self.own.moments.n)

    def is_real(self, among: int) -> bool:
        """Whether it harms the group, is not slight, and is beyond chance though it was picked `among` so many."""
        found = self.estimate(stats.ALPHA / among)
        spread = np.sqrt((self.own.moments.variance + self.reference.moments.variance) / 2)
        return bool(self.harm > LEAST_SIZE * spread and found.low * found.high > 0)


def has_scores(evidence: Evidence) -> bool:
    return bool(evidence.everyone.counts.scored)


def gaps_of(evidence: Evidence) -> list[Gap]:
    """Each group of each single attribute, besides the reference."""
    gaps, helps = [], evidence.helps("score" if has_scores(evidence) else "positive")
    for attribute in evidence.singles:
        if attribute.reference is not None:
            reference = Mean.of(attribute.reference, evidence)
            others = [group for group in attribute.groups if group is not attribute.reference]
            gaps += [Gap(attribute, Mean.of(group, evidence), reference, helps) for group in others]
    return gaps


def worst_off(gaps: list[Gap]) -> list[Gap]:
    """For each attribute that has a large group, the gap of the one that fares worst."""
    worst: dict[Attribute, Gap] = {}
    for gap in gaps:
        if gap.group.large and round(gap.harm - worst.setdefault(gap.attribute, gap).harm, 12) > 0:
            worst[gap.attribute] = gap
    return list(worst.values())
