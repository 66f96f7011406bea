"""The strength of each feature as a proxy, and which of them to report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fairaudit import Attribute, Column, Evidence, Measurement, Metric, NotApplicable, Table, stats
from fairaudit.stats import Array, Estimate
from fairaudit_plugins.proxies.prediction import Task, codings

if TYPE_CHECKING:
    from fairaudit import Halves

#: A weaker association is common between any two facts about people, and is only in report.json.
LEAST_AUC = 0.6
#: In each half, both in a group and outside it.
LEAST_PEOPLE = 15
MOST_GROUPS = 20
MOST_SHOWN = 4


class Strength(NamedTuple):
    area: Estimate
    group: str

    @property
    def is_proxy(self) -> bool:
        return bool(self.area.low > 0.5 and self.area.value >= LEAST_AUC)


@dataclass(kw_only=True, eq=False)
class Proxies(Metric):
    def measure(self, evidence: Evidence) -> Iterator[Measurement | Table]:
        halves = evidence.halves
        if not halves.features:
            raise NotApplicable("The only features are the sensitive columns themselves.")
        levels = {name: codings(feature, halves.rows) for name, feature in halves.features.items()}
        singles = evidence.singles
        for index, attribute in enumerate(singles):
            notes = [f"{attribute.name} is itself a feature, and is left out here."] * (
                attribute.name in evidence.features
            )
            if not len(codes := _testable(halves, index)):
                reason = (
                    f"It needs {LEAST_PEOPLE} people in a group and {LEAST_PEOPLE} outside it in each half of the data."
                )
                yield self.measurement(attribute, Estimate.undefined(" ".join([reason, *notes]), attribute.people))
                continue
            if untested := len(attribute.groups) - len(codes):
                notes.append(f"The smallest {untested:,} of the {len(attribute.groups):,} groups went untested.")
            # With two groups, each one's AUC is the other's.
            codes = codes[-1:] if len(attribute.groups) == 2 else codes
            overall, alone = _strengths(evidence, index, codes, levels, stats.ALPHA / len(singles))
            yield from self._results(attribute, overall, alone, notes + halves.notes)

    def _results(
        self, attribute: Attribute, overall: Strength, alone: dict[str, Strength], notes: list[str]
    ) -> Iterator[Measurement | Table]:
        proxies = {name: strength for name, strength in alone.items() if strength.is_proxy}
        found = f"Clearest for {overall.group}." if overall.is_proxy else "No proxy was confirmed."
        if overall.is_proxy and not proxies:
            found += " No feature alone was confirmed as a proxy, but together they are one."
        yield self.measurement(attribute, overall.area, note=" ".join([found, *notes]))
        for name, strength in alone.items():
            note = (
                f"A proxy for {strength.group}."
                if strength.is_proxy
                else f"Not confirmed as a proxy. Clearest for {strength.group}."
            )
            yield self.measurement(attribute, strength.area, scope={"feature": name}, note=note)
        if proxies:
            yield _table(attribute, proxies)


def _strengths(
    evidence: Evidence, index: int, codes: Array, levels: dict[str, list[Array]], alpha: float
) -> tuple[Strength, dict[str, Strength]]:
    """For all the features together, and for each from the strongest down. `codes` are the groups to tell."""
    halves, names = evidence.halves, evidence.group_names[index]
    known = halves.rows.groups[:, index] >= 0
    rows, target = halves.rows.take(known), np.full(len(names), len(codes))
    target[codes] = np.arange(len(codes))
    task = Task(rows, halves.held_out[known], target[rows.groups[:, index]], len(codes))
    # Bonferroni, over every AUC that could name a proxy.
    alpha /= (sum(map(len, levels.values())) + 1) * len(codes)

    def strongest(areas: list[Estimate]) -> Strength:
        return max((Strength(area, names[code]) for area, code in zip(areas, codes, strict=True)), key=_rank)

    alone = {
        name: max((strongest(task.alone(way[known], alpha)) for way in ways), key=_rank)
        for name, ways in levels.items()
    }
    inputs = [(halves.features[name], ways[0][known]) for name, ways in levels.items()]
    forest = strongest(task.together(inputs, alpha, evidence.config.seed))
    # All the features tell at least as much as any one of them, even where the forest fails to find it.
    overall = max(forest, *alone.values(), key=_rank)
    return overall, dict(sorted(alone.items(), key=lambda item: _rank(item[1]), reverse=True))


def _rank(strength: Strength) -> tuple[bool, float]:
    """By the lower bound, so that a small group's luck does not hide a large group's proxy."""
    return strength.is_proxy, round(strength.area.low, 9)


def _testable(halves: Halves, index: int) -> Array:
    """The largest groups that have enough people, from the largest down."""
    groups, count = halves.rows.groups[:, index] + 1, halves.rows.count
    people = np.array([np.bincount(groups, count * half)[1:] for half in (halves.held_out, ~halves.held_out)])
    enough = np.minimum(people, people.sum(axis=1, keepdims=True) - people).min(axis=0) >= LEAST_PEOPLE
    order = np.argsort(-np.bincount(groups, halves.rows.weight)[1:], kind="stable")
    return np.asarray(order[enough[order]][:MOST_GROUPS])


def _table(attribute: Attribute, proxies: dict[str, Strength]) -> Table:
    more = len(proxies) - MOST_SHOWN
    return Table(
        attribute=attribute.name,
        title=f"Proxies for {attribute.name}",
        note=f"Features that alone reach an AUC of {LEAST_AUC} on held-out people, beyond chance. "
        "This shows what a system could infer, not what it uses. The intervals hold for all the features at once."
        + (f" {more:,} more {'is' if more == 1 else 'are'} in report.json." if more > 0 else ""),
        columns=[
            Column(title="Feature"),
            Column(title="Clearest for"),
            Column(title="AUC", unit="number"),
            Column(title="95% interval"),
        ],
        rows=[
            [name, group, area.value, f"{area.low:.3f} to {area.high:.3f}"]
            for name, (area, group) in list(proxies.items())[:MOST_SHOWN]
        ],
    )
