"""The comparison of mitigators. Each one's held-out people are a scope, which the ordinary metrics measure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from fairaudit.checks.assessment import Assessment
from fairaudit.errors import NotApplicable, one_line
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.scopes import Scope
from fairaudit.mitigation import record, tradeoffs
from fairaudit.mitigation.aim import choose_aim, uneven_labels
from fairaudit.mitigation.audited import AuditedSystem
from fairaudit.mitigation.base import Mitigator
from fairaudit.mitigation.outcomes import changes, narrowing
from fairaudit.mitigation.recommendation import Tried, recommend
from fairaudit.mitigation.saved import SavedModel
from fairaudit.mitigation.saving import File, Saver
from fairaudit.mitigation.search import Search
from fairaudit.mitigation.threads import side_by_side
from fairaudit.mitigation.trainer import Trainer
from fairaudit.mitigation.trials import Fitted, fit_best
from fairaudit.models.model import Model
from fairaudit.profiles import Profile
from fairaudit.records.classes import Classes
from fairaudit.schema import Failure, Mitigation, NotAssessed

Assess = Callable[[Evidence], Assessment]


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """`scopes` has the assessment of each model by its name, and `files` each chosen model as it is saved."""

    mitigation: Mitigation
    scopes: Mapping[str, Assessment] = field(default_factory=dict)
    failures: Sequence[Failure] = ()
    models: dict[str, SavedModel] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


def compare(
    mitigators: Sequence[Mitigator],
    evidence: Evidence,
    found: Assessment,
    profile: Profile,
    *,
    assess: Assess,
    progress: Callable[..., None],
) -> Study:
    config, aim = evidence.config, choose_aim(evidence, found, profile)

    def give_up(reason: str) -> Study:
        skipped = [_skipped(mitigator, reason) for mitigator in mitigators]
        conclusion = f"No alternative could be tried. {reason}"
        return Study(mitigation=Mitigation(**record.aimed(aim, config), not_applicable=skipped, conclusion=conclusion))

    if reason := _obstacle(evidence):
        return give_up(reason)
    if (partly := _partly_known(evidence)) and not any(mitigator.partial_data for mitigator in mitigators):
        return give_up(f"{partly} Some methods work even so: give --mitigate all.")
    progress("Preparing the comparison")
    system = AuditedSystem.of(evidence, with_unlabeled=bool(uneven_labels(evidence)))
    search = Search(Trainer(system=system, aim=aim, partly_known=partly), config.max_loss)
    if system.assumed_threshold is not None and search.validated.is_nearly_constant:
        return give_up(
            "The scores have no threshold, and the most accurate one treats nearly everyone alike. "
            "Give the one in use with --threshold or --budget."
        )
    before = assess(_unmitigated(system))
    results = side_by_side(mitigators, lambda mitigator: _try(mitigator, search, before, assess), evidence, progress)
    tried = [result for result in results if isinstance(result, Tried)]
    skipped = [result for result in results if isinstance(result, NotAssessed)]
    advice = recommend(tried, [one.reason for one in skipped], search, profile.bars_group_at_decision)
    saver = Saver(system)
    saved = {one: saver.save(one.fitted.model, one.fitted.mitigator.ordinary) for one in tried}
    mitigation = Mitigation(
        **record.aimed(search.aim, config),
        **record.people(search),
        unmitigated=record.unmitigated(search, before),
        alternatives=[record.alternative(one, search, advice, saved[one]) for one in tried],
        not_applicable=skipped,
        recommended=advice.name,
        conclusion=advice.conclusion,
    )
    return Study(
        mitigation=mitigation,
        scopes={"unmitigated": before} | {one.name: one.assessment for one in tried},
        failures=[result for result in results if isinstance(result, Failure)],
        models={one.name: one.fitted.model for one in tried},
        files={record.path_of(one, file): file.content for one, file in saved.items() if isinstance(file, File)},
    )


def _obstacle(evidence: Evidence) -> str | None:
    if evidence.audits_label:
        return "Only the recorded outcomes were audited, so there is no system to improve on. Add --model boosting."
    if evidence.roles.weight:
        return "--mitigate cannot be used with --weight."
    if not evidence.everyone.counts.favorable or not evidence.everyone.counts.unfavorable:
        return "Everyone got the same decision. Check --threshold."
    if not any(labeled for _, labeled in evidence.tally.labeled_by_decision().values()):
        return evidence.unmet({"label"})
    if uneven_labels(evidence) and evidence.config.constraint not in (None, "demographic-parity"):
        return f"{uneven_labels(evidence)} Error rates cannot then be made equal, so leave out --constraint."
    if uneven_labels(evidence) and not evidence.everyone.counts.scored:
        return f"{uneven_labels(evidence)} Only scores can then be compared, so give them with --score."
    return None


def _partly_known(evidence: Evidence) -> str | None:
    """Why most mitigators cannot be tried."""
    if evidence.roles.probabilities:
        return "Most methods of --mitigate cannot be used with --group-probability."
    return uneven_labels(evidence)


def _skipped(mitigator: Mitigator, reason: str) -> NotAssessed:
    return NotAssessed(name=mitigator.name, title=mitigator.title, reason=reason)


def _try(mitigator: Mitigator, search: Search, before: Assessment, assess: Assess) -> Tried | NotAssessed | Failure:
    system = search.trainer.system
    try:
        fitted = fit_best(search, mitigator)
        assessment = assess(_mitigated(system, fitted))
    except NotApplicable as why:
        return _skipped(mitigator, str(why))
    except (Exception, SystemExit) as error:
        return Failure(name=mitigator.name, error=f"raised {one_line(error)}")
    narrowed, p_value = narrowing(search.before, fitted.held_out, system.seed)
    return Tried(
        fitted=fitted,
        uses_group=search.trainer.uses_group(mitigator),
        narrowing=narrowed,
        p_value=p_value,
        changes=changes(search.before, fitted.held_out, system.evidence.adverse),
        assessment=assessment,
        new_failures=tradeoffs.new_failures(before, assessment),
    )


def _unmitigated(system: AuditedSystem) -> Evidence:
    records = replace(system.split.held_out.as_records(system.held_out_outputs), rule=system.rule)
    return system.evidence.of_scope(Scope(model="unmitigated"), records, system.evidence.model)


def _mitigated(system: AuditedSystem, fitted: Fitted) -> Evidence:
    """The held-out people as a mitigated model decides on them."""
    evidence, saved, outcomes = system.evidence, fitted.model, fitted.held_out
    classes = Classes.negative_then_positive(saved.classes) if saved.classes else None
    features = list(saved.feature_names_in_)
    model = Model(estimator=saved, name="the mitigated model", kind=saved.kind, features=features, classes=classes)
    outputs = {"decision": outcomes.decision.astype(float)} if classes else {}
    outputs |= {} if outcomes.scores is None else {"score": outcomes.scores}
    records = replace(
        system.split.held_out.as_records(outputs),
        roles=replace(evidence.roles, decision=None, score=None),
        rule=replace(system.rule, low_is_positive=evidence.low_is_positive and not classes),
    )
    return evidence.of_scope(Scope(model=fitted.mitigator.name), records, model)
