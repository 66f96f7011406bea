"""The figures that employment and lending audits are expected to show beside the impact ratio."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from fairaudit import (
    Attribute,
    Caution,
    Column,
    Evidence,
    Group,
    Measurement,
    Metric,
    NotApplicable,
    Rate,
    Stratified,
    Table,
    hookimpl,
    stats,
)
from fairaudit.stats import Estimate, Share, StrataTables

TOO_SMALL_TO_TEST = "The test needs both outcomes, in at least two strata with a few people of each group."


def selected(group: Group) -> Share:
    return group.share(lambda counts: counts.favorable, lambda counts: counts.people)


@dataclass(kw_only=True, eq=False)
class ScoringRate(Rate):
    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        if evidence.cutoff is None or not evidence.cutoff.is_median:
            raise NotApplicable("It applies to scores that have no threshold.")
        return super().measure(evidence)


@dataclass(kw_only=True, eq=False)
class AgainstReference(Metric):
    """A test statistic or a count for each group against the reference, with its p-value if it has one."""

    compute: Callable[[Group, Group], tuple[Estimate, float | None]]
    #: Whether it makes sense only for whole, unweighted people.
    counts_heads: bool = False
    on_request: bool = True

    def measure(self, evidence: Evidence) -> Iterable[Measurement | Caution]:
        if self.counts_heads and evidence.roles.weight:
            raise NotApplicable("It counts people, and the data is weighted.")
        for attribute in evidence.attributes:
            reference = attribute.reference
            for group in attribute.groups:
                if reference and group is not reference and selected(group).total and selected(reference).total:
                    estimate, p_value = self.compute(group, reference)
                    estimate = replace(estimate, n=group.counts.people)
                    yield self.measurement(group, estimate, reference=reference.name, p_value=p_value)


@dataclass(kw_only=True, eq=False)
class StandardDeviations(AgainstReference):
    """Also points out a gap that is significant although it clears four-fifths, which can still count."""

    def measure(self, evidence: Evidence) -> Iterable[Measurement | Caution]:
        yield from super().measure(evidence)
        if evidence.roles.strata:
            return
        names = [
            str(group.name)
            for attribute in evidence.singles
            if (reference := attribute.reference)
            for group in attribute.groups
            if group.protected and _is_small_but_significant(selected(group), selected(reference), evidence.adverse)
        ]
        if names:
            yield Caution(
                text=f"Within four-fifths, but two or more standard deviations behind: {', '.join(names)}. "
                "A smaller gap can still count where it matters in practice."
            )


def _is_small_but_significant(own: Share, theirs: Share, is_harm: bool) -> bool:
    """For a harm, the gap must also be small among those who suffer it."""
    if not stats.z_score(own, theirs) <= -2 or own.exact < Fraction(4, 5) * theirs.exact:
        return False
    return not is_harm or Fraction(4, 5) * (1 - own.exact) <= 1 - theirs.exact


def standard_deviations(group: Group, reference: Group) -> tuple[Estimate, float | None]:
    z = stats.z_score(selected(group), selected(reference))
    if math.isnan(z):
        return Estimate.undefined("Everyone in both groups got the same decision."), None
    return Estimate(z), math.erfc(abs(z) / math.sqrt(2))


def fisher(group: Group, reference: Group) -> tuple[Estimate, float | None]:
    p_value = stats.fisher_exact(selected(group), selected(reference))
    return Estimate(p_value), p_value


def shortfall_to_reference(group: Group, reference: Group) -> tuple[Estimate, None]:
    behind, people = stats.difference(selected(reference), selected(group)), group.counts.people
    return Estimate(behind.value * people, behind.low * people, behind.high * people), None


def shortfall(group: Group, reference: Group) -> tuple[Estimate, None]:
    """The pooled rate is closer to the group's than the reference's is, by the group's share of the two."""
    full, _ = shortfall_to_reference(group, reference)
    part = selected(reference).total / (selected(group).total + selected(reference).total)
    return Estimate(full.value * part, full.low * part, full.high * part), None


def flip_flop(group: Group, reference: Group) -> tuple[Estimate, None]:
    own, theirs = selected(group), selected(reference)
    if own.exact >= theirs.exact:
        return Estimate.undefined("The group is not behind the reference."), None
    return Estimate(float(Share(own.count + 1, own.total).exact > Share(theirs.count - 1, theirs.total).exact)), None


def _tables(group: Group, reference: Group) -> StrataTables:
    own, theirs = Stratified.side_by_side(group, reference)
    return StrataTables.of(selected(own), selected(theirs))


