"""The comparison of mitigators on the held-out people."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from fairaudit import spelling, stats
from fairaudit.checks.assessment import Assessment, assess
from fairaudit.config import Constraint
from fairaudit.errors import InputError, NotApplicable, did_you_mean, one_line
from fairaudit.evidence.gathering import Evidence, gather
from fairaudit.mitigation.base import Mitigator
from fairaudit.mitigation.bench import Bench
from fairaudit.mitigation.held_out import held_out_system
from fairaudit.mitigation.outcomes import Outcomes, changes, levels_down, narrowing
from fairaudit.mitigation.recommendation import recommend
from fairaudit.mitigation.saved import SavedModel
from fairaudit.mitigation.search import Fitted, Search, refuse_unsuited, serialise
from fairaudit.profiles import Profile
from fairaudit.records.split import split
from fairaudit.records.system import System
from fairaudit.registry import Registry
from fairaudit.results.result import AuditResult
from fairaudit.schema import (
    Alternative,
    Chart,
    Failure,
    Interval,
    Measurement,
    MetricInfo,
    Mitigation,
    NotAssessed,
    Setting,
    Table,
)

#: The comparison uses labelled people alone, so one decision may not have many fewer labels than the other.
EVEN_LABELS = 0.8
_CONSTRAINTS: dict[str, Constraint] = {
    "true_positive_rate": "equal-opportunity",
    "false_positive_rate": "equalized-odds",
}


@dataclass
class Study:
    """`files` holds each chosen model as it is saved."""

    mitigation: Mitigation
    metrics: list[MetricInfo] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    models: dict[str, SavedModel] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    def add_to(self, result: AuditResult) -> None:
        """The audit's verdict stays that of the audited system."""
        report = result.report
        report.mitigation = self.mitigation
        report.measurements += self.measurements
        report.metrics = list({each.name: each for each in report.metrics + self.metrics}.values())
        # A metric that is broken for every model is named once.
        report.failures = list({each.name: each for each in reversed(report.failures + self.failures)}.values())[::-1]
        report.complete = not report.failures
        result.models, result.files = dict(self.models), self.files


def compare(
    mitigators: list[Mitigator],
    system: System,
    evidence: Evidence,
    found: Assessment,
    registry: Registry,
    progress: Callable[[str], None],
) -> Study:
    config = system.config
    targets, constraint = _targets(system), _constraint(system, found)
    study = Study(
        Mitigation(
            attribute=" & ".join(targets) or evidence.attributes[0].name,
            constraint=constraint,
            tolerance=config.tolerance,
            max_loss=config.max_loss,
            quality="accuracy" if system.roles.task == "classification" else "rmse",
        )
    )
    mitigation, profile = study.mitigation, system.profile

    def skip(mitigator: Mitigator, reason: str) -> None:
        mitigation.not_applicable.append(NotAssessed(name=mitigator.name, title=mitigator.title, reason=reason))

    def give_up(reason: str) -> Study:
        for mitigator in mitigators:
            skip(mitigator, reason)
        mitigation.conclusion = f"No alternative could be tried. {reason}"
        return study

    if reason := _obstacle(evidence):
        return give_up(reason)
    progress("Preparing the comparison")
    tally = evidence.tally
    bench = Bench(system, evidence, system.split or split(system, tally, tally.audited), targets, constraint)
    search = Search(bench)
    if bench.cutoff is not evidence.cutoff and search.validation.is_nearly_constant:
        return give_up(
            "The scores have no threshold, and the most accurate one treats nearly everyone alike. "
            "Give the one in use with --threshold or --budget."
        )
    mitigation.training, mitigation.held_out = len(bench.split.training), len(bench.split.held_out)
    mitigation.validation = len(search.validation.y)
    mitigation.too_small = bench.too_small
    if bench.cutoff and bench.cutoff is not evidence.cutoff:
        mitigation.assumed_threshold = bench.cutoff.value
    mitigation.maybe_seen = system.model is not None and not system.model.trained_on
    verdict = _measure("unmitigated", bench, None, profile, registry, study)
    mitigation.unmitigated = Alternative(
        name="unmitigated",
        title="Unmitigated",
        meaning="The audited system, on the same people.",
        settings=[_setting(None, search.validation, search.held_out, chosen=True)],
        **verdict,
    )
    fitted: list[Fitted] = []
    for mitigator in mitigators:
        progress(f"Trying {mitigator.name}")
        try:
            refuse_unsuited(bench, mitigator)
            result = search.run(mitigator)
            alternative = _alternative(result, search, profile, registry, study)
        except NotApplicable as why:
            skip(mitigator, str(why))
        except Exception as error:
            study.failures.append(Failure(name=mitigator.name, error=f"raised {one_line(error)}"))
        else:
            fitted.append(result)
            mitigation.alternatives.append(alternative)
    corrected = stats.holm([each.p_value or 1.0 for each in mitigation.alternatives])
    for alternative, p_holm in zip(mitigation.alternatives, corrected, strict=True):
        alternative.p_holm, alternative.confirmed = p_holm, (alternative.p_value or 1.0) < stats.ALPHA
    recommend(mitigation, search.rank(fitted, lambda each: each.chosen.validation), search, profile)
    return study


