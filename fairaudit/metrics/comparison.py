"""Metrics that compare one group with another. These are the ones that a profile can check."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from fairaudit.evidence.gathering import Direction, Evidence
from fairaudit.evidence.groups import Group
from fairaudit.metrics.base import Metric
from fairaudit.schema import Measurement, MetricInfo
from fairaudit.stats import Estimate


@dataclass(frozen=True, slots=True)
class Contrast:
    """One group against another. `own` and `other` are the two values that `estimate` compares."""

    estimate: Estimate
    own: Estimate
    other: Estimate
    p_value: float = math.nan
    #: The estimate without rounding, where it is a fraction.
    exact: Fraction | None = None
    #: How many of the group's people would fare differently at the other group's value.
    affected: float | None = None


@dataclass(kw_only=True, eq=False)
class Comparison(Metric):
    #: The metric whose values are compared.
    of: Metric
    #: Tells a check which side harms the group. With None, both do.
    higher_is: Direction | None = None

    @abstractmethod
    def contrast(self, group: Group, other: Group) -> Contrast: ...

    def bounds(self, group: Group, other: Group, unknown: Group) -> tuple[float, float] | None:
        """The least and the most that the value could be, however the people of unknown group are placed."""
        return None

    @property
    def parity(self) -> float:
        return 1.0 if self.unit == "ratio" else 0.0

    @property
    def hypothesis(self) -> str:
        """Comparisons that share this make the same test, which counts once in Holm's correction."""
        return self.of.name

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        for attribute in evidence.attributes:
            if attribute.reference is None or len(attribute.groups) < 2:
                continue
            for group in attribute.groups:
                contrast = self.contrast(group, attribute.reference)
                estimate, p_value = contrast.estimate, contrast.p_value
                if group is attribute.reference:
                    p_value = math.nan
                    if estimate.defined:
                        estimate = Estimate(self.parity, self.parity, self.parity, estimate.n)
                more = {"reference": attribute.reference.name, "p_value": p_value}
                if attribute.unknown and group is not attribute.reference and estimate.defined:
                    more |= zip(
                        ("unknown_low", "unknown_high"),
                        self.bounds(group, attribute.reference, attribute.unknown) or (),
                        strict=False,
                    )
                yield self.measurement(group, estimate, **more)

    def describe(self) -> MetricInfo:
        return super().describe().model_copy(update={"parity": self.parity, "rate": self.of.name})
