"""People who have no decision or score, and so are missing from every figure."""

from typing import NamedTuple

import numpy as np

from fairaudit.evidence.estimated import REST
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.grouping import least_for_large
from fairaudit.records.roles import ESTIMATED


class Absence(NamedTuple):
    attribute: str
    group: str
    left_out: float
    people: float
    #: Whether the group would be large, and has lost most of its people. Its attribute cannot then pass.
    is_decisive: bool


def absences(evidence: Evidence) -> list[Absence]:
    """The groups that lost anyone, with the greatest share first."""
    tally, found, sizes = evidence.tally, [], {}
    rows_each = tally.people.sum() / tally.clusters.read if tally.clusters else 1
    least, absent = least_for_large(tally.people.sum() / rows_each) * rows_each, tally.people * ~tally.audited
    for sensitive, names, codes in zip(evidence.roles.sensitive, evidence.group_names, tally.groups.T, strict=True):
        gone, people = (np.bincount(codes + 1, counted, len(names) + 1)[1:] for counted in (absent, tally.people))
        sizes[sensitive.column] = names, gone, people
    if tally.probabilities:
        sums = tally.probabilities.sums * tally.probabilities.known[:, None]
        sizes[ESTIMATED] = [*evidence.roles.probabilities, REST], sums[~tally.audited].sum(axis=0), sums.sum(axis=0)
    for attribute, (names, gone, people) in sizes.items():
        for name, lost, total in zip(names, gone.tolist(), people.tolist(), strict=True):
            if lost >= 0.5:
                found.append(Absence(attribute, name, lost, total, is_decisive=total >= least and lost > total / 2))
    return sorted(found, key=lambda lost: (not lost.is_decisive, lost.people < least, -lost.left_out / lost.people))
