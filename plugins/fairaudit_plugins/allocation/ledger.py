"""Need and places in people, at an audit's budget and at others."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fairaudit import Attribute, Chart, Column, Evidence, Group, Point, Series, Table
from fairaudit.stats import Array, Share

#: Multiples of the budget: those in the table, and those on the chart.
TABLED = (0.5, 1, 2)
CHARTED = tuple(step / 4 for step in range(1, 13))


class Ledger:
    """A place is the positive decision, whether it helps or harms. Need is a positive label."""

    def __init__(self, evidence: Evidence) -> None:
        assert evidence.budget is not None
        self.evidence = evidence
        self.people = evidence.everyone.counts.people
        self.places = evidence.budget.places(self.people)
        self.knows_need = evidence.unmet({"classification", "label"}) is None

    def allocated(self, group: Group) -> float:
        return float(group.counts.unfavorable if self.evidence.adverse else group.counts.favorable)

    def figures(self, attribute: Attribute) -> Iterator[Chart | Table]:
        groups = [*attribute.groups, *([attribute.unknown] if attribute.unknown else [])]
        if self.knows_need:
            yield self._need_table(attribute.name, groups)
        if self.places and self.evidence.everyone.counts.scored:
            yield self._growth_table(attribute.name, groups)
            yield self._growth_chart(attribute)

    def _need_table(self, attribute: str, groups: list[Group]) -> Table:
        unlabeled = self.people - self.evidence.everyone.counts.labeled
        titles = ["People", "In need", "Given a place", "Need met", "Unmet need"]
        return Table(
            attribute=attribute,
            title=f"Need and allocation, with a budget of {self.places:,}",
            note=f"The need of {unlabeled:,.0f} people is not known, and is not counted." if unlabeled else None,
            columns=[
                Column(title="Group"),
                *(Column(title=title, unit="people") for title in titles),
                Column(title="Coverage", unit="share"),
            ],
            rows=[self._need_row(group) for group in groups],
        )

    def _need_row(self, group: Group) -> list[str | float | None]:
        counts = group.counts
        coverage = Share(counts.tp, counts.positives).rate
        return [group.name, counts.people, counts.positives, self.allocated(group), counts.tp, counts.fn, coverage]

    def _growth_table(self, attribute: str, groups: list[Group]) -> Table:
        budgets = self._budgets(TABLED)
        titles = ["Places", "Unmet need"] if self.knows_need else ["Places"]
        rows: list[list[str | float | None]] = []
        for group in groups:
            given, met = self._served(group, budgets)
            unmet = np.maximum(group.counts.positives - met, 0).tolist() if self.knows_need else []
            rows.append([group.name, *given.tolist(), *unmet])
        sampled = np.any(self.evidence.rows.weight != self.evidence.rows.count)
        return Table(
            attribute=attribute,
            title="As the budget grows",
            note="The same scores, with each number of places."
            + (" The figures for other budgets are estimated from a sample." if sampled else ""),
            columns=[
                Column(title="Group"),
                *(Column(title=f"{title} at {budget:,}", unit="people") for title in titles for budget in budgets),
            ],
            rows=rows,
        )

    def _growth_chart(self, attribute: Attribute) -> Chart:
        budgets, series = self._budgets(CHARTED), []
        for group in attribute.groups:
            given, met = self._served(group, budgets)
            served, total = (met, group.counts.positives) if self.knows_need else (given, group.counts.people)
            size = group.rows.size_of(group.rows.label == 1) if self.knows_need else group.rows.size
            if total and size:
                estimates = [Share(min(count, total), total, size).estimate() for count in served.tolist()]
                points = [
                    Point(x=budget, y=estimate.value, low=estimate.low, high=estimate.high)
                    for budget, estimate in zip(budgets, estimates, strict=True)
                ]
                series.append(Series(name=str(group.name), points=points))
        measure = "Coverage" if self.knows_need else "Share given a place"
        return Chart(
            attribute=attribute.name,
            title=f"{measure} as the budget grows",
            x_label="Places (the dashed line is this budget)",
            y_label=measure,
            y_unit="share",
            series=series,
            guide=[Point(x=min(self.places, self.people), y=end) for end in (0, 1)],
        )

    def _budgets(self, multiples: tuple[float, ...]) -> list[int]:
        """No budget needs more places than there are people."""
        return sorted({int(min(max(self.places * multiple, 1), self.people)) for multiple in multiples})

    def _served(self, group: Group, budgets: list[int]) -> tuple[Array, Array]:
        """At each budget, the group's people who get a place, and those of them who are in need."""
        keys, weights, labels = self._queue(group)
        everyone, ahead = self._everyone
        # As in the audit, the first person for whom there is no room goes without, and so does anyone who ties.
        first_out = np.append(everyone, np.inf)[np.searchsorted(ahead, np.add(budgets, 1e-6))]
        ends = np.searchsorted(keys, first_out)
        given, met = (np.append(0, np.cumsum(people))[ends] for people in (weights, weights * (labels == 1)))
        # The tally is exact even where the rows are a sample.
        audited = np.equal(budgets, self.places)
        return np.where(audited, self.allocated(group), given), np.where(audited, group.counts.tp, met)

    @cached_property
    def _everyone(self) -> tuple[Array, Array]:
        keys, weights, _ = self._queue(self.evidence.everyone)
        return keys, np.cumsum(weights)

    def _queue(self, group: Group) -> tuple[Array, Array, Array]:
        """The group's rows, first in line first: a key that rises along the queue, their weights and their labels."""
        rows = group.rows.having("score")
        step = 1 if self.evidence.low_is_positive else -1
        return step * rows.score[::step], rows.weight[::step], rows.label[::step]
