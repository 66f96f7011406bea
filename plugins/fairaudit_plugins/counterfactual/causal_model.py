"""A structural causal model of a model's inputs, and the people as they would be in another group."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fairaudit.stats import Array
from fairaudit_plugins.counterfactual.graph import Parents, descendants
from fairaudit_plugins.counterfactual.mechanisms import Additive, Binned, Regenerate, Variable

Fit = dict[str, Regenerate]


@dataclass(frozen=True, eq=False)
class Move:
    """Puts the people at `rows` in the group of the people at `donors`, one for each."""

    column: str
    rows: Array
    donors: Array

    def take(self, which: Array) -> "Move":
        return Move(self.column, self.rows[which], self.donors[which])


class CausalModel:
    """`groups` has each sensitive column's group numbers, with -1 for unknown."""

    def __init__(
        self,
        inputs: pd.DataFrame,
        groups: Mapping[str, Array],
        parents: Parents,
        families: Mapping[str, str],
        random: np.random.Generator,
    ) -> None:
        self.inputs, self.parents = inputs, parents
        self.variables = {name: Variable.groups(codes) for name, codes in groups.items()}
        self.variables |= {name: Variable.of(inputs[name], families.get(name)) for name in parents}
        self.mechanisms: dict[str, Additive | Binned] = {}
        for name in descendants(parents, groups):
            variable, causes = self.variables[name], [self.variables[cause] for cause in parents[name]]
            if variable.size > 1:
                self.mechanisms[name] = (Additive if variable.kind == "additive" else Binned)(variable, causes)
        # What a person's value leaves open about their noise. It is the same in every world.
        self._draws = {name: random.random(len(inputs)) for name in sorted(self.mechanisms)}

    def fit(self, weight: Array) -> Fit:
        return {name: mechanism.fit(weight) for name, mechanism in self.mechanisms.items()}

    def relabelled(self, move: Move) -> pd.DataFrame:
        """Only the sensitive column changes. It takes the donor's value, since a band has no one value."""
        return self._frame(move, {})

    def counterfactual(self, move: Move, *fits: Fit) -> pd.DataFrame:
        """Everything downstream of the sensitive column changes with it. The rows repeat for each fit."""
        worlds = [self._downstream(move, fit) for fit in fits]
        changed = {name: np.concatenate([world[name] for world in worlds]) for name in worlds[0]}
        return self._frame(move.take(np.tile(np.arange(len(move.rows)), len(fits))), changed)

    def _downstream(self, move: Move, fit: Fit) -> dict[str, Array]:
        before = {name: variable.values[move.rows] for name, variable in self.variables.items()}
        after = before | {move.column: self.variables[move.column].values[move.donors]}
        changing = [name for name in descendants(self.parents, [move.column]) if name in fit]
        for name in changing:
            seen = ~np.isnan(before[name])
            old, new = ([world[cause][seen] for cause in self.parents[name]] for world in (before, after))
            after[name] = before[name].copy()
            after[name][seen] = fit[name](before[name][seen], old, new, self._draws[name][move.rows][seen])
        return {name: after[name] for name in changing}

    def _frame(self, move: Move, changed: dict[str, Array]) -> pd.DataFrame:
        """In the inputs' own types."""
        columns = {}
        for name, column in self.inputs.items():
            rows = move.donors if name == move.column else move.rows
            if name in changed and self.variables[name].kind == "categorical":
                rows = self.variables[name].examples[changed[name].astype(int)]
            columns[name] = column.iloc[rows].reset_index(drop=True)
            if name in changed and self.variables[name].kind != "categorical":
                own = columns[name].to_numpy(dtype=float, na_value=np.nan)
                columns[name] = pd.Series(np.where(np.isnan(changed[name]), own, changed[name])).astype(column.dtype)
        return pd.DataFrame(columns)
