"""One recommendation, or the reason why there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fairaudit import stats
from fairaudit.checks.assessment import Assessment
from fairaudit.formats import number, series
from fairaudit.mitigation.outcomes import levels_down
from fairaudit.mitigation.search import Fitted, Search
from fairaudit.schema import Change, GroupUse, Unit
from fairaudit.stats import ALPHA, Estimate


@dataclass(frozen=True, kw_only=True, eq=False)
class Tried:
    """A mitigator's chosen model, and how it fared on the held-out people."""

    fitted: Fitted
    uses_group: GroupUse
    narrowing: Estimate
    p_value: float
    changes: list[Change]
    assessment: Assessment

    @property
    def name(self) -> str:
        return self.fitted.mitigator.name

    @property
    def levels_down(self) -> bool:
        return levels_down(self.changes, self.fitted.chosen.held_out) and self.narrowing.value > 0


class Recommendation(NamedTuple):
    name: str | None
    conclusion: str
    #: For each that was tried: its corrected p-value, and why it is not recommended if it cannot be.
    p_holm: Mapping[Tried, float]
    ruled_out: Mapping[Tried, str | None]


def recommend(tried: Sequence[Tried], search: Search, attribute: str, bars_group: bool) -> Recommendation:
    """They are ranked on the validation people. The held-out ones can only veto."""
    p_holm = dict(zip(tried, stats.holm([candidate.p_value for candidate in tried]), strict=True))
    ruled_out, is_first_choice = {}, True
    for candidate in sorted(tried, key=lambda candidate: search.merit(candidate.fitted.chosen)):
        objection = _objection(candidate, search, bars_group)
        # The first choice was made without the held-out people, so only those after it pay for being one of many.
        if objection is None:
            if not candidate.p_value < ALPHA:
                objection = "does not clearly narrow the gap on the held-out people"
            elif not is_first_choice and not p_holm[candidate] < ALPHA:
                objection = "does not narrow the gap clearly enough, given how many were tried"
            is_first_choice = False
        ruled_out[candidate] = objection
    name, gap = None, search.unmitigated.held_out.gap.value
    if not tried:
        conclusion = "None found: no mitigator could be tried."
    elif gap <= search.tolerance:
        within = f"which is within the tolerance of {number(search.tolerance, 'points')}"
        conclusion = f"None needed: the gap by {attribute} is {number(gap, 'points')} on the held-out people, {within}."
    elif best := next((candidate for candidate, objection in ruled_out.items() if not objection), None):
        name, conclusion = best.name, _case_for(best, search, attribute)
    elif len(tried) == 1:
        conclusion = f"None found: {tried[0].name} {ruled_out[tried[0]]}."
    else:
        conclusion = f"None found: each of the {len(tried)} mitigators that were tried is ruled out."
    return Recommendation(name=name, conclusion=conclusion, p_holm=p_holm, ruled_out=ruled_out)


def failing_groups(assessment: Assessment) -> list[str]:
    failing = [found.group for found in assessment.verdicts if found.verdict == "fail"]
    singles = [group for group in failing if len(group.parts) == 1]
    return list(dict.fromkeys(str(group.name) for group in singles or failing))


def _objection(candidate: Tried, search: Search, bars_group: bool) -> str | None:
    before, after = search.unmitigated, candidate.fitted.chosen
    if candidate.fitted.mitigator.baseline:
        return "is only a baseline"
    if candidate.uses_group == "decision" and bars_group:
        return "uses the group to decide, which the profile bars"
    if not after.held_out.is_useful(before.held_out, search.max_loss):
        return "predicts little better than one answer for everyone"
    loss = max(after.validation.loss(before.validation), after.held_out.loss(before.held_out))
    return "loses more than the most that was allowed" if search.is_too_costly(loss) else None


def _case_for(best: Tried, search: Search, attribute: str) -> str:
    before, after = search.unmitigated.held_out, best.fitted.chosen.held_out
    quality: tuple[str, Unit] = ("accuracy", "share") if after.prediction is None else ("the RMSE", "number")
    parts = [
        f"{best.fitted.mitigator.title} narrows the {after.constraint.replace('-', ' ')} gap by {attribute} from "
        f"{number(before.gap.value, 'points', bare=True)} to {number(after.gap.value, 'points')}, and takes "
        f"{quality[0]} from {number(before.quality.value, quality[1])} to {number(after.quality.value, quality[1])}, "
        f"on {len(after.y):,} held-out people."
    ]
    if (excess := after.gap.value - search.tolerance) > 0:
        degree = "still" if excess > 0.001 else "just"
        parts.append(f"That is {degree} above the tolerance of {number(search.tolerance, 'points')}.")
    if best.uses_group == "decision":
        parts.append("It uses a person's group to decide, which some laws forbid.")
    if best.levels_down:
        parts.append("It gets there only by making a group worse off.")
    if failing := failing_groups(best.assessment):
        parts.append(f"Checks would still fail for {series(failing)}.")
    return " ".join(parts)
