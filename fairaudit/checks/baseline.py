"""What changed since an earlier audit, and whether any of it is a significant worsening."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from scipy.special import ndtri

from fairaudit import spelling, stats
from fairaudit.checks.acceptance import Weighed
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.limits import Limit
from fairaudit.checks.pair_tests import PairTest
from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.errors import InputError
from fairaudit.formats import number, series
from fairaudit.metrics.comparison import Comparison
from fairaudit.metrics.rates import RateComparison
from fairaudit.schema import Baseline, Measurement, PairResult, Report, Shift, Subject
from fairaudit.stats import Estimate, Share

Lookup = dict[tuple[str, str, str], Measurement]


def since(earlier: Report, now: Assessment, accepted: Sequence[Weighed]) -> Baseline:
    """Each group's pair with the reference, and the pair that decided its verdict, against the same pair then."""
    then, current = _lookup(earlier.measurements), _lookup(now.measurements)
    checked = {check.metric for check in earlier.checks} & {check.metric for check in now.checks}
    strata = {(*_key(old.metric, old.attribute, old.group), old.against, old.stratum): old for old in earlier.strata}
    gone = [old for key, old in then.items() if old.metric in checked and key not in current]
    missing = {f"{old.group} ({old.attribute})" for old in gone}
    pairs, has_repeats = [], earlier.subject.id is not None
    for found in now.verdicts:
        group, metric = found.group, found.test.limit.metric.name
        key = _key(metric, group.attribute, group.name)
        was = then[key].verdict if key in then else None
        for test in filter(None, dict.fromkeys([found.against_reference, found.test])):
            # A stratum that was not checked alone then is taken to have been like the rest.
            alone = strata.get((*key, str(test.other.name), test.group.stratum or ""))
            if (before := _estimate(alone) if alone else _earlier_estimate(test, then, has_repeats)) is None:
                missing |= {f"{group.name} ({group.attribute})"} if metric in checked else set()
            else:
                pairs.append((test, before, was, found))
    if not pairs:
        raise InputError("the --baseline has none of this audit's checks and groups. Give one of the same audit.")

    tests = [_z(test.limit, before, test.contrast.estimate) for test, before, _, _ in pairs]
    corrected, shifts = stats.holm([math.erfc(z / math.sqrt(2)) for z in tests]), []
    for (test, before, was, found), p_holm in zip(pairs, corrected, strict=True):
        harm = test.limit.harm(test.value) - test.limit.harm(before.value) if p_holm < stats.ALPHA else 0
        if found.attribute.is_crowded and not abs(harm) > 0:
            continue
        shift = Shift(
            metric=test.limit.metric.name,
            attribute=found.attribute.name,
            group=str(test.group.name),
            reference=str(test.other.name),
            stratum=test.group.stratum,
            before=before.value,
            after=test.value,
            verdict_before=was,
            verdict_after=found.verdict,
            p_holm=p_holm,
            change="worse" if harm > 0 else "better" if harm < 0 else None,
        )
        shifts.append(shift)
    # An acceptance that sets no bound is for the finding as it was, and not for a worse one.
    bounded = {key for one, _ in accepted if one.no_worse_than is not None for key in one.covers}
    worse = [one for one in shifts if one.change == "worse" and (one.metric, one.attribute, one.group) not in bounded]
    let_through = {found.topic for _, covered in accepted for found in covered}
    new_failures = [found for found in _new_failures(then, now) if found.topic not in let_through]
    worse.sort(key=lambda shift: (" & " in shift.attribute, shift.p_holm))
    new_checks = [limit.metric.title.lower() for limit in now.limits if limit.metric.name not in checked]
    unmade = f" That audit did not check the {series(new_checks)}, so no change in value there can be seen."
    return Baseline(
        created=earlier.created,
        data=earlier.subject.data,
        verdict=earlier.verdict,
        people=earlier.people.audited,
        shifts=shifts,
        not_compared=sorted(missing),
        worsened=bool(worse or new_failures),
        conclusion=_conclusion(earlier, now, worse, new_failures, bool(let_through)) + (unmade if new_checks else ""),
    )


def _new_failures(then: Lookup, now: Assessment) -> list[GroupVerdict]:
    """The findings that fail and did not. Another check on one question, or an intersection's repeat, is none."""
    questions = {metric.name: metric.hypothesis for metric in now.metrics if isinstance(metric, Comparison)}
    failed = [old for old in then.values() if old.verdict == "fail"]
    known = {_key(questions.get(old.metric, old.metric), old.attribute, old.group) for old in failed}
    failing = [found for found in now.verdicts if found.verdict == "fail"]
    topics = {found.topic for found in failing}
    return [found for found in failing if _key(*found.topic) not in known and not found.repeats(topics)]


