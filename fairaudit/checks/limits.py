"""A profile's checks, tied to the metrics that this audit has."""

from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

from fairaudit.errors import InputError, did_you_mean
from fairaudit.evidence.gathering import Evidence
from fairaudit.metrics.comparison import Comparison, Contrast
from fairaudit.metrics.stratified import Stratified
from fairaudit.profiles import Check, Condition, Profile, Section
from fairaudit.registry import Registry

Conditional = TypeVar("Conditional", Check, Section)


@dataclass(frozen=True, eq=False)
class Limit:
    """Exact fractions, so that (12/20) / (15/20) is 0.8 and not past a limit of 0.8."""

    metric: Comparison
    at_least: Fraction | None
    at_most: Fraction | None

    def is_past(self, contrast: Contrast) -> bool:
        value = contrast.estimate.value if contrast.exact is None else contrast.exact
        return (self.at_least is not None and value < self.at_least) or (
            self.at_most is not None and value > self.at_most
        )

    def is_clear(self, contrast: Contrast) -> bool:
        """Whether the whole interval is within the limit. An undefined value is not."""
        estimate = contrast.estimate
        return (
            abs(estimate.value) < float("inf")
            and (self.at_least is None or estimate.low >= float(self.at_least))
            and (self.at_most is None or estimate.high <= float(self.at_most))
        )

    def is_behind(self, contrast: Contrast) -> bool:
        """Whether the estimate is on the harmful side of parity."""
        lead = contrast.estimate.value - self.metric.parity
        return (self.at_least is not None and lead < 0) or (self.at_most is not None and lead > 0)

    def nearest(self, value: float) -> float:
        bounds = [float(bound) for bound in (self.at_least, self.at_most) if bound is not None]
        return min(bounds, key=lambda bound: abs(bound - value))


def validate_checks(profile: Profile, registry: Registry) -> None:
    comparisons = [name for name, metric in registry.metrics.items() if isinstance(metric, Comparison)]
    for name in profile.metrics & registry.disabled:
        raise InputError(f"the profile '{profile.name}' uses '{name}', which cannot then be switched off.")
    for section in profile.sections:
        for name in set(section.metrics) - set(registry.metrics) if not registry.failures else ():
            hint = did_you_mean(name, registry.metrics)
            raise InputError(f"the profile '{profile.name}' shows '{name}', which is no metric. {hint}")
    for check in profile.checks:
        # A metric may be missing because its plugin is broken. That makes the audit incomplete instead.
        if check.metric not in registry.metrics and not registry.failures:
            raise InputError(
                f"the profile '{profile.name}' checks '{check.metric}', which no loaded plugin offers. Install its "
                f"plugin, or take it out of --disable. {did_you_mean(check.metric, comparisons)}"
            )
        if check.metric in registry.metrics and check.metric not in comparisons:
            raise InputError(
                f"the profile '{profile.name}' checks '{check.metric}', which is not a metric that compares two "
                f"groups. {did_you_mean(check.metric, comparisons)}"
            )


def applicable(items: list[Conditional], evidence: Evidence) -> list[Conditional]:
    """The checks or sections whose conditions this audit meets."""
    at_median = evidence.cutoff is not None and evidence.cutoff.is_median
    facts: dict[Condition, bool] = {
        "decisions": not at_median,
        "median": at_median,
        "scores": at_median or evidence.roles.task == "regression",
        "adverse": evidence.adverse,
        "favorable": not evidence.adverse,
    }
    return [item for item in items if all(facts[condition] for condition in item.when)]


def limits_for(checks: list[Check], evidence: Evidence, registry: Registry, measured: Collection[str]) -> list[Limit]:
    """A limit for each check whose metric was measured, on its like-for-like version if there is one."""
    metrics = {name: each for name in measured if isinstance(each := registry.metrics[name], Comparison)}
    for stratified in registry.metrics.values() if evidence.roles.strata else ():
        if isinstance(stratified, Stratified):
            # If it could not be measured, the pooled figure must not stand in for it.
            metrics.pop(stratified.pooled.name, None)
            metrics |= {stratified.pooled.name: stratified} if stratified.name in measured else {}
    limits = {}
    for check in checks:
        if (metric := metrics.get(check.metric)) is None:
            continue
        at_least, at_most, within = (
            None if bound is None else Fraction(str(bound)) for bound in (check.at_least, check.at_most, check.within)
        )
        if within is not None:
            helps = metric.higher_is and evidence.helps(metric.higher_is)
            at_least = None if helps is False else Fraction(metric.parity) - within
            at_most = None if helps is True else Fraction(metric.parity) + within
        if metric.name in limits:
            raise InputError(f"the profile has two checks on '{check.metric}' that both apply. Keep one.")
        limits[metric.name] = Limit(metric, at_least, at_most)
    return list(limits.values())
