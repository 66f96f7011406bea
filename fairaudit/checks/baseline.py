"""What changed since an earlier audit, and whether any of it is a significant worsening."""

import math

from scipy.special import ndtri

from fairaudit import spelling, stats
from fairaudit.checks.limits import Limit
from fairaudit.errors import InputError
from fairaudit.formats import number
from fairaudit.metrics.rates import RateComparison
from fairaudit.schema import Baseline, Measurement, Report, Shift
from fairaudit.stats import Estimate, Share

Lookup = dict[tuple[str, str, str], Measurement]


def since(earlier: Report, now: Report, limits: list[Limit]) -> Baseline:
    """Each checked comparison, against the same pair of groups then. The two audits count as independent."""
    if earlier.subject.positive_is != now.subject.positive_is:
        raise InputError(
            f"in the baseline a positive outcome is {earlier.subject.positive_is}, and here it is "
            f"{now.subject.positive_is}. Give a baseline of the same audit."
        )
    then, current = _lookup(earlier), _lookup(now)
    pairs = []
    missing: dict[str, None] = {}
    for limit in limits:
        for (metric, _, _), after in current.items():
            if metric != limit.metric.name or after.group == after.reference:
                continue
            if (before := _earlier_estimate(limit, after, then)) is None:
                missing[f"{after.group} ({after.attribute})"] = None
            else:
                pairs.append((limit, before, after))
    checked = {check.metric for check in earlier.checks}
    gone = [each for key, each in then.items() if each.metric in checked and key not in current]
    missing |= dict.fromkeys(f"{each.group} ({each.attribute})" for each in gone)
    if not pairs:
        raise InputError("the baseline has none of this audit's checks and groups. Give a baseline of the same audit.")

    tests = [_z(limit, before, _estimate(after)) for limit, before, after in pairs]
    corrected = stats.holm([math.erfc(abs(z) / math.sqrt(2)) for z in tests])
    shifts = []
    for (limit, before, after), p_holm in zip(pairs, corrected, strict=True):
        harm = _harm(limit, _estimate(after).value) - _harm(limit, before.value)
        old = then.get(_key(after.metric, after.attribute, after.group))
        shifts.append(
            Shift(
                metric=after.metric,
                attribute=str(after.attribute),
                group=str(after.group),
                reference=str(after.reference),
                before=before.value,
                after=after.value,
                verdict_before=old.verdict if old else None,
                verdict_after=after.verdict,
                p_holm=p_holm,
                change=None if not p_holm < stats.ALPHA or not abs(harm) > 0 else "worse" if harm > 0 else "better",
            )
        )
    worse = sorted(
        (each for each in shifts if each.change == "worse"), key=lambda each: (" & " in each.attribute, each.p_holm)
    )
    day = earlier.created[:10]
    conclusion = f"Nothing is significantly worse than on {day}, when the verdict was {earlier.verdict}."
    if worse:
        first, info = worse[0], next(each for each in now.metrics if each.name == worse[0].metric)
        conclusion = (
            f"Significantly worse than on {day}: the {info.title.lower()} of {first.group} against {first.reference} "
            f"went from {number(first.before, info.unit)} to {number(first.after, info.unit)}."
        ) + (f" {len(worse) - 1} more also worsened." if len(worse) > 1 else "")
    return Baseline(
        created=earlier.created,
        verdict=earlier.verdict,
        people=earlier.people.audited,
        shifts=shifts,
        not_compared=list(missing),
        worsened=bool(worse),
        conclusion=conclusion,
    )


def _key(metric: str, attribute: str | None, group: str | None) -> tuple[str, str, str]:
    return metric, spelling.key(attribute), spelling.key(group)


def _lookup(report: Report) -> Lookup:
    audited = [each for each in report.measurements if each.model == "audited" and each.group]
    return {_key(each.metric, each.attribute, each.group): each for each in audited}


def _estimate(measurement: Measurement) -> Estimate:
    """A ratio to a rate of 0 is stored as null, with only a lower bound."""
    value, low, high = measurement.value, measurement.low, measurement.high
    unbounded = math.inf if low is not None else math.nan
    return Estimate(
        unbounded if value is None else value, math.nan if low is None else low, unbounded if high is None else high
    )


def _earlier_estimate(limit: Limit, after: Measurement, then: Lookup) -> Estimate | None:
    """The most favored group may have changed since, so the earlier value is remade for today's pair."""
    metric, attribute = limit.metric, after.attribute
    own, other = (then.get(_key(metric.name, attribute, group)) for group in (after.group, after.reference))
    if own is None or other is None:
        return None
    if spelling.key(own.reference) == spelling.key(after.reference):
        return _estimate(own)
    rates = [then.get(_key(metric.of.name, attribute, group)) for group in (after.group, after.reference)]
    shares = [Share(each.count, each.n) for each in rates if each and each.count is not None]
    if isinstance(metric, RateComparison) and len(shares) == 2:
        return metric.compare(shares[0], shares[1]).estimate
    # Otherwise it follows from both groups' values against the earlier reference, with their margins added.
    first, second = _estimate(own), _estimate(other)
    if metric.unit != "ratio":
        return Estimate(first.value - second.value, first.low - second.high, first.high - second.low)
    return (
        Estimate(first.value / second.value, first.low / second.high, first.high / second.low)
        if second.low > 0
        else None
    )


def _harm(limit: Limit, value: float) -> float:
    """How far a value is from parity on a side that the check looks at."""
    lead = value - limit.metric.parity
    return max(0, -lead if limit.at_least is not None else 0, lead if limit.at_most is not None else 0)


def _z(limit: Limit, before: Estimate, after: Estimate) -> float:
    """From the arms of the two intervals that face each other, on the log scale for a ratio."""
    if not before.defined or not after.defined or before.value == after.value:
        return 0.0
    lower, upper = sorted([before, after], key=lambda each: each.value)
    values = [lower.value, lower.high, upper.low, upper.value]
    if limit.metric.unit == "ratio":
        # A ratio of 0 or infinity has no log, so a value a little beyond its bound stands in for it.
        values = [
            lower.value or lower.high / 4,
            lower.high,
            upper.low,
            upper.value if upper.value < math.inf else 4 * upper.low,
        ]
        if not all(0 < value < math.inf for value in values):
            return 0.0
        values = [math.log(value) for value in values]
    margin = math.hypot(values[1] - values[0], values[3] - values[2])
    return max(values[3] - values[0], 0) / margin * float(ndtri(1 - stats.ALPHA / 2)) if margin > 0 else 0.0
