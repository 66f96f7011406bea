"""A profile's checks, tied to the metrics that this audit has."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np

from fairaudit.evidence.evidence import Evidence
from fairaudit.metrics.comparison import Comparison
from fairaudit.profiles import Check, Section
from fairaudit.schema import AuditVerdict, CheckInfo
from fairaudit.stats import Estimate

Conditional = TypeVar("Conditional", Check, Section)
#: A value this near a limit is at it but for rounding: (12/20) / (15/20) is not past 0.8.
ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True, eq=False)
class Limit:
    """A side that is not checked has an infinite bound. The methods take one estimate or arrays of them."""

    metric: Comparison
    at_least: float
    at_most: float

    @classmethod
    def of(cls, check: Check, metric: Comparison, evidence: Evidence) -> "Limit":
        at_least = -np.inf if check.at_least is None else check.at_least
        at_most = np.inf if check.at_most is None else check.at_most
        if check.within is not None:
            helps = metric.higher_is and evidence.helps(metric.higher_is)
            parity, within = Fraction(metric.parity), Fraction(str(check.within))
            at_least = at_least if helps is False else float(parity - within)
            at_most = at_most if helps is True else float(parity + within)
        return cls(metric=metric, at_least=at_least, at_most=at_most)

    def describe(self, verdict: AuditVerdict) -> CheckInfo:
        return CheckInfo(metric=self.metric.name, at_least=self.at_least, at_most=self.at_most, verdict=verdict)

    def is_past(self, estimate: Estimate) -> Any:
        return (estimate.value < self.at_least - ROUNDING) | (estimate.value > self.at_most + ROUNDING)

    def is_clear(self, estimate: Estimate) -> Any:
        """Whether the whole interval is within the limit. An undefined value is not."""
        above = (estimate.low >= self.at_least) | (self.at_least == -np.inf)
        return np.isfinite(estimate.value) & above & ((estimate.high <= self.at_most) | (self.at_most == np.inf))

    def harm(self, value: Any) -> Any:
        """How far a value is from parity on a side that is checked, or else 0."""
        lead = value - self.metric.parity
        return np.maximum(-lead if self.at_least > -np.inf else 0, lead if self.at_most < np.inf else 0).clip(0)


def applicable(items: list[Conditional], evidence: Evidence) -> list[Conditional]:
    """The checks or sections whose conditions this audit meets."""
    met = {"median" if evidence.at_median else "decisions", "adverse" if evidence.adverse else "favorable"}
    met |= {"scores"} if evidence.at_median or evidence.roles.task == "regression" else set()
    met |= {"regression"} if evidence.roles.task == "regression" else set()
    met |= {"rare"} if evidence.everyone.weighted.unfavorable < evidence.everyone.weighted.favorable else set()
    return [item for item in items if met.issuperset(item.when)]
