"""One recommendation, or the reason why there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairaudit import stats
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.formats import number, series
from fairaudit.mitigation import tradeoffs
from fairaudit.mitigation.aim import Goal
from fairaudit.mitigation.outcomes import Outcomes, levels_down
from fairaudit.mitigation.quality import TITLES, Z
from fairaudit.mitigation.search import Search
from fairaudit.mitigation.trials import Fitted
from fairaudit.schema import Change, GroupUse
from fairaudit.stats import ALPHA, Estimate

#: How far an alternative's volume may be from the audited system's.
MOST_VOLUME_CHANGE = 0.02
#: A narrowing with a p-value under this is not confirmed, but "none found" would overstate.
PROMISING = 0.3
_UNCONFIRMED = (
    "does not clearly narrow the gap on the held-out people",
    "does not narrow the gap clearly enough, given how many were tried",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Tried:
    """A mitigator's chosen model, and how it fared on the held-out people."""

    fitted: Fitted
    uses_group: GroupUse
    narrowing: Estimate
    p_value: float
    changes: list[Change]
    assessment: Assessment
    new_failures: list[GroupVerdict]

    @property
    def name(self) -> str:
        return self.fitted.mitigator.name

    @property
    def levels_down(self) -> bool:
        return levels_down(self.changes, self.fitted.held_out) and self.narrowing.value > 0


class Recommendation(NamedTuple):
    name: str | None
    conclusion: str
    #: For each that was tried: its corrected p-value, and why it is not recommended if it cannot be.
    p_holm: Mapping[Tried, float]
    ruled_out: Mapping[Tried, str | None]


def recommend(tried: Sequence[Tried], skipped: Sequence[str], search: Search, bars_group: bool) -> Recommendation:
    """They are ranked on the validation people. The held-out ones can only veto, or show a new failure.

    `skipped` has the reason for each mitigator that could not be tried.
    """
    p_holm = dict(zip(tried, stats.holm([candidate.p_value for candidate in tried]), strict=True))
    ruled_out, is_first_choice, aim, before = {}, True, search.aim, search.before
    for candidate in sorted(tried, key=lambda candidate: search.merit(candidate.fitted.chosen)):
        objection = _objection(candidate, search, bars_group)
        # The first choice was made without the held-out people, so only those after it pay for being one of many.
        if objection is None:
            if not candidate.p_value < ALPHA:
                objection = _UNCONFIRMED[0]
            elif not is_first_choice and not p_holm[candidate] < ALPHA:
                objection = _UNCONFIRMED[1]
            is_first_choice = False
        ruled_out[candidate] = objection
    eligible, name = [candidate for candidate, objection in ruled_out.items() if not objection], None
    if not tried:
        conclusion = " ".join(["None found: no mitigator could be tried.", *list(dict.fromkeys(skipped))[:2]])
    elif not aim.failed and not aim.missed(before):
        goal = aim.hardest(before)
        conclusion = (
            f"None needed: the {_title(goal)} by {aim.attribute} is {_figure(goal, before)} on the held-out people, "
            f"which is within {_bound(goal)}."
        )
    elif eligible:
        best = min(eligible, key=lambda one: (aim.excess(one.fitted.chosen.validation) > 0, bool(one.new_failures)))
        name, conclusion = best.name, _case_for(best, eligible, search)
    elif hopeful := [one for one, why in ruled_out.items() if why in _UNCONFIRMED and one.p_value < PROMISING]:
        goal, after = aim.hardest(before), hopeful[0].fitted.held_out
        conclusion = (
            f"None confirmed. The most promising, {hopeful[0].name}, takes the {_title(goal)} by {aim.attribute} from "
            f"{_figure(goal, before)} to {_figure(goal, after)}, but with {len(after.y):,} held-out people that could "
            "be chance."
        )
    elif len(tried) == 1:
        conclusion = f"None found: {tried[0].name} {ruled_out[tried[0]]}."
    else:
        conclusion = f"None found: each of the {len(tried)} mitigators that were tried is ruled out."
    return Recommendation(name=name, conclusion=conclusion, p_holm=p_holm, ruled_out=ruled_out)


