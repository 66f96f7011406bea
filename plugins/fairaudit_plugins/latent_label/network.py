"""The Bayesian network as arrays, and exact inference in it.

Its variables are numbered: the group, then the features, then the recorded label. The fair label has no number,
since it is a parent of all but the group. It is the last axis of every table.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp, xlogy

from fairaudit.stats import Array

GROUP, RECORDED = 0, -1
#: Summing a variable out takes a table for each row, so rows are taken this many at a time.
BATCH = 500

#: The unobserved variables in order, and log probabilities with axes for the rows, those variables and the fair label.
Factor = tuple[list[int], Array]


def log_likelihood(counts: Array) -> Array:
    """Of counts along the last axis, under their own proportions."""
    totals = counts.sum(axis=-1)
    return np.asarray(xlogy(counts, counts).sum(axis=-1) - xlogy(totals, totals))


def cells(codes: Array, sizes: Sequence[int], variables: Sequence[int]) -> Array:
    """Each row's position in a flattened table that has an axis for each of `variables`."""
    position = np.zeros(len(codes), dtype=np.intp)
    for variable in variables:
        position *= sizes[variable]
        position += codes[:, variable]
    return position


@dataclass(eq=False)
class Network:
    """`tables[v]` is P(v | parents[v], fair label), with axes for the parents, `v` and the fair label."""

    prior: Array
    parents: list[list[int]]
    tables: list[Array]

    def log_joint(self, codes: Array) -> Array:
        """log P(row, fair label). A code of -1 is unobserved, and is summed out."""
        unobserved = codes < 0
        packed = np.ascontiguousarray(np.packbits(unobserved, axis=1))
        _, pattern = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
        logs = [np.log(table) for table in self.tables]
        joint = np.empty((len(codes), len(self.prior)))
        for alike in np.split(np.argsort(pattern, kind="stable"), np.cumsum(np.bincount(pattern)))[:-1]:
            hidden = set(np.flatnonzero(unobserved[alike[0]]).tolist())
            for rows in np.array_split(alike, math.ceil(len(alike) / BATCH)):
                joint[rows] = self._sum_out(codes[rows], hidden, logs)
        return np.asarray(joint + np.log(self.prior))

    def _sum_out(self, codes: Array, hidden: set[int], logs: list[Array]) -> Array:
        """Variable elimination (Koller and Friedman 2009, chapter 9), smallest table first."""
        factors: list[Factor] = []
        for variable, (parents, table) in enumerate(zip(self.parents, logs, strict=True)):
            family = [*parents, variable]
            seen, scope = [member for member in family if member not in hidden], sorted(hidden.intersection(family))
            table = table.transpose([*map(family.index, seen + scope), -1])
            factors.append((scope, table[tuple(codes[:, member] for member in seen)] if seen else table[None]))

        def neighbours(variable: int) -> list[int]:
            return sorted({other for scope, _ in factors if variable in scope for other in scope})

        def table_size(variable: int) -> int:
            return math.prod(logs[other].shape[-2] for other in neighbours(variable))

        left = sorted(hidden)
        while left:
            variable = min(left, key=table_size)
            left.remove(variable)
            union = neighbours(variable)
            product = sum(
                np.expand_dims(table, [axis for axis, other in enumerate(union, 1) if other not in scope])
                for scope, table in factors
                if variable in scope
            )
            summed = logsumexp(product, axis=1 + union.index(variable))
            factors = [factor for factor in factors if variable not in factor[0]]
            factors.append(([other for other in union if other != variable], summed))
        return np.asarray(sum(table for _, table in factors))

    def to_pgmpy(self, states: dict[str, list[Any]], fair: str) -> Any:
        """`states` names each variable, in order, and its states. `fair` names the fair label."""
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.models import DiscreteBayesianNetwork

        names = list(states)
        states = states | {fair: states[names[RECORDED]]}
        families: list[tuple[str, list[str], Array]] = [
            (fair, [], self.prior),
            (names[GROUP], [], self.tables[GROUP][:, 0]),
        ]
        for name, parents, table in list(zip(names, self.parents, self.tables, strict=True))[1:]:
            families.append((name, [*(names[parent] for parent in parents), fair], np.moveaxis(table, -2, 0)))
        network = DiscreteBayesianNetwork(
            [(parent, name) for name, given, _ in families for parent in given], latents={fair}
        )
        for name, given, table in families:
            known = {node: states[node] for node in [name, *given]}
            network.add_cpds(TabularCPD(name, len(table), table.reshape(len(table), -1), given, table.shape[1:], known))
        return network
