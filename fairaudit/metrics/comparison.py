"""Metrics that compare one group with another. These are the ones that a profile can check."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from fairaudit.evidence.evidence import Direction, Evidence
from fairaudit.evidence.groups import Group
from fairaudit.evidence.pairs import Pairs
from fairaudit.metrics.base import Metric
from fairaudit.schema import Measurement, MetricInfo
from fairaudit.stats.estimate import Estimate, Figures

Made = TypeVar("Made", bound="Comparison")


@dataclass(frozen=True, slots=True)
class Contrast(Figures):
    """One group against another. Each attribute may hold arrays, with an entry for each pair.

    Attributes:
        estimate: The comparison itself, such as a ratio.
        own, other: The first and the second group's value of what is compared.
        p_value: The two-sided test of whether they differ. Without one, a check can never fail.
        affected: How many of the first group's people would fare differently at the second group's value.
        unknown_low, unknown_high: The least and the most that it could be, however those of unknown group are placed.
    """

    estimate: Estimate
    own: Estimate
    other: Estimate
    p_value: Any = math.nan
    affected: Any = None
    unknown_low: Any = math.nan
    unknown_high: Any = math.nan


@dataclass(kw_only=True, eq=False)
class Comparison(Metric):
    """Each group against the reference. A subclass supplies `contrast`, or for speed `contrasts`.

    Attributes:
        of: The metric whose values are compared.
        higher_is: What a higher value goes with, so that a check looks only at the side that harms a group:
            favorable, adverse, positive, negative or score. With None, both sides count.
    """

    of: Metric
    higher_is: Direction | None = None

    def contrast(self, group: Group, other: Group) -> Contrast:
        """One group against another."""
        return self.contrasts(Pairs.of(group, other)).take(0)

    def contrasts(self, pairs: Pairs) -> Contrast:
        """Many pairs at once, with arrays for an answer."""
        raise NotImplementedError(f"{type(self).__name__} needs a method contrast(group, other)")

    def compare_all(self, pairs: Pairs) -> Contrast:
        if self.is_pair_by_pair:
            return Contrast.join([self.contrast(group, other) for group, other in pairs])
        return self.contrasts(pairs)

    @property
    def is_pair_by_pair(self) -> bool:
        return type(self).contrast is not Comparison.contrast

    def within_strata(self) -> "Comparison | None":
        """Its like-for-like version, a `Stratified`. With none, a check on it is not assessed under `--strata`."""
        return None

    @property
    def parity(self) -> float:
        """Its value when two groups are alike."""
        return 1.0 if self.unit == "ratio" else 0.0

    @property
    def hypothesis(self) -> str:
        """Comparisons that share this ask one question, which counts once in Holm's correction."""
        return self.of.name

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        if not (pairs := evidence.pairs):
            return []
        contrast, is_reference = self.compare_all(pairs), pairs.first == pairs.second
        estimate = contrast.estimate
        at_parity = Estimate(self.parity, self.parity, self.parity, estimate.n)
        groups, references = zip(*pairs, strict=True)
        return self.measurements(
            groups,
            estimate.where(is_reference & estimate.defined, at_parity),
            reference=np.array([reference.name for reference in references], dtype=object),
            p_value=np.where(is_reference, np.nan, contrast.p_value),
            unknown_low=np.where(is_reference | ~estimate.defined, np.nan, contrast.unknown_low),
            unknown_high=np.where(is_reference | ~estimate.defined, np.nan, contrast.unknown_high),
        )

    def describe(self, **more: Any) -> MetricInfo:
        return super().describe(parity=self.parity, rate=self.of.name, **more)


@dataclass(kw_only=True, eq=False)
class Comparable(Metric, Generic[Made]):
    """A value for each group, whose ratio and difference between groups are metrics too."""

    higher_is: Direction | None = None

    @abstractmethod
    def _comparison(self, is_ratio: bool, **described: Any) -> Made: ...

    def ratio(self, name: str = "", title: str = "", meaning: str = "") -> Made:
        """Each group's value divided by the reference group's."""
        meaning = meaning or f"The group's {self.title.lower()} divided by the reference group's."
        return self._derived("ratio", name, title, meaning)

    def difference(self, name: str = "", title: str = "", meaning: str = "") -> Made:
        """Each group's value less the reference group's."""
        unit = ", in percentage points" if self.unit == "share" else ""
        meaning = meaning or f"The group's {self.title.lower()} less the reference group's{unit}."
        return self._derived("difference", name, title, meaning)

    def _derived(self, kind: str, name: str, title: str, meaning: str) -> Made:
        return self._comparison(
            kind == "ratio",
            name=name or f"{self.name}_{kind}",
            title=title or f"{self.title} {kind}",
            meaning=meaning,
            needs=self.needs,
            higher_is=self.higher_is,
            on_request=self.on_request,
        )
