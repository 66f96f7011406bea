"""People who have no decision or score, and so are missing from every figure."""

from dataclasses import dataclass

import numpy as np

from fairaudit.evidence.estimated import ATTRIBUTE, REST
from fairaudit.evidence.gathering import Evidence
from fairaudit.evidence.grouping import LARGE_PEOPLE, LARGE_SHARE


@dataclass(frozen=True)
class Absence:
    attribute: str
    group: str
    left_out: float
    people: float
    #: Whether the group would be large, and has lost most of its people. Its attribute cannot then pass.
    is_decisive: bool


def absences(evidence: Evidence) -> list[Absence]:
    """The groups that lost anyone, with the greatest share first."""
    tally, found = evidence.tally, []
    least = max(LARGE_PEOPLE, float(LARGE_SHARE) * tally.people.sum())
    sizes = {}
    for sensitive, categories, codes in zip(evidence.roles.sensitive, tally.categories, tally.codes.T, strict=True):
        people, gone = (
            np.bincount(codes + 1, each, len(categories.names) + 1)[1:]
            for each in (tally.people, tally.people * ~tally.audited)
        )
        sizes[sensitive.column] = categories.names, gone, people
    if tally.chances:
        sums = tally.chances.sums * tally.chances.known[:, None]
        sizes[ATTRIBUTE] = [*evidence.roles.chances, REST], sums[~tally.audited].sum(axis=0), sums.sum(axis=0)
    for attribute, (names, gone, people) in sizes.items():
        found += [
            Absence(attribute, name, lost, total, total >= least and lost > total / 2)
            for name, lost, total in zip(names, gone.tolist(), people.tolist(), strict=True)
            if lost >= 0.5
        ]
    return sorted(found, key=lambda each: (not each.is_decisive, each.people < least, -each.left_out / each.people))
