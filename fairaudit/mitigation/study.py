"""The comparison of mitigators. Each one's held-out people are a scope, which the ordinary metrics measure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from fairaudit.checks.assessment import Assessment
from fairaudit.config import Constraint
from fairaudit.errors import InputError, NotApplicable, one_line
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.scopes import Scope
from fairaudit.mitigation.audited import AuditedSystem
from fairaudit.mitigation.base import Mitigator
from fairaudit.mitigation.outcomes import changes, narrowing
from fairaudit.mitigation.recommendation import Recommendation, Tried, failing_groups, recommend
from fairaudit.mitigation.saved import SavedModel
from fairaudit.mitigation.saving import Saver
from fairaudit.mitigation.search import Attempt, Search
from fairaudit.mitigation.trainer import Trainer
from fairaudit.models.model import Model
from fairaudit.profiles import Profile
from fairaudit.records.classes import Classes
from fairaudit.schema import Alternative, Chart, Failure, Interval, Mitigation, NotAssessed, Setting, Table
from fairaudit.stats import ALPHA, Estimate

#: The comparison uses labelled people alone, so one decision may not have many fewer labels than the other.
EVEN_LABELS = 0.8
_FOR_RATE: dict[str, Constraint] = {"true_positive_rate": "equal-opportunity", "false_positive_rate": "equalized-odds"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """`scopes` has the assessment of each model by its name, and `files` each chosen model as it is saved."""

    mitigation: Mitigation
    scopes: Mapping[str, Assessment] = field(default_factory=dict)
    failures: Sequence[Failure] = ()
    models: dict[str, SavedModel] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


def _constraint(evidence: Evidence, found: Assessment) -> Constraint:
    first = found.limits[0].metric.hypothesis if found.limits else ""
    constraint = evidence.config.constraint or _FOR_RATE.get(first, "demographic-parity")
    if evidence.roles.task == "regression" and constraint != "demographic-parity":
        raise InputError(f"{constraint} needs labels that are classes. For a regression, leave out --constraint.")
    return constraint


def compare(
    mitigators: Sequence[Mitigator],
    evidence: Evidence,
    found: Assessment,
    profile: Profile,
    *,
    assess: Callable[[Evidence], Assessment],
    progress: Callable[[str], None],
) -> Study:
    config, constraint, attribute = evidence.config, _constraint(evidence, found), " & ".join(evidence.roles.targets)
    aim: dict[str, Any] = {"attribute": attribute, "constraint": constraint, "tolerance": config.tolerance}
    aim |= {"max_loss": config.max_loss, "quality": "accuracy" if evidence.roles.task == "classification" else "rmse"}

    def give_up(reason: str) -> Study:
        skipped = [NotAssessed(name=mitigator.name, title=mitigator.title, reason=reason) for mitigator in mitigators]
        conclusion = f"No alternative could be tried. {reason}"
        return Study(mitigation=Mitigation(**aim, not_applicable=skipped, conclusion=conclusion))

    if reason := _obstacle(evidence):
        return give_up(reason)
    progress("Preparing the comparison")
    system = AuditedSystem.of(evidence)
    search = Search(Trainer(system=system, constraint=constraint), config.tolerance, config.max_loss)
    if system.assumed_threshold is not None and search.unmitigated.validation.is_nearly_constant:
        return give_up(
            "The scores have no threshold, and the most accurate one treats nearly everyone alike. "
            "Give the one in use with --threshold or --budget."
        )
    before, tried, skipped, failures = assess(_held_out(system, "unmitigated", None)), [], [], []
    for mitigator in mitigators:
        progress(f"Trying {mitigator.name}")
        try:
            tried.append(_try(mitigator, search, assess))
        except NotApplicable as why:
            skipped.append(NotAssessed(name=mitigator.name, title=mitigator.title, reason=str(why)))
        except (Exception, SystemExit) as error:
            failures.append(Failure(name=mitigator.name, error=f"raised {one_line(error)}"))
    recommendation = recommend(tried, search, attribute, profile.bars_group_at_decision)
    saver = Saver(system)
    saved = {candidate: saver.save(candidate.fitted.model) for candidate in tried}
    mitigation = Mitigation(
        **aim,
        training=len(system.split.training),
        validation=len(search.unmitigated.validation.y),
        held_out=len(system.split.held_out),
        too_small=search.too_small,
        assumed_threshold=system.assumed_threshold,
        maybe_seen=evidence.model is not None and not evidence.model.trained_on,
        unmitigated=Alternative(
            name="unmitigated",
            title="Unmitigated",
            meaning="The audited system, on the same people.",
            settings=_settings([search.unmitigated], search.unmitigated),
            verdict=before.verdict,
            failing=failing_groups(before),
        ),
        alternatives=[_alternative(candidate, system, recommendation, saved[candidate]) for candidate in tried],
        not_applicable=skipped,
        recommended=recommendation.name,
        conclusion=recommendation.conclusion,
    )
    return Study(
        mitigation=mitigation,
        scopes={"unmitigated": before} | {candidate.name: candidate.assessment for candidate in tried},
        failures=failures,
        models={candidate.name: candidate.fitted.model for candidate in tried},
        files={_file(candidate): content for candidate, content in saved.items() if isinstance(content, bytes)},
    )


def _obstacle(evidence: Evidence) -> str | None:
    if evidence.audits_label:
        return "Only the recorded outcomes were audited, so there is no system to improve on. Add --model boosting."
    if evidence.roles.weight or evidence.roles.probabilities:
        return f"--mitigate cannot be used with {'--weight' if evidence.roles.weight else '--group-probability'}."
    if reason := evidence.unmet({"label"}):
        return reason
    shares = [labeled / people for people, labeled in evidence.tally.labeled_by_decision().values()]
    if min(shares) < EVEN_LABELS * max(shares):
        return (
            f"True outcomes are known for {max(shares):.0%} of those with one decision and {min(shares):.0%} of "
            "those with the other, so the people who have one do not stand for everyone."
        )
    return None


def _try(mitigator: Mitigator, search: Search, assess: Callable[[Evidence], Assessment]) -> Tried:
    fitted, system = search.run(mitigator), search.trainer.system
    before, after = search.unmitigated.held_out, fitted.chosen.held_out
    narrowed, p_value = narrowing(before, after, system.seed)
    return Tried(
        fitted=fitted,
        uses_group=search.trainer.uses_group(mitigator),
        narrowing=narrowed,
        p_value=p_value,
        changes=changes(before, after, system.evidence.adverse),
        assessment=assess(_held_out(system, mitigator.name, fitted.model)),
    )


def _held_out(system: AuditedSystem, name: str, saved: SavedModel | None) -> Evidence:
    """The held-out people as the audited system decided on them, or as a mitigated model does."""
    evidence, people, scope = system.evidence, system.split.held_out, Scope(model=name)
    if saved is None:
        records = replace(people.as_records(system.held_out_outputs), rule=system.rule)
        return evidence.of_scope(scope, records, evidence.model)
    classes = Classes.negative_then_positive(saved.classes) if saved.classes else None
    features = list(saved.feature_names_in_)
    model = Model(estimator=saved, name="the mitigated model", kind=saved.kind, features=features, classes=classes)
    roles = replace(evidence.roles, decision=None, score=None)
    rule = replace(system.rule, low_is_positive=evidence.low_is_positive and not classes)
    records = replace(people.as_records(model.predict(people.inputs)), roles=roles, rule=rule)
    return evidence.of_scope(scope, records, model)


def _file(candidate: Tried) -> str:
    return f"models/{candidate.name}.skops"


def _alternative(candidate: Tried, system: AuditedSystem, advice: Recommendation, saved: bytes | str) -> Alternative:
    fitted, mitigator = candidate.fitted, candidate.fitted.mitigator
    return Alternative(
        name=mitigator.name,
        title=mitigator.title,
        meaning=mitigator.meaning,
        uses_group=candidate.uses_group,
        retrained=system.unfitted_name if mitigator.retrains else None,
        strength_name=mitigator.strength_name,
        settings=_settings(fitted.attempts, fitted.chosen),
        narrowing=_interval(candidate.narrowing),
        p_value=candidate.p_value,
        p_holm=advice.p_holm[candidate],
        confirmed=candidate.p_value < ALPHA,
        changes=candidate.changes,
        levels_down=candidate.levels_down,
        verdict=candidate.assessment.verdict,
        failing=failing_groups(candidate.assessment),
        ruled_out=advice.ruled_out[candidate],
        file=_file(candidate) if isinstance(saved, bytes) else None,
        not_saved=saved if isinstance(saved, str) else None,
        charts=[figure for figure in fitted.figures if isinstance(figure, Chart)],
        tables=[figure for figure in fitted.figures if isinstance(figure, Table)],
    )


def _settings(attempts: Sequence[Attempt], chosen: Attempt) -> list[Setting]:
    return [
        Setting(
            strength=attempt.strength if len(attempts) > 1 else None,
            chosen=attempt is chosen,
            validation_quality=attempt.validation.quality.value,
            validation_gap=attempt.validation.gap.value,
            quality=_interval(attempt.held_out.quality),
            gap=_interval(attempt.held_out.gap),
        )
        for attempt in attempts
    ]


def _interval(estimate: Estimate) -> Interval:
    return Interval(value=estimate.value, low=estimate.low, high=estimate.high)
