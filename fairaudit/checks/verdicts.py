"""Pass, fail or inconclusive: for a group, an attribute, a check and the audit."""

import math
from collections.abc import Container, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from fairaudit.checks.pair_tests import PairTest, PairTests
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.grouping import LARGE_PEOPLE
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.formats import number, p_value
from fairaudit.schema import AuditVerdict, Measurement, Verdict
from fairaudit.stats import ALPHA, Array, Estimate

#: Under this share of both groups in common strata, a pair cannot pass.
LEAST_OVERLAP = 0.5
#: What a finding is about: a question, an attribute and a group. Several checks may ask one question.
Topic = tuple[str, str, str | None]


class Reason(IntEnum):
    """What a test says of its group. Of a group's tests, the one with the earliest reason decides."""

    FAILS_AGAINST_REFERENCE = auto()
    FAILS = auto()
    FAILS_AGAINST_FEW = auto()
    #: Past the limit, and significant only before the correction.
    LEAD = auto()
    ONE_DECISION_FOR_ALL = auto()
    NOT_CLEAR = auto()
    STRATUM_NOT_CLEAR = auto()
    PAST_THE_LIMIT = auto()
    LITTLE_OVERLAP = auto()
    STRATA_TOO_SMALL = auto()
    PASSES = auto()
    NOTHING = auto()


class GroupVerdict(NamedTuple):
    """A group's verdict under one limit, and the test that decided it."""

    attribute: Attribute
    group: Group
    verdict: Verdict
    reason: Reason
    test: PairTest
    against_reference: PairTest | None

    @property
    def topic(self) -> Topic:
        return self.test.limit.metric.hypothesis, self.attribute.name, self.group.name

    def repeats(self, topics: Container[Topic]) -> bool:
        """Whether it is an intersection's, and only says again what one of the `topics` says of a part of it."""
        parts = zip(self.attribute.columns, self.group.parts, self.test.other.parts, strict=True)
        differing = [(self.test.limit.metric.hypothesis, column, own) for column, own, other in parts if own != other]
        return self.attribute.is_intersection and any(topic in topics for topic in differing)

    @property
    def people_needed(self) -> int | None:
        if self.reason != Reason.LEAD and not Reason.NOT_CLEAR <= self.reason <= Reason.PAST_THE_LIMIT:
            return None
        more = self.test.tests.people_needed.item(self.test.position)
        return None if math.isnan(more) else int(float(f"{more:.2g}"))

    @property
    def could_turn(self) -> bool:
        """Whether the people of unknown group could put the value on either side of the limit."""
        contrast, limit = self.test.contrast, self.test.limit
        return any(contrast.unknown_low < bound < contrast.unknown_high for bound in (limit.at_least, limit.at_most))

    @property
    def note(self) -> str | None:
        test = self.test
        if self.verdict == "fail":
            p_holm = f"= {p_value(test.p_holm)}".replace("= <", "<")
            return f"{_pair(test)} is past the limit, and significant (Holm p {p_holm})."
        # In a crowded attribute, the reasons why thousands of small groups are not settled would be most of the report.
        if self.verdict == "pass" or (self.attribute.is_crowded and not self.group.large):
            return None
        if self.reason == Reason.ONE_DECISION_FOR_ALL:
            return "Everyone got the same decision."
        if self.reason == Reason.LITTLE_OVERLAP:
            return f"Most of {self.group.name} and of {test.other.name} are in strata that the other is not in."
        if self.reason == Reason.STRATA_TOO_SMALL:
            return "The strata disagree, and each is too small to judge."
        if math.isnan(test.value):
            return test.contrast.estimate.note  # type: ignore[no-any-return]
        state = "is past the limit, but could be chance" if test.past else "has an interval that crosses the limit"
        if self.reason == Reason.LEAD:
            state = "is a lead: past the limit, and significant until the number of comparisons is allowed for"
        needed = self.people_needed
        remedy = f" About {needed:,} more people across the two groups would settle it." if needed else ""
        return f"{_pair(test)} {state}.{remedy}"

    def written_on(self, measurement: Measurement) -> Measurement:
        note = " ".join(dict.fromkeys(filter(None, [measurement.note, self.note]))) or None
        update: dict[str, object] = {"verdict": self.verdict, "people_needed": self.people_needed, "note": note}
        if (main := self.against_reference) and not math.isnan(main.value):
            update |= {"past_limit": main.past, "p_holm": None if math.isnan(main.p_holm) else main.p_holm}
        return measurement.model_copy(update=update)


