"""What counts as harm, and confirming on held-out people the subgroups that the search suggests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fairaudit import Column, Evidence, Measurement, Metric, NotApplicable, Rows, Table, stats
from fairaudit.stats import Array, Share
from fairaudit_plugins.subgroups.conditions import LEAST_PEOPLE, conditions
from fairaudit_plugins.subgroups.search import Subgroup, search

#: With enough people any gap is significant. One is reported if either outcome's ratio is past four-fifths.
LEAST_GAP = 0.8
#: With fewer sensitive columns, the audit's intersections already hold every combination of three.
LEAST_COLUMNS = 4


class Harm(NamedTuple):
    title: str
    definition: str
    #: Masks of the rows: those who could be harmed, and those who were.
    exposed: Array
    harmed: Array


class SubgroupTest(NamedTuple):
    subgroup: Subgroup
    own: Share
    peers: Share
    p_value: float

    @property
    def against(self) -> str:
        if not self.subgroup.names_a_group:
            return "everyone else"
        only_groups = all(condition.is_group for condition in self.subgroup.conditions)
        return "other groups" if only_groups else "other groups with these features"

    @property
    def matters(self) -> bool:
        own, peers = self.own.rate, self.peers.rate
        return bool(own > peers and (peers <= LEAST_GAP * own or 1 - own <= LEAST_GAP * (1 - peers)))


@dataclass(kw_only=True, eq=False)
class Subgroups(Metric):
    def measure(self, evidence: Evidence) -> Iterator[Measurement | Table]:
        if len(evidence.roles.sensitive) < LEAST_COLUMNS:
            if reason := evidence.unmet({"features"}):
                raise NotApplicable(reason)
            if not evidence.halves.features:
                raise NotApplicable("The only features are the sensitive columns, whose intersections are shown.")
        halves, harm = evidence.halves, _harm(evidence)
        first, later = (np.flatnonzero(harm.exposed & half) for half in (~halves.held_out, halves.held_out))
        if min(halves.rows.count[half].sum() for half in (first, later)) < 2 * LEAST_PEOPLE:
            raise NotApplicable(f"Each half of the data needs {2 * LEAST_PEOPLE} people to search. {harm.definition}")
        candidates = search(list(conditions(evidence)), halves.rows, harm.harmed, first)
        rows, harmed = halves.rows.take(later), harm.harmed[later]
        tests = [test for subgroup in candidates if (test := _try(subgroup, rows, harmed, later))]
        corrected = stats.holm([test.p_value for test in tests])
        confirmed = [test for test, p in zip(tests, corrected, strict=True) if p < stats.ALPHA and test.matters]
        confirmed = list(_unexplained(confirmed, rows, harmed, later))

        everyone = _share(rows, harmed, np.ones(len(rows), dtype=bool))
        found = [] if confirmed else ["No subgroup was confirmed to fare worse."]
        note = " ".join([harm.definition, "This is the rate for everyone in the held-out half.", *found, *halves.notes])
        yield self.measurement(evidence.everyone, replace(everyone.estimate(), note=note))
        for test in confirmed:
            note = f"{harm.title}, against {_written(test.peers)} for {test.against}."
            yield self.measurement(
                evidence.everyone,
                replace(test.own.estimate(), note=note),
                scope={"subgroup": test.subgroup.name},
                reference=test.against,
                p_value=test.p_value,
            )
        if confirmed:
            yield _table(confirmed, harm)


def _harm(evidence: Evidence) -> Harm:
    rows, favorable = evidence.halves.rows, 0 if evidence.adverse else 1
    harmed = rows.decision != favorable
    if evidence.unmet({"classification", "label", "decision"}):
        definition = "Harm here is any unfavorable result, deserved or not, since errors cannot be counted."
        return Harm("Unfavorable rate", definition, np.ones(len(rows), dtype=bool), harmed)
    definition = "Harm here is an unfavorable decision for someone whose true outcome was favorable."
    return Harm(
        f"False {'positive' if evidence.adverse else 'negative'} rate", definition, rows.label == favorable, harmed
    )


def _share(rows: Rows, harmed: Array, among: Array) -> Share:
    total = float(rows.weight[among].sum())
    count = min(float(rows.weight[among & harmed].sum()), total)
    return Share(count, total, None if np.array_equal(rows.weight, rows.count) else rows.size_of(among))


def _try(subgroup: Subgroup, rows: Rows, harmed: Array, which: Array) -> SubgroupTest | None:
    """A subgroup must fare worse than its peers and than everyone else, so the larger p-value counts."""
    members, alike = subgroup.members(which), subgroup.peers(which)
    if min(rows.count[members].sum(), rows.count[alike].sum()) < LEAST_PEOPLE:
        return None
    own, peers, rest = (_share(rows, harmed, among) for among in (members, alike, ~members))
    return SubgroupTest(subgroup, own, peers, max(_worse(own, peers), _worse(own, rest)))


def _worse(own: Share, other: Share) -> float:
    return stats.p_value(own, other) if own.rate > other.rate else 1.0


def _unexplained(tests: list[SubgroupTest], rows: Rows, harmed: Array, which: Array) -> Iterator[SubgroupTest]:
    """Leave out a subgroup that fares worse only because it overlaps earlier ones."""
    covered = np.zeros(len(rows), dtype=bool)
    for test in tests:
        members = test.subgroup.members(which)
        sides = [
            (_share(rows, harmed, side & members), _share(rows, harmed, side & ~members))
            for side in (covered, ~covered)
        ]
        if min(_worse(*side) for side in sides) < stats.ALPHA:
            covered |= members
            yield test


def _written(share: Share) -> str:
    low, high = share.interval()
    # A rare harm must not round to none, nor a near-certain one to all.
    digits = 3 if 0 < min(share.rate, 1 - share.rate) < 0.005 else 1
    return f"{share.rate:.{digits}%} of {share.n:,.0f} ({low:.{digits}%} to {high:.{digits}%})"


def _table(confirmed: list[SubgroupTest], harm: Harm) -> Table:
    return Table(
        title="Subgroups that fare worse",
        note="Found in one half of the people, and confirmed and measured in the other. These are leads, not verdicts.",
        columns=[Column(title="Subgroup"), Column(title=f"{harm.title} (95% interval)"), Column(title="Compared with")],
        rows=[
            [test.subgroup.name, _written(test.own), f"{_written(test.peers)} for {test.against}"] for test in confirmed
        ],
    )