def mantel_haenszel(group: Group, reference: Group) -> tuple[Estimate, float | None]:
    tables = _tables(group, reference)
    if not len(tables.n1):
        return Estimate.undefined("No stratum has people of both groups."), None
    return Estimate(
        tables.chi_square(), note=f"Without the continuity correction: {tables.chi_square(continuity=False):.4f}."
    ), tables.p_value()


def breslow_day(group: Group, reference: Group) -> tuple[Estimate, float | None]:
    statistic, p_value = _tables(group, reference).breslow_day()
    return Estimate(statistic, note=TOO_SMALL_TO_TEST if math.isnan(statistic) else None), p_value


@dataclass(kw_only=True, eq=False)
class ClassRates(Metric):
    """For a system that sorts people into several classes, each class's rates and ratios."""

    def measure(self, evidence: Evidence) -> Iterable[Table]:
        classes = list(evidence.everyone.decisions)
        if len(classes) < 3:
            raise NotApplicable("The decisions have no more than two classes.")
        return [_class_table(attribute, name) for name in classes for attribute in evidence.attributes]


def _class_table(attribute: Attribute, name: str) -> Table:
    groups = [*attribute.groups, *attribute.excluded]
    rates = {group: group.decisions[name] / (sum(group.decisions.values()) or math.nan) for group in groups}
    highest = max((rates[group] for group in attribute.groups), default=0)
    return Table(
        attribute=attribute.name,
        title=f"Classed as “{name}”, by {attribute.name}",
        columns=[
            Column(title="Group"),
            Column(title="People", unit="people"),
            Column(title="Rate", unit="share"),
            Column(title="Ratio to the highest", unit="ratio"),
        ],
        rows=[
            [
                group.name,
                group.counts.people,
                rate,
                "Excluded" if group in attribute.excluded else rate / (highest or math.nan),
            ]
            for group, rate in rates.items()
        ],
    )


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    favored: dict[str, Any] = {
        "of": lambda counts: counts.favorable,
        "among": lambda counts: counts.people,
        "on_request": True,
    }
    selection = Rate(
        name="selection_rate", title="Selection rate", meaning="", higher_is="favorable", event="{favorable}", **favored
    )
    return [
        ScoringRate(
            name="scoring_rate",
            title="Scoring rate",
            meaning="The share who score on the favorable side of everyone's median.",
            numerator="On the favorable side",
            **favored,
        ),
        selection.difference(
            "marginal_effect",
            "Marginal effect",
            "The group's approval rate less the reference group's, in percentage points.",
        ),
        StandardDeviations(
            name="standard_deviations",
            title="Standard deviations",
            meaning="The gap in selection rates in standard errors. Beyond 2, chance is an unlikely cause.",
            compute=standard_deviations,
            on_estimated_groups=True,
        ),
        AgainstReference(
            name="fisher_p_value",
            title="Fisher's p",
            meaning="The exact chance of so uneven a table if both groups had one selection rate. Uncorrected.",
            unit="p-value",
            compute=fisher,
            counts_heads=True,
        ),
        AgainstReference(
            name="shortfall",
            title="Shortfall",
            meaning="How many more of the group would be selected if it and the reference shared their places evenly.",
            unit="people",
            compute=shortfall,
        ),
        AgainstReference(
            name="shortfall_to_reference",
            title="Shortfall to the reference",
            meaning="How many more of the group would be selected at the reference group's rate.",
            unit="people",
            compute=shortfall_to_reference,
        ),
        AgainstReference(
            name="flip_flop",
            title="Flip-flop",
            meaning="Whether moving one selection from the reference to the group would put the group ahead.",
            unit="yes-no",
            compute=flip_flop,
            counts_heads=True,
        ),
        AgainstReference(
            name="mantel_haenszel_chi_square",
            title="Mantel-Haenszel χ²",
            meaning="The test of a gap in selection rates within the strata. Above 3.84 is significant at 5%.",
            needs={"strata"},
            compute=mantel_haenszel,
            on_request=False,
        ),
        AgainstReference(
            name="breslow_day",
            title="Breslow-Day χ²",
            meaning="The test of whether the gap in selection rates differs from one stratum to another.",
            needs={"strata"},
            compute=breslow_day,
            on_request=False,
        ),
        ClassRates(
            name="class_rates",
            title="Rates of each class",
            meaning="The share of each group in each class, and its ratio to the highest group's.",
            on_request=True,
        ),
    ]
