"""Which features depend on which, given the group and the recorded label."""

import math

import numpy as np
import pandas as pd
from pgmpy.causal_discovery import HillClimbSearch
from pgmpy.structure_score import BaseStructureScore

from fairaudit.stats import Array
from fairaudit_plugins.latent_label.network import GROUP, RECORDED, cells, log_likelihood


class ConditionalAIC(BaseStructureScore):
    """AIC with the group and the recorded label as parents of every feature.

    BIC keeps too few edges, and EM then spends the fair label on the dependence that they leave unexplained.
    """

    def __init__(self, nodes: pd.DataFrame, codes: Array, counts: Array, sizes: list[int]) -> None:
        super().__init__(nodes)
        self.codes, self.counts, self.sizes = np.asfortranarray(codes), counts, sizes

    def _local_score(self, variable: int, parents: tuple[int, ...]) -> float:
        given, states = [GROUP, RECORDED, *sorted(parents)], self.sizes[variable]
        configurations = math.prod(self.sizes[parent] for parent in given)
        parameters = configurations * (states - 1)
        if parents and -parameters < self.local_score(variable, ()):
            # Even a perfect fit would lose to having no parents, so the table, which may be vast, is not made.
            return -math.inf
        table = np.bincount(cells(self.codes, self.sizes, [*given, variable]), self.counts, configurations * states)
        return float(log_likelihood(table.reshape(-1, states)).sum() - parameters)


def learn_parents(codes: Array, counts: Array, sizes: list[int], max_parents: int) -> list[list[int]]:
    """Each variable's parents, apart from the fair label."""
    parents = [[] if variable == GROUP else [GROUP] for variable in range(len(sizes))]
    # pgmpy breaks ties in the order of a set of nodes, which for integers does not depend on the hash seed.
    features = [variable for variable in range(1, len(sizes) - 1) if sizes[variable] > 1]
    if len(features) > 1 and max_parents:
        # The score holds the data, so the search is given only the nodes. It would check every cell in Python.
        nodes = pd.DataFrame(0, index=range(2), columns=features)
        score = ConditionalAIC(nodes, codes, counts, sizes)
        search = HillClimbSearch(score, max_indegree=max_parents, return_type="dag", show_progress=False)
        for parent, child in sorted(search.fit(nodes).causal_graph_.edges()):
            parents[child].append(int(parent))
    return parents
