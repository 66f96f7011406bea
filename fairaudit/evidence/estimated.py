"""Groups that are known only as probabilities, such as race from surname and address (BISG).

Two estimates bracket the truth under the usual conditions (Elzayn et al., 2023). Weighting people by their
probabilities is right if the outcome depends only on what the probabilities were made from, and otherwise
understates a gap. Regressing on the probabilities is right if it depends only on the group. The value is the
weighted one, so that a failure is safe, and the interval spans both, so that a pass is.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from fairaudit.evidence.categories import UNKNOWN
from fairaudit.evidence.groups import Cells, Counts, Group, Selector, counts_of
from fairaudit.evidence.rows import Rows
from fairaudit.evidence.tally import Tally
from fairaudit.stats import Array, Moments, Share

ATTRIBUTE = "estimated group"
REST = "everyone else"
#: What the probabilities leave over is rounding, unless it is at least this share of the people.
LEAST_REST = 0.01


@dataclass(eq=False)
class EstimatedGroup(Group):
    """`sums` are the counts weighted by each group's probability, and `products` by each pair's product."""

    position: int = field(kw_only=True)
    sums: Counts = field(kw_only=True)
    products: Counts = field(kw_only=True)

    def share(self, of: Selector, among: Selector) -> Share:
        weighted = super().share(of, among)
        if not weighted.total:
            return weighted
        rate, size = self._regression(among(self.products), of(self.sums))
        # The regression's noise is that of everyone's outcomes, which may be more than this group's rate implies.
        overall, rate = of(self.sums).sum() / among(self.sums).sum(), min(max(rate, 0), 1)
        spread = min(max(rate * (1 - rate), 0.05 * overall * (1 - overall)) / (overall * (1 - overall) or 1), 1) or 1
        return replace(weighted, second_estimate=Share(rate, 1, size * spread, weighted.people))

    @property
    def scores(self) -> Moments:
        weighted = super().scores
        shift, size = self._regression(self.products.scored, self.sums.score_sum)
        return replace(weighted, second_estimate=replace(weighted, mean=self.cells.centre + shift, size=max(size, 2)))

    def _regression(self, products: Array, outcomes: Array) -> tuple[float, float]:
        """The group's coefficient, and the number of people of known group who would give the same precision."""
        inverse = np.linalg.inv(products + 1e-9 * np.eye(len(products)))
        # Groups' coefficients err in opposite directions, which can double the variance of a difference.
        return float(inverse[self.position] @ outcomes), float(1 / inverse[self.position, self.position] / 2)


def estimated_groups(tally: Tally, names: list[str], cells: Cells, adverse: bool) -> tuple[list[Group], Group | None]:
    """The groups, and the people with no probabilities."""
    assert tally.chances is not None
    known, sums, products, scores, squares = (each[tally.audited] for each in tally.chances)
    audited = np.flatnonzero(tally.audited)

    def total(
        people: Array, score_sum: Array | float = 0, score_squares: Array | float = 0, where: Array = known
    ) -> Array:
        """Counts, from each cell's people. Any further axes of `people` come last."""
        counts = counts_of(tally, audited, adverse, people.T, np.transpose(score_sum), np.transpose(score_squares))
        return np.array([(np.broadcast_to(each, people.T.shape) * where).sum(axis=-1) for each in counts])

    first, second = total(sums, scores, squares), total(products)
    names = [*names, REST] if first[0, -1] >= LEAST_REST * first[0].sum() else names
    first, second = first[:, : len(names)], second[:, : len(names), : len(names)]

    def no_rows() -> Rows:
        raise ValueError("a group that is known only by probabilities has no rows of its own")

    shared = {"cells": cells, "members": np.zeros(0, dtype=int), "load_rows": no_rows}
    groups: list[Group] = [
        EstimatedGroup(
            ATTRIBUTE,
            name,
            np.array([first[:, index], first[:, index], second[:, index, index]]),
            (name,),
            position=index,
            sums=Counts(*first),
            products=Counts(*second),
            **shared,  # type: ignore[arg-type]
        )
        for index, name in enumerate(names)
        if first[0, index]
    ]
    rest = total(tally.people[audited], tally.score_sum[audited], tally.score_squares[audited], ~known)
    unknown = Group(ATTRIBUTE, UNKNOWN, rest[None], (UNKNOWN,), unknown=True, **shared)  # type: ignore[arg-type]
    return groups, unknown if unknown.counts.people else None
