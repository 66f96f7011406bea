"""Groups that are known only as probabilities, such as race from surname and address (BISG).

Two estimates bracket the truth under the usual conditions (Elzayn et al., 2023). Weighting people by their
probabilities is right if the outcome depends only on what the probabilities were made from, and otherwise
understates a gap. Regressing on the probabilities is right if it depends only on the group. The value is the
weighted one, so that a failure is safe, and the interval spans both, so that a pass is.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairaudit.evidence.coding import UNKNOWN
from fairaudit.evidence.groups import Counts, Group, Selector, counts_of, position_in
from fairaudit.evidence.rows import Rows
from fairaudit.records.roles import ESTIMATED
from fairaudit.stats import Array, Moments, Share

REST = "everyone else"
#: What the probabilities leave over is rounding, unless it is at least this share of the people.
LEAST_REST = 0.01


@dataclass(frozen=True, kw_only=True, eq=False)
class EstimatedGroup(Group):
    """`sums` are the counts weighted by each group's probability, and `products` by each pair's product.

    Where people have several rows, each group is taken to lose as much precision by that as `everyone` does.
    """

    position: int
    sums: Counts
    products: Counts
    everyone: Group

    def share(self, of: Selector, among: Selector) -> Share:
        weighted = super().share(of, among)
        if not weighted.total:
            return weighted
        rate, size = self._regression(among(self.products), of(self.sums))
        # The regression's noise is that of everyone's outcomes, which may be more than this group's rate implies.
        overall, rate = of(self.sums).sum() / among(self.sums).sum(), min(max(rate, 0), 1)
        spread = min(max(rate * (1 - rate), 0.05 * overall * (1 - overall)) / (overall * (1 - overall) or 1), 1) or 1
        whole = self.everyone.share(of, among)
        kept = whole.effective[1] / whole.total
        regressed = Share(rate, 1, size * spread * kept, weighted.people)
        return replace(weighted, size=weighted.size * kept, second_estimate=regressed)

    @cached_property
    def scores(self) -> Moments:
        weighted = super().scores
        shift, size = self._regression(self.products.scored, self.sums.score_sum)
        kept = self.everyone.scores.size / (self.everyone.scores.n or 1)
        weighted = replace(weighted, size=weighted.size * kept, clusters=weighted.size if kept < 1 else None)
        regressed = replace(weighted, mean=self._cells.tally.centre + shift, size=max(size * kept, 2))
        return replace(weighted, second_estimate=regressed)

    def _regression(self, products: Array, outcomes: Array) -> tuple[float, float]:
        """The group's coefficient, and the number of people of known group who would give the same precision."""
        inverse = np.linalg.inv(products + 1e-9 * np.eye(len(products)))
        # Groups' coefficients err in opposite directions, which can double the variance of a difference.
        return float(inverse[self.position] @ outcomes), float(1 / inverse[self.position, self.position] / 2)


def estimated_groups(everyone: Group, adverse: bool, least: float) -> list[Group]:
    """The groups, and then the people with no probabilities if there are any."""
    cells, tally = everyone._cells, everyone._cells.tally
    assert tally.probabilities is not None
    known, sums, products, scores, squares = tally.probabilities
    first = (counts_of(tally, adverse, sums.T, scores.T, squares.T) * known).sum(axis=-1)
    second = (counts_of(tally, adverse, products.T) * known).sum(axis=-1)
    names = [*tally.records.roles.probabilities, *([REST] if first[0, -1] >= LEAST_REST * first[0].sum() else [])]
    first, second = first[:, : len(names)], second[:, : len(names), : len(names)]

    def no_rows() -> Rows:
        raise ValueError("a group that is known only by probabilities has no rows of its own")

    shared: dict[str, Any] = {"_cells": cells, "_members": np.zeros(0, dtype=int), "_load_rows": no_rows}
    persons = first[0] * (everyone.persons / (everyone.counts.people or 1))
    groups: list[Group] = [
        EstimatedGroup(
            attribute=ESTIMATED,
            name=name,
            parts=(name,),
            large=bool(persons[index] >= least),
            position=index,
            sums=Counts(*first),
            products=Counts(*second),
            everyone=everyone,
            _persons=persons[index],
            _layers=np.array([first[:, index], first[:, index], second[:, index, index]]),
            **shared,
        )
        for index, name in enumerate(names)
        if first[0, index]
    ]
    rest = cells.layers[..., ~known].sum(axis=-1)
    shared |= position_in(cells.repeats([np.flatnonzero(~known & tally.audited)]), 0)
    unknown = Group(attribute=ESTIMATED, name=UNKNOWN, parts=(UNKNOWN,), unknown=True, _layers=rest, **shared)
    return [*groups, unknown] if unknown.counts.people else groups
