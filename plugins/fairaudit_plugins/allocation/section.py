"""The report's section on a budget: how it was used, and whose need it met."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from fairaudit import Chart, Evidence, Group, Measurement, Metric, Rate, Table, hookimpl, stats
from fairaudit.stats import Estimate, Share
from fairaudit_plugins.allocation.ledger import Ledger

SECTION = "Allocation"


@dataclass(kw_only=True, eq=False)
class Utilization(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        ledger = Ledger(evidence)
        places, given = ledger.places, ledger.allocated(evidence.everyone)
        if not places:
            return [self.measurement(evidence.everyone, Estimate.undefined("The budget is less than one place."))]
        note = None
        if given < places:
            why = (
                "there are more places than people"
                if given == evidence.everyone.counts.people
                else "the people next in line tie on their score, and there is no room for them all"
            )
            note = f"Places left unused: {places - given:,.0f}, because {why}."
        # Both numbers are known exactly, so the interval has no width.
        used = given / places
        return [self.measurement(evidence.everyone, Estimate(used, used, used, places, given, note))]


@dataclass(kw_only=True, eq=False)
class Accounts(Metric):
    def measure(self, evidence: Evidence) -> Iterable[Chart | Table]:
        ledger = Ledger(evidence)
        for attribute in evidence.attributes:
            if not attribute.is_intersection:
                yield from ledger.figures(attribute)


@dataclass(kw_only=True, eq=False)
class Parity(Metric):
    """1 less the gap in a rate."""

    rate: Callable[[Ledger, Group], Share]

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        ledger = Ledger(evidence)
        for attribute in evidence.attributes:
            gap = stats.gap({str(group.name): self.rate(ledger, group) for group in attribute.groups})
            yield self.measurement(attribute, replace(gap, value=1 - gap.value, low=1 - gap.high, high=1 - gap.low))


coverage = Rate(
    name="coverage",
    title="Coverage",
    meaning="Of the people in need, whose true outcome is positive, the share who get a place.",
    needs={"budget", "classification", "label"},
    section=SECTION,
    of=lambda counts: counts.tp,
    among=lambda counts: counts.positives,
    empty="Nobody in the group is in need.",
)
efficiency = replace(
    coverage,
    name="allocation_efficiency",
    title="Allocation efficiency",
    meaning="Of the people who get a place, the share who are in need.",
    among=lambda counts: counts.tp + counts.fp,
    empty="Nobody in the group with a label got a place.",
)


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    return [
        Utilization(
            name="resource_utilization",
            title="Resource utilization",
            meaning="The places given, which are the positive decisions, as a share of the budget.",
            needs={"budget"},
            unit="share",
            section=SECTION,
        ),
        Parity(
            name="allocation_parity",
            title="Allocation parity",
            meaning="1 less the gap between the highest and the lowest share of a group who get a place.",
            needs={"budget"},
            section=SECTION,
            rate=lambda ledger, group: Share(ledger.allocated(group), group.counts.people),
        ),
        Parity(
            name="equality_of_opportunity",
            title="Equality of opportunity",
            meaning="1 less the gap between the highest and the lowest coverage.",
            needs=coverage.needs,
            section=SECTION,
            rate=lambda _, group: coverage.share(group),
        ),
        coverage,
        efficiency,
        Accounts(
            name="allocation_accounts",
            title="Need and allocation",
            meaning="Each group's need and places in people, at this budget and at others.",
            needs={"budget"},
            section=SECTION,
            on_alternatives=False,
        ),
    ]
