"""Columns as the terms of a linear equation."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from fairaudit import InputError
from fairaudit.preprocessing import Encoder, group_codes, group_names, is_numeric
from fairaudit.stats import Array

MAX_GROUPS = 500


def levels(column: pd.Series) -> list[str]:
    return sorted(set(group_names(column.drop_duplicates())) - {""})


class Design:
    """A constant, a standardised term for each number, and a centred indicator for each group and category.

    All are centred on the training rows, so a missing number or an unknown group, which is 0, is the average one.
    A sensitive column holds groups, however they are coded, unless it has fractions.
    """

    def __init__(self, X: pd.DataFrame, sensitives: Sequence[str], features: Sequence[str]) -> None:
        quantities = [name for name in sensitives if X[name].dtype.kind == "f" and (X[name].dropna() % 1).any()]
        features = [*quantities, *features]
        self.groups = {name: levels(X[name]) for name in sensitives if name not in quantities}
        for name, groups in self.groups.items():
            if len(groups) > MAX_GROUPS:
                raise InputError(f"the sensitive column '{name}' has {len(groups):,} values. Band it into groups.")
        self.encoders = {name: Encoder().fit(X[[name]]) for name in features}
        self.numeric = [name for name in features if is_numeric(X[name])]
        terms = {name: [f"{name}={group}" for group in groups] for name, groups in self.groups.items()}
        terms |= {name: encoder.get_feature_names_out().tolist() for name, encoder in self.encoders.items()}
        self.terms = ["intercept"]
        self.positions: dict[str, list[int]] = {}
        for name, own in terms.items():
            self.positions[name] = list(range(len(self.terms), len(self.terms) + len(own)))
            self.terms += own
        #: What each term was reduced by, and then divided by.
        self.centres, self.scales = np.zeros(len(self.terms)), np.ones(len(self.terms))
        for name, positions in self.positions.items():
            if name in self.numeric:
                self.centres[positions] = self.encoders[name].means_
                self.scales[positions] = self.encoders[name].scales_
            else:
                counts = self._uncentred(X, name).sum(axis=0)
                self.centres[positions] = counts / max(counts.sum(), 1)

    def _uncentred(self, X: pd.DataFrame, name: str) -> Array:
        if name in self.encoders:
            return np.asarray(self.encoders[name].transform(X[[name]]))
        groups = self.groups[name]
        return np.asarray(group_codes(group_names(X[name]), groups)[:, None] == np.arange(len(groups)), dtype=float)

    def matrix(self, X: pd.DataFrame) -> Array:
        matrix = np.ones((len(X), len(self.terms)), order="F")
        for name, positions in self.positions.items():
            block = self._uncentred(X, name)
            if name not in self.numeric:
                unseen = ~block.any(axis=1)
                block -= self.centres[positions]
                block[unseen] = 0
            matrix[:, positions] = block
        return matrix

    def effects(self, weights: Array) -> Array:
        """A weight for each term, as the effect of one of the data's units, or of a group against the average."""
        effects = weights / self.scales
        for name, positions in self.positions.items():
            if name not in self.numeric:
                effects[positions] -= self.centres[positions] @ effects[positions]
        return np.asarray(effects)

    def of(self, names: Iterable[str]) -> list[int]:
        """The positions of the constant and of these columns' terms."""
        return [0, *(position for name in names for position in self.positions[name])]