def _obstacle(evidence: Evidence) -> str | None:
    if evidence.audits_label:
        return "Only the recorded outcomes were audited, so there is no system to improve on. Add --model boosting."
    if evidence.roles.weight or evidence.roles.chances:
        return "The comparison does not take survey weights, or groups that are known only as probabilities."
    if reason := evidence.unmet({"label"}):
        return reason
    tally = evidence.tally
    decided = [tally.people * (tally.audited & (tally.decision == decision)) for decision in (0, 1)]
    labeled = [each @ (tally.label >= 0) / each.sum() for each in decided if each.sum()]
    if min(labeled) < EVEN_LABELS * max(labeled):
        return (
            f"True outcomes are known for {max(labeled):.0%} of those with one decision and {min(labeled):.0%} of "
            "those with the other, so the people who have one do not stand for everyone."
        )
    return None


def _targets(system: System) -> list[str]:
    columns = [each.column for each in system.roles.sensitive]
    named = []
    for name in system.config.mitigate_for:
        if (found := spelling.find(name, columns) or spelling.find(name.rpartition(":")[0], columns)) is None:
            raise InputError(f"--mitigate-for '{name}' is not a sensitive column. {did_you_mean(name, columns)}")
        named.append(found)
    return [column for column in columns if column in named] or columns[:1]


def _constraint(system: System, found: Assessment) -> Constraint:
    first = found.limits[0].metric.hypothesis if found.limits else ""
    constraint = system.config.constraint or _CONSTRAINTS.get(first, "demographic-parity")
    if system.roles.task == "regression" and constraint != "demographic-parity":
        raise InputError(f"{constraint} needs labels that are classes. For a regression, leave out --constraint.")
    return constraint


def _alternative(result: Fitted, search: Search, profile: Profile, registry: Registry, study: Study) -> Alternative:
    bench, mitigator, after = search.bench, result.mitigator, result.chosen.held_out
    narrowed, p_value = narrowing(search.held_out, after, bench.system.config.seed)
    moves = changes(search.held_out, after, bench.evidence.adverse)
    alternative = Alternative(
        name=mitigator.name,
        title=mitigator.title,
        meaning=mitigator.meaning,
        uses_group=bench.uses_group(mitigator),
        retrained=bench.estimator_name if mitigator.retrains else None,
        strength_name=mitigator.strength_name,
        settings=[
            _setting(
                each.strength if len(result.attempts) > 1 else None,
                each.validation,
                each.held_out,
                each is result.chosen,
            )
            for each in result.attempts
        ],
        narrowing=_interval(narrowed),
        p_value=p_value,
        changes=moves,
        levels_down=levels_down(moves) and narrowed.value > 0,
        charts=[each for each in result.exhibits if isinstance(each, Chart)],
        tables=[each for each in result.exhibits if isinstance(each, Table)],
        **_measure(mitigator.name, bench, result.model, profile, registry, study),
    )
    study.models[mitigator.name] = result.model
    try:
        study.files[f"models/{mitigator.name}.skops"] = serialise(result.model)
        alternative.file = f"models/{mitigator.name}.skops"
    except Exception as error:
        alternative.not_saved = f"skops cannot save the audited model inside it ({one_line(error)})."
    return alternative


def _setting(strength: float | None, validation: Outcomes, held_out: Outcomes, chosen: bool) -> Setting:
    return Setting(
        strength=strength,
        chosen=chosen,
        validation_quality=validation.quality.value,
        validation_gap=validation.gap.value,
        quality=_interval(held_out.quality),
        gap=_interval(held_out.gap),
    )


def _interval(estimate: stats.Estimate) -> Interval:
    return Interval(value=estimate.value, low=estimate.low, high=estimate.high)


def _measure(
    name: str, bench: Bench, saved: SavedModel | None, profile: Profile, registry: Registry, study: Study
) -> dict[str, Any]:
    """Apply the ordinary metrics and checks. Returns an alternative's verdict, and the groups that fail."""
    evidence = replace(gather(held_out_system(bench, saved)), original=bench.evidence)
    found = assess(evidence, profile, registry, alternative=True)
    for each in found.measurements:
        each.model = name
    study.measurements += found.measurements
    study.metrics += found.metrics
    study.failures += [Failure(name=each.name, error=f"{each.error} on {name}") for each in found.failures]
    failing = [each.group for each in found.rulings if each.verdict == "fail"]
    singles = [group for group in failing if len(group.parts) == 1]
    return {"verdict": found.verdict, "failing": list(dict.fromkeys(str(group.name) for group in singles or failing))}