def _pair(test: PairTest) -> str:
    place = f" in {test.group.stratum}" if test.group.stratum else ""
    shown = f" ({number(test.value, test.limit.metric.unit)})" if math.isfinite(test.value) else ""
    return f"{test.group.name} against {test.other.name}{place}{shown}"


def judge(tests: PairTests, evidence: Evidence) -> list[GroupVerdict]:
    """Each group's verdict under one limit."""
    attributes = {attribute.name: attribute for attribute in evidence.attributes}
    references = {attribute.reference for attribute in evidence.attributes}
    is_reference = np.array([group in references for group in evidence.groups])
    parent, counts = tests.parent, evidence.everyone.counts
    owner, is_part = tests.pairs.first[parent], np.arange(len(parent)) >= len(tests.pairs)
    main = ~is_part & is_reference[tests.pairs.second[parent]]
    # The reference has no interval of its own, so it answers for the pairs in which it is behind.
    behind = (tests.limit.harm(tests.contrast.estimate.value) > 0) | (np.bincount(parent)[parent] > 1)
    decisive = main | (~is_part & is_reference[owner] & behind)
    sizable = is_part & decisive[parent] & (tests.people.min(axis=0) >= LARGE_PEOPLE)
    fails, unclear = tests.past & (tests.p_holm < ALPHA), ~tests.limit.is_clear(tests.contrast.estimate)
    is_wholly_past = tests.limit.is_past(Estimate(tests.nearest))
    leads = tests.past & ((tests.contrast.p_value < ALPHA) | is_wholly_past) & (sizable | ~is_part)

    def of_owner(mask: Array) -> Array:
        """For each test, whether the mask holds for any test of its group."""
        return np.asarray(np.bincount(owner, mask)[owner] > 0)

    conditions = {
        Reason.FAILS_AGAINST_REFERENCE: fails & main & tests.well_filled,
        Reason.FAILS: fails & tests.well_filled,
        Reason.FAILS_AGAINST_FEW: fails,
        Reason.LEAD: leads,
        Reason.ONE_DECISION_FOR_ALL: decisive & (not counts.favorable or not counts.unfavorable),
        Reason.NOT_CLEAR: decisive & unclear,
        Reason.STRATUM_NOT_CLEAR: sizable & unclear,
        Reason.PAST_THE_LIMIT: ~is_part & tests.past & of_owner(decisive),
        Reason.LITTLE_OVERLAP: decisive & (tests.overlap[parent] < LEAST_OVERLAP),
        Reason.STRATA_TOO_SMALL: decisive & of_owner(decisive & tests.disagree[parent]) & ~of_owner(sizable),
        Reason.PASSES: decisive,
        Reason.NOTHING: np.ones_like(decisive),
    }
    reasons = np.argmax(list(conditions.values()), axis=0)
    order = np.lexsort([np.where(fails | leads, -tests.affected, 0), leads & ~main, reasons, owner])
    deciding = order[np.unique(owner[order], return_index=True)[1]]
    deciding = deciding[reasons[deciding] != list(conditions).index(Reason.NOTHING)]
    mains = dict(zip(owner[main].tolist(), np.flatnonzero(main).tolist(), strict=True))
    verdicts, meanings = [], list(conditions)
    for position, index, code in zip(*np.array([deciding, owner[deciding], reasons[deciding]]).tolist(), strict=True):
        group, reason, test = evidence.groups[index], meanings[code], tests.at(position)
        verdict: Verdict = "fail" if reason < Reason.LEAD else "pass" if reason == Reason.PASSES else "inconclusive"
        own_main = None if index not in mains else test if mains[index] == position else tests.at(mains[index])
        verdicts.append(GroupVerdict(attributes[str(group.attribute)], group, verdict, reason, test, own_main))
    return verdicts


def combine(verdicts: Sequence[GroupVerdict], attributes: Sequence[Attribute], blocked: set[str]) -> AuditVerdict:
    """Any group can fail the attributes. Only the large ones, at least two in each, can make them pass.

    The `blocked` attributes cannot pass, because a large group has lost most of its people.
    """
    if not verdicts:
        return "not-assessed"
    if any(found.verdict == "fail" for found in verdicts):
        return "fail"
    judged = {found.attribute for found in verdicts}
    settled = all(found.verdict == "pass" for found in verdicts if found.group.large and found.attribute in attributes)
    for attribute in attributes:
        large = sum(group.large for group in attribute.groups)
        settled &= large >= 2 and attribute in judged and attribute.name not in blocked
    return "pass" if settled else "inconclusive"
