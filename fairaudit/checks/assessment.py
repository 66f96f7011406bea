"""Applying every metric to the evidence, and the profile's checks to the measurements."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, get_args

from fairaudit.checks.absences import Absence, absences
from fairaudit.checks.limits import Limit, applicable
from fairaudit.checks.pair_tests import run_tests
from fairaudit.checks.verdicts import GroupVerdict, combine, judge
from fairaudit.errors import InputError, NotApplicable, one_line
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.groups import Attribute
from fairaudit.evidence.scopes import Scope
from fairaudit.metrics.adjustment import Adjustment, Catalog, Stratified, choose_adjustment
from fairaudit.metrics.base import Metric, Result
from fairaudit.metrics.comparison import Comparison
from fairaudit.metrics.rates import Rate
from fairaudit.profiles import Check, Profile
from fairaudit.schema import (
    AuditVerdict,
    Caution,
    Chart,
    CheckInfo,
    Failure,
    Measurement,
    NotAssessed,
    Table,
    Waterfall,
)

#: What came of trying a metric.
Outcome = list[Result] | NotAssessed | Failure
NO_VERSION = "It has no like-for-like version that is switched on, so it cannot allow for the strata."


@dataclass(frozen=True, kw_only=True, eq=False)
class Assessment:
    """What the metrics found in one scope, and what the checks made of it."""

    verdict: AuditVerdict
    #: What the verdict would be with other verdicts for the groups.
    conclude: Callable[[Sequence[GroupVerdict]], AuditVerdict]
    #: Whether only the split of scores at their median was checked, under a profile for which that is not enough.
    rests_on_median: bool
    #: The names of all the metrics that the profile has a check on.
    in_profile: list[str]
    limits: Sequence[Limit]
    checks: list[CheckInfo]
    verdicts: Sequence[GroupVerdict]
    by_attribute: Mapping[Attribute, tuple[AuditVerdict, Sequence[GroupVerdict]]]
    absences: Sequence[Absence]
    metrics: list[Metric]
    measurements: list[Measurement]
    charts: list[Chart]
    tables: list[Table]
    waterfalls: list[Waterfall]
    cautions: list[Caution]
    not_assessed: list[NotAssessed]
    failures: list[Failure]


class _Outcomes:
    """Each metric is measured once: in its turn, or when another first asks for its measurements."""

    def __init__(self, chosen: Sequence[Metric], measure: Callable[[Metric], Outcome]) -> None:
        self._chosen, self._measure = {metric.name: metric for metric in chosen}, measure
        #: None while the metric is being measured.
        self._known: dict[Metric, Outcome | None] = {}

    def __call__(self, metric: Metric) -> Outcome:
        if metric not in self._known:
            self._known[metric] = None
            self._known[metric] = self._measure(metric)
        if (outcome := self._known[metric]) is None:
            raise RuntimeError(f"it asks for the measurements of '{metric.name}', which is waiting for its own")
        return outcome

    def measurements(self, name: str) -> list[Measurement]:
        outcome = self(self._chosen[name]) if name in self._chosen else []
        return [one for one in outcome if isinstance(one, Measurement)] if isinstance(outcome, list) else []


def assess(evidence: Evidence, profile: Profile, catalog: Catalog) -> Assessment:
    checks, adjustment = applicable(profile.checks, evidence), choose_adjustment(evidence, catalog)
    checked = {check.metric for check in checks}
    shown = {name for section in applicable(profile.sections, evidence) for name in section.metrics}
    required = set(catalog.required) if evidence.scope.is_whole else set()
    requested = _with_versions(checked | shown | required if evidence.scope.is_whole else checked, adjustment)
    chosen = [metric for metric in catalog.metrics.values() if _is_wanted(metric, evidence, requested)]
    # A comparison is shown beside the rate that it compares.
    rates = {metric.of.name for metric in chosen if metric.name in requested and isinstance(metric, Comparison)}
    named = _with_versions(checked | shown, adjustment) | rates
    evidence = evidence.sharing(lambda name: measure.measurements(name))
    measure: _Outcomes = _Outcomes(
        chosen, partial(_measure, evidence=evidence, checked=checked, needed=requested | rates, named=named)
    )

    # The verdict is settled before any other metric runs, so that none of them can touch it.
    limits, unadjusted, unmade = _limits(checks, measure, adjustment, evidence)
    by_limit = {tests.limit: judge(tests, evidence) for tests in run_tests(limits, evidence)}
    verdicts, gone = [found for own in by_limit.values() for found in own], absences(evidence)
    combined = partial(combine, blocked={absence.attribute for absence in gone if absence.is_decisive})
    cuts = [one for one in evidence.attributes if one.is_further_cut and all(group.large for group in one.groups)]
    deciding, of_attribute = [*evidence.singles, *cuts], defaultdict(list)
    on_split_alone = evidence.at_median and all(_counts_decisions(limit.metric) for limit in limits)
    rests_on_median = bool(limits) and on_split_alone and not profile.median_suffices

    def conclude(verdicts: Sequence[GroupVerdict]) -> AuditVerdict:
        verdict = combined(verdicts, deciding)
        return "inconclusive" if verdict == "pass" and (unmade or rests_on_median) else verdict

    for found in verdicts:
        of_attribute[found.attribute].append(found)
    by_attribute = {one: (combined(of_attribute[one], [one]), of_attribute[one]) for one in evidence.attributes}
    infos = [limit.describe(combined(by_limit.get(limit, ()), deciding)) for limit in limits]

    by_kind: dict[type, list[Any]] = defaultdict(list)
    for outcome in map(measure, chosen):
        for result in outcome if isinstance(outcome, list) else [outcome]:
            by_kind[_kind(type(result))].append(result)
    missing = {skipped.name: skipped.reason for skipped in by_kind[NotAssessed] if skipped.name in required}
    unmet = [Failure(name=name, error=f"is required, but was not assessed. {why}") for name, why in missing.items()]
    return Assessment(
        verdict=conclude(verdicts),
        conclude=conclude,
        rests_on_median=rests_on_median,
        in_profile=[check.metric for check in profile.checks],
        limits=limits,
        checks=infos,
        verdicts=verdicts,
        by_attribute=by_attribute,
        absences=gone,
        metrics=[metric for metric in chosen if isinstance(measure(metric), list)],
        measurements=_labelled(by_kind[Measurement], verdicts, evidence.scope),
        charts=by_kind[Chart],
        tables=by_kind[Table],
        waterfalls=by_kind[Waterfall],
        cautions=by_kind[Caution],
        not_assessed=by_kind[NotAssessed] + unadjusted,
        failures=by_kind[Failure] + unmet,
    )


def _counts_decisions(comparison: Comparison) -> bool:
    return isinstance(comparison.of, Rate) and "score" not in comparison.needs


@cache
def _kind(given: type) -> type:
    for kind in (*get_args(Result), NotAssessed, Failure):
        if issubclass(given, kind):
            return kind
    raise TypeError(f"measure() returned {given.__name__}, not a Measurement, Chart, Table, Waterfall or Caution")


def _with_versions(names: set[str], adjustment: Adjustment) -> set[str]:
    metrics = map(adjustment.catalog.metrics.get, names)
    versions = [adjustment.version(metric) for metric in metrics if isinstance(metric, Comparison)]
    return names | {version.name for version in versions if version}


def _is_wanted(metric: Metric, evidence: Evidence, requested: Collection[str]) -> bool:
    if metric.name in requested or metric.on_request:
        return metric.name in requested
    is_idle = isinstance(metric, Stratified) and not evidence.roles.strata
    return not is_idle and (metric.on_alternatives or evidence.scope.model == "audited")


def _measure(
    metric: Metric, evidence: Evidence, checked: Collection[str], needed: Collection[str], named: Collection[str]
) -> Outcome:
    """Nothing is kept of a metric that fails halfway."""
    attributes = [one for one in evidence.attributes if metric.on_estimated_groups or not one.is_estimated]
    attributes = [one for one in attributes if metric.name in needed or not one.is_crowded]
    attributes = [one for one in attributes if metric.name in named or not one.is_further_cut]
    try:
        if reason := evidence.unmet(metric.needs):
            raise NotApplicable(reason)
        if not attributes:
            raise NotApplicable("It needs each person's group, and there are only probabilities.")
        results = list(metric.measure(evidence.only(attributes)))
        for kind in set(map(type, results)):
            _kind(kind)
        return [one if one.metric == metric.name else one.model_copy(update={"metric": metric.name}) for one in results]
    except NotApplicable as reason:
        return NotAssessed(name=metric.name, title=metric.title, reason=str(reason), checked=metric.name in checked)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        return Failure(name=metric.name, error=f"raised {one_line(error)}")


def _limits(
    checks: Sequence[Check], measure: Callable[[Metric], Outcome], adjustment: Adjustment, evidence: Evidence
) -> tuple[list[Limit], list[NotAssessed], bool]:
    """The checks that can be made, those that cannot be adjusted, and whether any that applies could not be made."""
    limits: dict[str, Limit] = {}
    unadjusted, unmade = [], False
    for check in checks:
        if not isinstance(metric := adjustment.catalog.metrics.get(check.metric), Comparison):
            unmade = True
            continue
        # The figure that ignores the adjustment never stands in for one that could not be had.
        version = adjustment.version(metric)
        if isinstance(measure(metric), NotAssessed):
            continue
        if version is None or not isinstance(outcome := measure(version), list):
            unmade = True
            if reason := getattr(outcome, "reason", None) if version else NO_VERSION:
                unadjusted.append(NotAssessed(name=metric.name, title=metric.title, reason=reason, checked=True))
        elif version.name in limits:
            raise InputError(f"the profile has two checks on '{check.metric}' that both apply. Keep one.")
        else:
            limits[version.name] = Limit.of(check, version, evidence)
    return list(limits.values()), unadjusted, unmade


def _labelled(measurements: list[Measurement], verdicts: Sequence[GroupVerdict], scope: Scope) -> list[Measurement]:
    """Each with its scope, and with its verdict if it has one."""
    by_subject = {(found.test.limit.metric.name, found.group.attribute, found.group.name): found for found in verdicts}
    labelled = []
    for measurement in measurements:
        found = by_subject.get((measurement.metric, measurement.attribute, measurement.group))
        labelled.append(found.written_on(measurement) if found and not measurement.scope else measurement)
    return labelled if scope.is_whole else list(map(scope.stamp, labelled))
