"""A grown tree: finding a row's leaf, and reading the leaves as rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairaudit import InputError
from fairaudit.stats import Array
from fairaudit_plugins.fair_trees.bins import BINS, Bins, condition
from fairaudit_plugins.fair_trees.growth import LEAF, NEGATIVE, POSITIVE, compiled

#: The rows that descend together.
BLOCK = 32


@dataclass(eq=False)
class Tree:
    """Arrays with an entry for each node. The root is the first."""

    feature: Array
    #: The left child, or -1 for a leaf. The right child follows it.
    child: Array
    #: A bit for each of the feature's bins.
    goes_left: Array
    #: The training rows, their negative weight and their positive weight. The weights have no unit.
    totals: Array

    def leaves(self, codes: Array) -> Array:
        self._check(len(codes))
        return np.asarray(_descend(codes, self.feature, self.child, self.goes_left))

    def probabilities(self, codes: Array) -> Array:
        leaves = self.leaves(codes)
        return np.asarray(self.rates[leaves])

    @property
    def rates(self) -> Array:
        return np.asarray(self.totals[:, POSITIVE] / (self.totals[:, NEGATIVE] + self.totals[:, POSITIVE]))

    def rules(self, bins: list[Bins]) -> Iterator[tuple[int, str]]:
        """Each leaf from left to right, with one condition for each feature on the way to it."""
        self._check(len(bins))
        paths: list[tuple[int, dict[int, Array]]] = [(0, {})]
        while paths:
            node, allowed = paths.pop()
            if self.child[node] == LEAF:
                yield node, " and ".join(condition(bins[feature], chosen) for feature, chosen in allowed.items())
                continue
            feature, left = int(self.feature[node]), np.unpackbits(self.goes_left[node], bitorder="little") == 1
            for child, side in (self.child[node] + 1, ~left), (self.child[node], left):
                paths.append((int(child), allowed | {feature: side & allowed.get(feature, True)}))

    def _check(self, n_features: int) -> None:
        """Compiled code does not check its indexes, and these arrays may have come from a file."""
        if not self._is_sound(n_features):
            raise InputError("the model is damaged: its arrays do not form a tree. Fit and save it again.")

    def _is_sound(self, n_features: int) -> bool:
        nodes = np.size(getattr(self, "child", ()))
        layout = {
            "feature": (np.int32, (nodes,)),
            "child": (np.int32, (nodes,)),
            "goes_left": (np.uint8, (nodes, BINS // 8)),
            "totals": (np.int64, (nodes, POSITIVE + 1)),
        }
        for name, expected in layout.items():
            array: Any = getattr(self, name, None)
            # Another subclass, such as a masked array, could hide entries from the tests below.
            if type(array) not in (np.ndarray, np.memmap) or (array.dtype, array.shape) != expected:
                return False
        (parents,) = np.nonzero(self.child != LEAF)
        children = self.child[parents]
        return bool(
            # Every node but the root has one parent, which comes before it, so every descent ends.
            nodes == 2 * len(parents) + 1
            and np.array_equal(np.sort(children), np.arange(1, nodes, 2))
            and (children > parents).all()
            and 0 <= self.feature.min() <= self.feature.max() < n_features
            and 0 <= self.totals.min() <= self.totals.max() < 2**62
            and (self.totals[:, NEGATIVE] + self.totals[:, POSITIVE]).all()
        )


@compiled
def _descend(codes: Array, feature: Array, child: Array, goes_left: Array) -> Array:
    """A block of rows goes down a level at a time, so that the processor need not wait for any one row's node."""
    leaves = np.zeros(codes.shape[1], np.uint32)
    for start in range(0, len(leaves), BLOCK):
        moving = True
        while moving:
            moving = False
            for place in range(start, min(start + BLOCK, len(leaves))):
                row = np.uint64(place)
                node = leaves[row]
                code, left = codes[np.uint32(feature[node]), row], child[node]
                below = left + 1 - (goes_left[node, np.uint8(code >> 3)] >> (code & 7) & 1)
                leaves[row] = node if left == LEAF else below
                moving |= left != LEAF
    return leaves.astype(np.int64)
