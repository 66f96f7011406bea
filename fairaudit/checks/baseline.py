"""What changed since an earlier audit, and whether any of it is a significant worsening."""

import math

from scipy.special import ndtri

from fairaudit import spelling, stats
from fairaudit.checks.limits import Limit
from fairaudit.checks.trials import Trial
from fairaudit.checks.verdicts import Ruling
from fairaudit.errors import InputError
from fairaudit.formats import number, series
from fairaudit.metrics.rates import RateComparison
from fairaudit.schema import Baseline, Measurement, Report, Shift, StratumResult
from fairaudit.stats import Estimate, Share

Lookup = dict[tuple[str, str, str], Measurement]


def since(earlier: Report, now: Report, rulings: list[Ruling]) -> Baseline:
    """Each group's pair with the reference, and the pair that decided its verdict, against the same pair then."""
    _refuse_another_audit(earlier, now)
    then = _lookup(earlier)
    checked, attributes = (
        {check.metric for check in earlier.checks},
        {spelling.key(each.name) for each in earlier.attributes},
    )
    strata = {
        (*_key(each.metric, each.attribute, each.group), each.against, each.stratum): each for each in earlier.strata
    }
    pairs, missing, new_failures = [], set(), []
    for ruling in rulings:
        metric, group = ruling.trial.limit.metric, ruling.group
        old = then.get(_key(metric.name, group.attribute, group.name))
        # More data can turn an inconclusive check into a failure with nothing having got worse.
        was_made = metric.name in checked and spelling.key(group.attribute) in attributes
        if was_made and ruling.verdict == "fail" and (old is None or old.verdict in ("pass", None)):
            new_failures.append(ruling)
        for trial in dict.fromkeys([ruling.against_reference, ruling.trial]):
            if trial is None:
                continue
            # A stratum that was not checked alone then is taken to have been like the rest.
            alone = strata.get(
                (*_key(metric.name, group.attribute, group.name), str(trial.other.name), trial.stratum or "")
            )
            if (before := _estimate(alone) if alone else _earlier_estimate(trial, then)) is None:
                missing.add(f"{group.name} ({group.attribute})")
            else:
                pairs.append((trial, before, old.verdict if old else None, ruling.verdict))
    if not pairs:
        raise InputError("the baseline has none of this audit's checks and groups. Give a baseline of the same audit.")
    current = _lookup(now)
    missing |= {
        f"{each.group} ({each.attribute})"
        for key, each in then.items()
        if each.metric in checked and key not in current
    }

    tests = [_z(trial.limit, before, trial.contrast.estimate) for trial, before, _, _ in pairs]
    corrected = stats.holm([math.erfc(z / math.sqrt(2)) for z in tests])
    shifts = []
    for (trial, before, was, verdict), p_holm in zip(pairs, corrected, strict=True):
        harm = _harm(trial.limit, trial.contrast.estimate.value) - _harm(trial.limit, before.value)
        shifts.append(
            Shift(
                metric=trial.limit.metric.name,
                attribute=trial.attribute.name,
                group=str(trial.group.name),
                reference=str(trial.other.name),
                stratum=trial.stratum,
                before=before.value,
                after=trial.contrast.estimate.value,
                verdict_before=was,
                verdict_after=verdict,
                p_holm=p_holm,
                change=None if not p_holm < stats.ALPHA or not abs(harm) > 0 else "worse" if harm > 0 else "better",
            )
        )
    worse = sorted(
        (each for each in shifts if each.change == "worse"), key=lambda each: (" & " in each.attribute, each.p_holm)
    )
    return Baseline(
        created=earlier.created,
        data=earlier.subject.data,
        verdict=earlier.verdict,
        people=earlier.people.audited,
        shifts=shifts,
        not_compared=sorted(missing),
        worsened=bool(worse or new_failures),
        conclusion=_conclusion(earlier, now, worse, new_failures),
    )


def _refuse_another_audit(earlier: Report, now: Report) -> None:
    def meaning(report: Report) -> dict[str, object]:
        positives = {
            f"the positive values of {each.column}": {
                spelling.key(value) if (answer := spelling.truth(value)) is None else answer for value in each.positive
            }
            for each in report.subject.outcomes
            if each.positive
        }
        direction = report.settings.get("score_direction", "high")
        return positives | {"--positive-is": report.subject.positive_is, "--score-direction": direction}

    then = meaning(earlier)
    for name, value in meaning(now).items():
        if then.get(name, value) != value:
            raise InputError(
                f"the baseline differs in {name}, so the two cannot be compared. Give one of the same audit."
            )


def _conclusion(earlier: Report, now: Report, worse: list[Shift], new_failures: list[Ruling]) -> str:
    day = earlier.created[:10]
    if worse:
        first, info = worse[0], next(each for each in now.metrics if each.name == worse[0].metric)
        place = f"in {first.stratum} " if first.stratum else ""
        return (
            f"Significantly worse than on {day}: the {info.title.lower()} of {first.group} against {first.reference} "
            f"{place}went from {number(first.before, info.unit)} to {number(first.after, info.unit)}."
        ) + (f" {len(worse) - 1} more also worsened." if len(worse) > 1 else "")
    if new_failures:
        names = series(list(dict.fromkeys(str(each.group.name) for each in new_failures)))
        return f"Worse than on {day}: checks now fail for {names}, which passed or was not there then."
    if now.verdict == "fail" and earlier.verdict != "fail":
        return f"The audit now fails and was {earlier.verdict} on {day}, but no change since then is significant."
    return f"Nothing is significantly worse than on {day}, when the verdict was {earlier.verdict}."


def _key(metric: str, attribute: str | None, group: str | None) -> tuple[str, str, str]:
    return metric, spelling.key(attribute), spelling.key(group)


def _lookup(report: Report) -> Lookup:
    audited = [each for each in report.measurements if each.model == "audited" and each.group]
    return {_key(each.metric, each.attribute, each.group): each for each in audited}


def _estimate(measurement: Measurement | StratumResult) -> Estimate:
    """A ratio to a rate of 0 is stored as null, with only a lower bound."""
    value, low, high = measurement.value, measurement.low, measurement.high
    unbounded = math.inf if low is not None else math.nan
    return Estimate(
        unbounded if value is None else value, math.nan if low is None else low, unbounded if high is None else high
    )


def _earlier_estimate(trial: Trial, then: Lookup) -> Estimate | None:
    """The earlier report has each group against its own reference, so another pair's value is remade."""
    metric, attribute, names = trial.limit.metric, trial.attribute.name, (trial.group.name, trial.other.name)
    own, other = (then.get(_key(metric.name, attribute, group)) for group in names)
    if own is None or other is None:
        return None
    if spelling.key(own.reference) == spelling.key(trial.other.name):
        return _estimate(own)
    rates = [then.get(_key(metric.of.name, attribute, group)) for group in names]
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
