"""What changed since an earlier audit, and whether any of it is a significant worsening."""

import math
from collections.abc import Mapping
from typing import Any

from scipy.special import ndtri

from fairaudit import spelling, stats
from fairaudit.checks.assessment import Assessment
from fairaudit.checks.limits import Limit
from fairaudit.checks.pair_tests import PairTest
from fairaudit.checks.verdicts import GroupVerdict
from fairaudit.errors import InputError
from fairaudit.formats import number, series
from fairaudit.metrics.rates import RateComparison
from fairaudit.schema import Baseline, Measurement, PairResult, Report, Shift, Subject
from fairaudit.stats import Estimate, Share

Lookup = dict[tuple[str, str, str], Measurement]


def since(earlier: Report, now: Assessment) -> Baseline:
    """Each group's pair with the reference, and the pair that decided its verdict, against the same pair then."""
    then, current = _lookup(earlier.measurements), _lookup(now.measurements)
    checked = {check.metric for check in earlier.checks}
    attributes = {spelling.key(attribute.name) for attribute in earlier.attributes}
    strata = {(*_key(old.metric, old.attribute, old.group), old.against, old.stratum): old for old in earlier.strata}
    gone = [old for key, old in then.items() if old.metric in checked and key not in current]
    missing = {f"{old.group} ({old.attribute})" for old in gone}
    pairs, new_failures = [], []
    for found in now.verdicts:
        group, metric = found.group, found.test.limit.metric.name
        key = _key(metric, group.attribute, group.name)
        was = then[key].verdict if key in then else None
        # More data can turn an inconclusive check into a failure with nothing having got worse.
        was_made = metric in checked and spelling.key(group.attribute) in attributes
        if was_made and found.verdict == "fail" and was in ("pass", None):
            new_failures.append(found)
        for test in filter(None, dict.fromkeys([found.against_reference, found.test])):
            # A stratum that was not checked alone then is taken to have been like the rest.
            alone = strata.get((*key, str(test.other.name), test.group.stratum or ""))
            if (before := _estimate(alone) if alone else _earlier_estimate(test, then)) is None:
                missing.add(f"{group.name} ({group.attribute})")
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
    worse = [shift for shift in shifts if shift.change == "worse"]
    worse.sort(key=lambda shift: (" & " in shift.attribute, shift.p_holm))
    new_checks = [limit.metric.title.lower() for limit in now.limits if limit.metric.name not in checked]
    unmade = f" That audit did not check the {series(new_checks)}, so no change there can be seen."
    return Baseline(
        created=earlier.created,
        data=earlier.subject.data,
        verdict=earlier.verdict,
        people=earlier.people.audited,
        shifts=shifts,
        not_compared=sorted(missing),
        worsened=bool(worse or new_failures),
        conclusion=_conclusion(earlier, now, worse, new_failures) + (unmade if new_checks else ""),
    )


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


def _conclusion(earlier: Report, now: Assessment, worse: list[Shift], new_failures: list[GroupVerdict]) -> str:
    day = earlier.created[:10]
    if worse:
        first, info = worse[0], next(metric for metric in now.metrics if metric.name == worse[0].metric)
        place = f"in {first.stratum} " if first.stratum else ""
        return (
            f"Significantly worse than on {day}: the {info.title.lower()} of {first.group} against {first.reference} "
            f"{place}went from {number(first.before, info.unit)} to {number(first.after, info.unit)}."
        ) + (f" {len(worse) - 1} more also worsened." if len(worse) > 1 else "")
    if new_failures:
        names = series(list(dict.fromkeys(str(found.group.name) for found in new_failures)))
        return f"Worse than on {day}: checks now fail for {names}, which passed or was not there then."
    if now.verdict == "fail" and earlier.verdict != "fail":
        return f"The audit now fails and was {earlier.verdict} on {day}, but no change since then is significant."
    return f"Nothing is significantly worse than on {day}, when the verdict was {earlier.verdict}."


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


def _earlier_estimate(test: PairTest, then: Lookup) -> Estimate | None:
    """The earlier report has each group against its own reference, so another pair's value is remade."""
    metric, attribute, names = test.limit.metric, test.group.attribute, (test.group.name, test.other.name)
    own, other = (then.get(_key(metric.name, attribute, group)) for group in names)
    if own is None or other is None:
        return None
    if spelling.key(own.reference) == spelling.key(test.other.name):
        return _estimate(own)
    rates = [then.get(_key(metric.of.name, attribute, group)) for group in names]
    shares = [Share(rate.count, rate.n) for rate in rates if rate and rate.count is not None]
    if isinstance(metric, RateComparison) and len(shares) == 2:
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