def _objection(candidate: Tried, search: Search, bars_group: bool) -> str | None:
    before, after = search.before, candidate.fitted.held_out
    if candidate.fitted.mitigator.baseline:
        return "is only a baseline"
    if candidate.uses_group == "decision" and bars_group:
        return "uses the group to decide, which the profile bars"
    # A rule that was set on other people misses the volume a little by chance.
    by_chance = Z * np.sqrt(np.mean(before.decision != after.decision) / len(after.y))
    if search.is_volume_fixed and abs(after.volume - before.volume) > max(MOST_VOLUME_CHANGE, by_chance):
        return "cannot keep to the audited system's volume"
    if not after.is_useful(before, search.max_loss, search.is_volume_fixed):
        return f"predicts little better than {'a lottery' if search.is_volume_fixed else 'one answer for everyone'}"
    loss = max(candidate.fitted.chosen.validation.loss(search.validated), after.loss(before))
    return "loses more than the most that was allowed" if search.is_too_costly(loss) else None


def _case_for(best: Tried, eligible: Sequence[Tried], search: Search) -> str:
    before, after, aim = search.before, best.fitted.held_out, search.aim
    goal, (quality, unit) = aim.hardest(before), TITLES[after.kind]
    if goal.limit:
        figures = f"{_figure(goal, before)} to {_figure(goal, after)}"
        move = f"takes the {_title(goal)} by {aim.attribute} from {figures}, and"
    else:
        gaps = f"{number(before.gap.value, 'points', bare=True)} to {number(after.gap.value, 'points')}"
        move = f"narrows the {after.constraint.replace('-', ' ')} gap by {aim.attribute} from {gaps}, and takes"
    volumes = [one.volume if not search.trainer.evidence.adverse else 1 - one.volume for one in (after, before)]
    mitigator, setting = best.fitted.mitigator, str(best.fitted.chosen.setting)
    title = f"{mitigator.title} ({setting})" if mitigator.search else mitigator.title
    parts = [
        f"{title} {move} {quality} from {number(before.quality.value, unit)} to "
        f"{number(after.quality.value, unit)}, on {len(after.y):,} held-out people"
        + (" and at the same volume." if search.is_volume_fixed else ".")
    ]
    if not search.is_volume_fixed and after.kind != "rmse":
        shares = [number(volume, "share") for volume in volumes]
        parts.append(f"It gives the favorable decision to {shares[0]} of them, against {shares[1]} today.")
    if not after.labeled.all():
        parts.append("Those whom it swaps in have no recorded outcome, so their losses are not in that figure.")
    if aim.missed(after):
        missed = aim.hardest(after)
        degree = "still" if missed.shortfall(after) - missed.allowed > 0.001 else "just"
        subject = "That" if missed is goal or not missed.limit else f"The {_title(missed)}, {_figure(missed, after)},"
        parts.append(f"{subject} is {degree} {'past' if missed.limit else 'above'} {_bound(missed)}.")
    if best.uses_group == "decision":
        parts.append("It uses a person's group to decide, which some laws forbid.")
    if best.levels_down:
        parts.append("It gets there only by making a group worse off.")
    if fresh := best.new_failures:
        parts.append(f"It would newly fail by creating {series(tradeoffs.in_words(fresh), 99)}.")
        parts += filter(None, [tradeoffs.conflict(fresh, before, after, aim.attribute)])
        if gentle := next((candidate for candidate in eligible if not candidate.new_failures), None):
            figure = _figure(goal, gentle.fitted.held_out)
            parts.append(f"The best that fails nothing new is {gentle.name}, which gets only to {figure}.")
    if failing := tradeoffs.still_failing(best.assessment, fresh):
        parts.append(f"Checks would still fail for {series(failing)}.")
    return " ".join(parts)


def _title(goal: Goal) -> str:
    return goal.limit.metric.title.lower().removeprefix("like-for-like ") if goal.limit else "gap"


def _figure(goal: Goal, outcomes: Outcomes) -> str:
    return number(goal.value(outcomes), "ratio" if goal.is_ratio else "points")


def _bound(goal: Goal) -> str:
    if goal.limit is None or not goal.is_ratio:
        return f"the {'limit' if goal.limit else 'tolerance'} of {number(goal.allowed, 'points')}"
    return (
        f"the limit of {number(goal.limit.at_least if goal.limit.at_least > -np.inf else goal.limit.at_most, 'ratio')}"
    )
