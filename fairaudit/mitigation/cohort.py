"""Some people, with what is needed to judge any system's decisions on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fairaudit.evidence.estimated import LEAST_REST, REST
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.grouping import LARGE_PEOPLE
from fairaudit.evidence.split import People
from fairaudit.mitigation.aim import Aim
from fairaudit.mitigation.outcomes import Membership, Outcomes, members
from fairaudit.preprocessing import group_names
from fairaudit.records.roles import ESTIMATED
from fairaudit.stats import Array


@dataclass(frozen=True, kw_only=True, eq=False)
class Cohort:
    people: People
    groups: Membership
    aim: Aim
    too_small: list[str]

    @classmethod
    def of(cls, people: People, aim: Aim, too_small: list[str] | None = None, others: People | None = None) -> "Cohort":
        """Unless they are given, the groups that are too small are found among these people, and `others`' groups."""
        groups = membership(people, aim.targets)
        if too_small is None:
            names, weights = members(groups)
            persons = dict(zip(names, 1 / np.bincount(people.numbers)[people.numbers] @ weights, strict=True))
            names = sorted({*names, *(members(membership(others, aim.targets))[0] if others else ())})
            small = [name for name in names if round(persons.get(name, 0), 6) < LARGE_PEOPLE]
            # They are left in where that would leave nothing to compare.
            too_small = small if len(names) - len(small) >= 2 else []
        return cls(people=people, groups=groups, aim=aim, too_small=too_small)

    def audited(self, decision: Array, scores: pd.Series | None, low_is_positive: bool) -> Outcomes:
        """Someone who has a decision and no score ranks with the others who got that decision."""
        if scores is None or self.aim.quality == "rmse":
            return self.outcomes(decision, None if scores is None else scores.to_numpy(float))
        ranks = scores.to_numpy(float, na_value=np.nan) * (-1 if low_is_positive else 1)
        return self.outcomes(decision, np.where(np.isnan(ranks), np.where(decision, np.inf, -np.inf), ranks))

    def outcomes(self, decision: Array, scores: Array | None) -> Outcomes:
        return Outcomes(
            y=self.people.y,
            groups=self.groups,
            person=self.people.person,
            decision=np.asarray(decision, dtype=int),
            scores=scores,
            kind=self.aim.quality,
            constraint=self.aim.constraint,
            too_small=self.too_small,
        )


def by_other_attributes(people: People, aim: Aim, evidence: Evidence) -> list[Cohort]:
    """The same people, grouped by each attribute that is not the one aimed at."""
    names = [attribute.name for attribute in evidence.singles if attribute.name != aim.attribute]
    return [Cohort.of(people, replace(aim, targets=[name])) for name in names]


def membership(people: People, targets: Sequence[str]) -> Membership:
    records = people.tally.records
    if list(targets) != [ESTIMATED]:
        return group_names(people.sensitive_features[list(targets)])
    chances = (
        people.frame[records.keys("probability")].astype(float).set_axis(list(records.roles.probabilities), axis=1)
    )
    chances = chances.where(chances.notna().all(axis=1))
    rest = (1 - chances.sum(axis=1, skipna=False)).clip(lower=0)
    assert people.tally.probabilities is not None
    totals = people.tally.probabilities.sums.sum(axis=0)
    return pd.concat([chances, rest.rename(REST)], axis=1) if totals[-1] >= LEAST_REST * totals.sum() else chances
