"""Applying every metric to the evidence, and the profile's checks to the measurements."""

from dataclasses import dataclass, field

from fairaudit.checks.limits import Limit, applicable, limits_for
from fairaudit.checks.trials import run_trials
from fairaudit.checks.verdicts import Ruling, annotate, combine, rule
from fairaudit.errors import InputError, NotApplicable, one_line
from fairaudit.evidence.gathering import Evidence
from fairaudit.metrics.base import Metric, Result
from fairaudit.metrics.stratified import Stratified
from fairaudit.profiles import Profile
from fairaudit.registry import Registry
from fairaudit.schema import AuditVerdict, Caution, Chart, Failure, Measurement, MetricInfo, NotAssessed, Table


@dataclass
class Assessment:
    metrics: list[MetricInfo] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    cautions: list[Caution] = field(default_factory=list)
    not_assessed: list[NotAssessed] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)
    verdict: AuditVerdict = "not-assessed"


def assess(evidence: Evidence, profile: Profile, registry: Registry, *, alternative: bool = False) -> Assessment:
    found = Assessment()
    checks = applicable(profile.checks, evidence)
    checked = {check.metric for check in checks}
    shown = {name for section in applicable(profile.sections, evidence) for name in section.metrics}
    requested = checked if alternative else checked | shown | set(registry.required)
    for metric in registry.metrics.values():
        named = {metric.name, metric.pooled.name} if isinstance(metric, Stratified) else {metric.name}
        if (alternative and not metric.on_alternatives) or (metric.on_request and not named & requested):
            continue
        try:
            _measure(metric, evidence, found)
        except NotApplicable as reason:
            found.not_assessed.append(
                NotAssessed(name=metric.name, title=metric.title, reason=str(reason), checked=metric.name in checked)
            )
        except InputError:
            raise
        except Exception as error:
            found.failures.append(Failure(name=metric.name, error=f"raised {one_line(error)}"))
    measured = [metric.name for metric in found.metrics]
    for skipped in found.not_assessed if not alternative else ():
        if skipped.name in registry.required:
            found.failures.append(
                Failure(name=skipped.name, error=f"is required, but was not assessed. {skipped.reason}")
            )
    found.limits = limits_for(checks, evidence, registry, measured)
    found.rulings = rule(run_trials(found.limits, evidence.attributes), evidence)
    annotate(found.measurements, found.rulings)
    found.verdict = combine(found.rulings, evidence.singles, evidence)
    unmade = len(checks) - len(found.limits) - sum(each.checked for each in found.not_assessed)
    if unmade > 0 and found.verdict == "pass":
        found.verdict = "inconclusive"
    return found


def _measure(metric: Metric, evidence: Evidence, found: Assessment) -> None:
    """Nothing is kept of a metric that fails halfway."""
    if reason := evidence.unmet(metric.needs):
        raise NotApplicable(reason)
    if not metric.on_estimated_groups and evidence.roles.chances:
        evidence = evidence.without_estimated
        if not evidence.attributes:
            raise NotApplicable("It needs each person's group, and there are only probabilities.")
    results = list(metric.measure(evidence))
    for result in results:
        if not isinstance(result, Result):
            raise TypeError(f"measure() returned {type(result).__name__}, not a Measurement, Chart, Table or Caution")
        result.metric = metric.name
    found.metrics.append(metric.describe())
    found.measurements += [result for result in results if isinstance(result, Measurement)]
    found.charts += [result for result in results if isinstance(result, Chart)]
    found.tables += [result for result in results if isinstance(result, Table)]
    found.cautions += [result for result in results if isinstance(result, Caution)]
