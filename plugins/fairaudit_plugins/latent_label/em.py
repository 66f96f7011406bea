"""Expectation maximisation for the network's tables."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from fairaudit.stats import Array
from fairaudit_plugins.latent_label.network import GROUP, RECORDED, Network, cells

#: How much of the recorded label is believed at the start. The rest is spread over all the classes.
TRUST = 0.8


class EM:
    """Fits to the distinct rows `codes`, in order of group, each seen `counts` times.

    The tables lie end to end, with a row for each fair label. A sparse matrix marks the cells that each person
    is in, so both halves of a step are products with it.
    """

    def __init__(
        self, codes: Array, counts: Array, sizes: list[int], parents: list[list[int]], smoothing: float, parity: float
    ) -> None:
        self.counts, self.parents, self.smoothing, self.parity = counts, parents, smoothing, parity
        classes = sizes[RECORDED]
        families = [[*given, variable] for variable, given in enumerate(parents)][1:]
        self.shapes = [[sizes[variable] for variable in family] for family in families]
        self.starts = np.cumsum([0, *map(math.prod, self.shapes)])
        marked = np.column_stack([cells(codes, sizes, family) for family in families]) + self.starts[:-1]
        rows = np.arange(len(codes) + 1) * len(families)
        self.marks = csr_array((np.ones(marked.size), marked.ravel(), rows), shape=(len(codes), self.starts[-1]))
        self.marks_by_cell = self.marks.T
        #: The number of cells in each conditional distribution.
        self.widths = np.concatenate([np.full(math.prod(shape[:-1]), shape[-1]) for shape in self.shapes])
        self.group, self.recorded = codes[:, GROUP].copy(), marked[:, RECORDED].copy()
        self.group_starts = np.searchsorted(self.group, range(sizes[GROUP]))
        #: What the E step adds to each group's log odds.
        self.lean = np.zeros((classes, sizes[GROUP]))

        belief = TRUST * np.eye(classes) + (1 - TRUST) / classes
        # A feature's imagined people are the same for each fair label. Counts by recorded label would bring its bias.
        pooled = [np.tile(_pooled(table), (classes, 1)) for table in self._split(self.marks_by_cell @ counts)[:-1]]
        self.imagined = smoothing * np.hstack([*pooled, np.tile(belief, sizes[GROUP])])
        self.prior, self.tables = self.maximise(belief[:, codes[:, RECORDED]])

    def expect(self) -> Array:
        """The weight of each fair label, with a column for each distinct row. It also updates the lean."""
        logs = np.log(self.tables)
        odds = np.zeros((len(logs), len(self.counts)))
        for label in range(1, len(logs)):
            odds[label] = self.marks @ (logs[label] - logs[0]) + math.log(self.prior[label] / self.prior[0])
        if self.parity:
            self._lean_towards_parity(softmax(odds - logs.take(self.recorded, axis=1), axis=0))
        return np.asarray(softmax(odds + self.lean.take(self.group, axis=1), axis=0))

    def _lean_towards_parity(self, predicted: Array) -> None:
        """The network makes the fair label independent of the group, but not its predictions, unless it fits exactly.

        The lean settles at `parity` times each group's shortfall in mean prediction. Going straight there overshoots.
        """
        people = np.add.reduceat(predicted * self.counts, self.group_starts, axis=1)
        shortfall = people.sum(axis=1, keepdims=True) / people.sum() - people / people.sum(axis=0)
        self.lean = (self.lean + shortfall) * self.parity / (1 + self.parity)

    def maximise(self, posterior: Array) -> tuple[Array, Array]:
        people = posterior * self.counts
        prior = people.sum(axis=1) + self.smoothing
        tables = np.stack([self.marks_by_cell @ weights for weights in people]) + self.imagined
        totals = np.add.reduceat(tables, np.cumsum(self.widths) - self.widths, axis=1)
        return prior / prior.sum(), tables / np.repeat(totals, self.widths, axis=1)

    def step(self) -> float:
        """Returns the largest change in any probability."""
        prior, tables = self.maximise(self.expect())
        change = max(np.abs(prior - self.prior).max(), np.abs(tables - self.tables).max())
        self.prior, self.tables = prior, tables
        return float(change)

    def network(self) -> Network:
        shares = np.bincount(self.group, self.counts) / self.counts.sum()
        groups = np.repeat(shares[:, None], len(self.prior), axis=1)
        return Network(self.prior, self.parents, [groups, *self._split(self.tables.T.copy())])

    def _split(self, flat: Array) -> list[Array]:
        parts = np.split(flat, self.starts[1:-1])
        return [part.reshape(*shape, *flat.shape[1:]) for part, shape in zip(parts, self.shapes, strict=True)]


def _pooled(counts: Array) -> Array:
    """P(feature | the features that are its parents) among everyone, once for each group. No entry is 0."""
    overall = counts.reshape(-1, counts.shape[-1]).sum(axis=0)
    pooled = counts.sum(axis=GROUP) + overall / overall.sum()
    return np.tile((pooled / pooled.sum(axis=-1, keepdims=True)).ravel(), len(counts))
