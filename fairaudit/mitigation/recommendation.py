"""One recommendation, or the reason why there is none."""

from fairaudit.formats import number, series
from fairaudit.mitigation.search import Fitted, Search
from fairaudit.profiles import Profile
from fairaudit.schema import Alternative, Mitigation, Unit
from fairaudit.stats import ALPHA


def recommend(mitigation: Mitigation, ranked: list[Fitted], search: Search, profile: Profile) -> None:
    """`ranked` is in order of merit on the validation people. The held-out ones can only veto."""
    by_name = {each.name: each for each in mitigation.alternatives}
    is_first_choice = True
    for result in ranked:
        alternative = by_name[result.mitigator.name]
        alternative.ruled_out = _objection(alternative, result, search, profile)
        if alternative.ruled_out:
            continue
        # The first choice was made without the held-out people, so only those after it pay for being one of many.
        if not alternative.confirmed:
            alternative.ruled_out = "does not clearly narrow the gap on the held-out people"
        elif not is_first_choice and not (alternative.p_holm or 1) < ALPHA:
            alternative.ruled_out = "does not narrow the gap clearly enough, given how many were tried"
        is_first_choice = False
    eligible = [by_name[each.mitigator.name] for each in ranked if not by_name[each.mitigator.name].ruled_out]
    before = search.held_out.gap
    if not ranked:
        mitigation.conclusion = "None found: no mitigator could be tried."
    elif before.value <= mitigation.tolerance:
        mitigation.conclusion = (
            f"None needed: the gap by {mitigation.attribute} is {number(before.value, 'points')} on the held-out "
            f"people, which is within the tolerance of {number(mitigation.tolerance, 'points')}."
        )
    elif eligible:
        mitigation.recommended = eligible[0].name
        mitigation.conclusion = _case_for(eligible[0], mitigation)
    else:
        reasons = [f"{each.name} {each.ruled_out}" for each in mitigation.alternatives]
        mitigation.conclusion = (
            f"None found: {reasons[0]}."
            if len(reasons) == 1
            else f"None found: each of the {len(reasons)} mitigators that were tried is ruled out."
        )


def _objection(alternative: Alternative, result: Fitted, search: Search, profile: Profile) -> str | None:
    chosen, max_loss = result.chosen, search.bench.system.config.max_loss
    if result.mitigator.baseline:
        return "is only a baseline"
    if alternative.uses_group == "decision" and profile.bars_group_at_decision:
        return "uses the group to decide, which the profile bars"
    if not chosen.held_out.is_useful(search.held_out, max_loss):
        return "predicts little better than one answer for everyone"
    if (
        max_loss is not None
        and max(chosen.validation.loss(search.validation), chosen.held_out.loss(search.held_out)) > max_loss
    ):
        return "loses more than the most that was allowed"
    return None


def _case_for(alternative: Alternative, mitigation: Mitigation) -> str:
    assert mitigation.unmitigated is not None
    before, after = mitigation.unmitigated.chosen, alternative.chosen
    quality: tuple[str, Unit] = ("accuracy", "share") if mitigation.quality == "accuracy" else ("the RMSE", "number")
    parts = [
        f"{alternative.title} narrows the {mitigation.constraint.replace('-', ' ')} gap by {mitigation.attribute} from "
        f"{number(before.gap.value, 'points', bare=True)} to {number(after.gap.value, 'points')}, and takes "
        f"{quality[0]} from {number(before.quality.value, quality[1])} to {number(after.quality.value, quality[1])}, "
        f"on {mitigation.held_out:,} held-out people."
    ]
    if after.gap.value is not None and (excess := after.gap.value - mitigation.tolerance) > 0:
        degree = "still" if excess > 0.001 else "just"
        parts.append(f"That is {degree} above the tolerance of {number(mitigation.tolerance, 'points')}.")
    if alternative.uses_group == "decision":
        parts.append("It uses a person's group to decide, which some laws forbid.")
    if alternative.levels_down:
        parts.append("It gets there only by making a group worse off.")
    if alternative.failing:
        parts.append(f"Checks would still fail for {series(alternative.failing)}.")
    return " ".join(parts)