def refuse_another_audit(earlier: Report, subject: Subject, settings: Mapping[str, Any]) -> None:
    def meaning(subject: Subject, settings: Mapping[str, Any]) -> dict[str, object]:
        found: dict[str, object] = {}
        for outcome in (outcome for outcome in subject.outcomes if outcome.positive):
            truths = {spelling.key(value): spelling.truth(value) for value in outcome.positive}
            values = {key if truth is None else truth for key, truth in truths.items()}
            found[f"the --positive values of {outcome.column}"] = values
        direction = settings.get("score_direction", "high")
        return found | {"--positive-is": subject.positive_is, "--score-direction": direction}

    then = meaning(earlier.subject, earlier.settings)
    for name in (name for name, value in meaning(subject, settings).items() if then.get(name, value) != value):
        raise InputError(f"the baseline differs in {name}, so the two cannot be compared. Give one of the same audit.")


def _conclusion(
    earlier: Report, now: Assessment, worse: list[Shift], new_failures: list[GroupVerdict], any_accepted: bool
) -> str:
    day = earlier.created[:10]
    if worse:
        first, info = worse[0], next(metric for metric in now.metrics if metric.name == worse[0].metric)
        place = f"in {first.stratum} " if first.stratum else ""
        return (
            f"Significantly worse than on {day}: the {info.title.lower()} of {first.group} against {first.reference} "
            f"{place}went from {number(first.before, info.unit)} to {number(first.after, info.unit)}."
        ) + (f" {len(worse) - 1} more also worsened." if len(worse) > 1 else "")
    if new_failures:
        names = series(list(dict.fromkeys(f"{found.group.name} ({found.attribute.name})" for found in new_failures)))
        return f"Worse than on {day}: checks that did not fail then now fail for {names}."
    nothing = "Apart from what is accepted, nothing" if any_accepted else "Nothing"
    return f"{nothing} newly fails or is significantly worse than on {day}, when the verdict was {earlier.verdict}."


def _key(metric: str, attribute: str | None, group: str | None) -> tuple[str, str, str]:
    return metric, spelling.key(attribute), spelling.key(group)


def _lookup(measurements: list[Measurement]) -> Lookup:
    whole = [found for found in measurements if found.model == "audited" and found.group and not found.scope]
    return {_key(found.metric, found.attribute, found.group): found for found in whole}


def _estimate(measurement: Measurement | PairResult) -> Estimate:
    """A ratio to a rate of 0 is stored as null, with only a lower bound."""
    value, low, high = measurement.value, measurement.low, measurement.high
    unbounded = math.inf if low is not None else math.nan
    value, high = (unbounded if figure is None else figure for figure in (value, high))
    return Estimate(value, math.nan if low is None else low, high)


def _earlier_estimate(test: PairTest, then: Lookup, has_repeats: bool) -> Estimate | None:
    """The earlier report has each group against its own reference, so another pair's value is remade."""
    metric, attribute, names = test.limit.metric, test.group.attribute, (test.group.name, test.other.name)
    own, other = (then.get(_key(metric.name, attribute, group)) for group in names)
    if own is None or other is None:
        return None
    if spelling.key(own.reference) == spelling.key(test.other.name):
        return _estimate(own)
    rates = [then.get(_key(metric.of.name, attribute, group)) for group in names]
    shares = [Share(rate.count, rate.n) for rate in rates if rate and rate.count is not None]
    if isinstance(metric, RateComparison) and len(shares) == 2 and not has_repeats:
        return metric.compare(shares[0], shares[1]).estimate
    # Otherwise it follows from both groups' values against the earlier reference, with their margins added.
    first, second = _estimate(own), _estimate(other)
    if metric.unit != "ratio":
        return Estimate(first.value - second.value, first.low - second.high, first.high - second.low)
    if not second.low > 0:
        return None
    return Estimate(first.value / second.value, first.low / second.high, first.high / second.low)


def _z(limit: Limit, before: Estimate, after: Estimate) -> float:
    """From the arms of the two intervals that face each other, on the log scale for a ratio."""
    if not before.defined or not after.defined or before.value == after.value:
        return 0.0
    lower, upper = sorted([before, after], key=lambda estimate: estimate.value)
    values = [lower.value, lower.high, upper.low, upper.value]
    if limit.metric.unit == "ratio":
        # A ratio of 0 or infinity has no log, so a value a little beyond its bound stands in for it.
        values[0] = lower.value or lower.high / 4
        values[3] = upper.value if upper.value < math.inf else 4 * upper.low
        if not all(0 < value < math.inf for value in values):
            return 0.0
        values = [math.log(value) for value in values]
    margin = math.hypot(values[1] - values[0], values[3] - values[2])
    return max(values[3] - values[0], 0) / margin * float(ndtri(1 - stats.ALPHA / 2)) if margin > 0 else 0.0
