"""The steps in order: Table → Records → Evidence → Assessment → Report. Each is built once, from the one before."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from fairaudit import spelling
from fairaudit.checks.assessment import Assessment, assess
from fairaudit.checks.limits import applicable
from fairaudit.config import Config
from fairaudit.errors import InputError
from fairaudit.evidence.evidence import Evidence, gather
from fairaudit.evidence.grouping import Grouping
from fairaudit.evidence.identity import count_people
from fairaudit.evidence.tally import count
from fairaudit.models.loading import load
from fairaudit.models.reference import REFERENCE_MODELS
from fairaudit.records.preparation import prepare
from fairaudit.records.records import Records, make_records
from fairaudit.records.roles import resolve_roles, wanted_columns
from fairaudit.report.building.compose import compose
from fairaudit.result import AuditResult
from fairaudit.runner import guards, option_guards
from fairaudit.runner.inputs import choose_inputs
from fairaudit.runner.plan import Plan, make_plan
from fairaudit.tables.numbers import ReadAgain
from fairaudit.tables.sources import open_table
from fairaudit.tables.table import DataTable

if TYPE_CHECKING:
    from fairaudit.mitigation.candidates import Compared
    from fairaudit.mitigation.study import Study
    from fairaudit.models.model import Model

#: Takes the name of a step and, for a bar, how much of it is done and of what total.
Progress = Callable[..., None]


def run(
    given: Config, plugins: Iterable[object] = (), folder: Path = Path(), progress: Progress = lambda *_: None
) -> AuditResult:
    plan = make_plan(given, plugins, folder)
    config = plan.config
    option_guards.refuse_conflicts(plan)
    evidence = examine(plan, progress)
    guards.refuse_misleading(evidence, config)
    checks, sections = applicable(plan.profile.checks, evidence), applicable(plan.profile.sections, evidence)
    option_guards.refuse_missing_metrics(plan, checks, sections)
    progress("Measuring")
    found = _assessor(plan)(evidence)
    if isinstance(config.data, str) and "://" in config.data:
        # An address may hold a password.
        config = config.model_copy(update={"data": evidence.records.table.name})
    study = _mitigate(plan, evidence, found, progress) if plan.mitigators else None
    compared = _compare_candidates(plan, evidence, found, progress) if config.candidate else None
    report = compose(evidence, found, study, plan, compared)
    if evidence.model:
        evidence.model.calls.close()
    return AuditResult(report, config, study.models, study.files) if study else AuditResult(report, config)


def examine(plan: Plan, progress: Progress = lambda *_: None) -> Evidence:
    """From the data to the evidence, with any model loaded or trained, and asked."""
    config = plan.config
    progress("Reading the data")
    data = plan.dataset.read() if plan.dataset else config.data
    table = open_table(data, plan.registry.sources.values(), config, wanted_columns(config))
    table = table.held_if_wide() if config.model is not None or config.features else table
    loaders, types = plan.registry.model_loaders.values(), plan.registry.saved_types
    # It is loaded once, so that it keeps the answers that it has given.
    model = cache(lambda: load(config.model, loaders, config, plan.folder, types, progress))
    while True:
        # Each time, one more column is surveyed before it is read as numbers.
        with suppress(ReadAgain):
            return _evidence(table, plan, model, progress)


def _evidence(table: DataTable, plan: Plan, own_model: Callable[[], Model], progress: Progress) -> Evidence:
    config = plan.config
    reference = spelling.find(config.model, REFERENCE_MODELS) if isinstance(config.model, str) else None
    records, model = _records(table, plan, reference, own_model)
    adverse, rule, named = config.positive_is == "adverse", plan.profile.reference, records.roles.references
    grouping = Grouping(adverse=adverse, reference=rule, named=named, exclude_below=config.exclude_below)
    if reference:
        progress(f"Training the {reference} model")
        return _of_reference_model(reference, records, grouping, config)
    if model:
        from fairaudit.models.scoring import score, with_classes

        progress("Scoring the rows")
        model.calls.limit(None)
        model = with_classes(model, records)
        records = score(records, model)
        model.calls.limit(0 if model.is_served and config.call_budget is None else config.call_budget)
    progress("Counting")
    return gather(count_people(records), grouping, config, model=model)


def _records(
    table: DataTable, plan: Plan, reference: str | None, own_model: Callable[[], Model]
) -> tuple[Records, Model | None]:
    config, model = plan.config, None
    if table.is_distributed and (config.model is not None or plan.mitigators):
        raise InputError(
            "a model or a mitigator would need every row to leave the cluster. Score the rows in Spark and give that "
            "column with score= or decision=, or audit a sample: frame.sample(0.01).toPandas()"
        )
    prepared = prepare(table, config, plan.profile)
    if config.model is not None and not reference:
        model = own_model()
    task = model.task if model else REFERENCE_MODELS.get(reference or "")
    roles = resolve_roles(prepared.table, config, prepared.sensitive, task)
    inputs = choose_inputs(prepared, roles, plan, model, trains=reference is not None)
    return make_records(prepared, roles, inputs, config), model and replace(model, features=list(inputs.features))


def _of_reference_model(name: str, records: Records, grouping: Grouping, config: Config) -> Evidence:
    """It is fitted on the training people, and audited on the held-out ones."""
    from fairaudit.evidence.split import split
    from fairaudit.models.scoring import outputs
    from fairaudit.models.training import refuse_untrainable, train_reference

    refuse_untrainable(name, records)
    whole = count_people(records)
    parts = split(whole, config.seed)
    model = train_reference(name, parts.training_features, parts.training.y, records.roles, config.seed)
    held_out = parts.held_out.as_records(outputs(model, parts.held_out.inputs, records.rule))
    return gather(count(held_out, whole.coding), grouping, config, model=model, training_split=parts)


def _assessor(plan: Plan) -> Callable[[Evidence], Assessment]:
    return partial(assess, profile=plan.profile, catalog=plan.registry.catalog)


def _mitigate(plan: Plan, evidence: Evidence, found: Assessment, progress: Progress) -> Study:
    from fairaudit.mitigation.study import compare
    from fairaudit.models.training import threads_for

    with threads_for(evidence.all_read.people.sum()):
        return compare(plan.mitigators, evidence, found, plan.profile, assess=_assessor(plan), progress=progress)


def _compare_candidates(plan: Plan, evidence: Evidence, found: Assessment, progress: Progress) -> Compared:
    from fairaudit.mitigation.candidates import compare_candidates
    from fairaudit.runner.candidates import ask_candidates

    return compare_candidates(ask_candidates(plan, evidence, progress), evidence, found, plan.profile, _assessor(plan))
