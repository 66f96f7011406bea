"""Reading or asking each --candidate, by the steps that the audited system goes through."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fairaudit import spelling
from fairaudit.config import Config, split_direction
from fairaudit.errors import InputError, did_you_mean
from fairaudit.evidence.evidence import Evidence
from fairaudit.evidence.split import MAX_PEOPLE
from fairaudit.mitigation.candidates import Output
from fairaudit.models.loading import load
from fairaudit.models.model import Model
from fairaudit.models.reference import REFERENCE_MODELS
from fairaudit.models.scoring import score, with_classes
from fairaudit.readers import choose
from fairaudit.records.records import make_records
from fairaudit.runner.inputs import choose_inputs
from fairaudit.runner.plan import Plan
from fairaudit.tables.batch import Batch


def ask_candidates(plan: Plan, evidence: Evidence, progress: Callable[..., None]) -> dict[str, Output]:
    table, outputs = evidence.records.prepared.table, dict[str, Output]()
    if table.is_distributed or evidence.all_read.people.sum() > MAX_PEOPLE:
        raise InputError(f"--candidate holds up to {MAX_PEOPLE:,} people in memory, outside Spark. Give a sample.")
    taken = {"audited", "unmitigated", *(mitigator.name for mitigator in plan.mitigators)}
    for given in plan.config.candidate:
        spec, direction = split_direction(given)
        column = spelling.find(spec, table.columns) if isinstance(spec, str) else None
        if column and column == evidence.roles.label:
            raise InputError(f"--candidate '{column}' is the label, which no system knows in advance. Leave it out.")
        model = None if column else _load(spec, plan, table.columns, progress)
        name = base = model.name if model else str(column)
        while name in taken or name in outputs:
            name = f"{base} ({int(name.removeprefix(base).strip(' ()') or 1) + 1})"
        progress(f"Scoring the candidate {name}")
        output = _of_model(model, plan, evidence) if model else _of_column(str(column), plan.config, evidence)
        if direction == "low" and "decision" in output.columns:
            output = output._replace(columns={**output.columns, "decision": 1 - output.columns["decision"]})
        outputs[name] = output._replace(is_low=direction == "low", is_stated=True) if direction else output
    return outputs


def _load(spec: object, plan: Plan, columns: list[str], progress: Callable[..., None]) -> Model:
    loaders = plan.registry.model_loaders.values()
    if isinstance(spec, str) and not choose(loaders, spec):
        hint = did_you_mean(spec, columns)
        hint = "To train a reference model, give it as --model." if spec in REFERENCE_MODELS else hint
        raise InputError(f"--candidate '{spec}' is neither a column nor a model's file. {hint}")
    return load(spec, loaders, plan.config, plan.folder, plan.registry.saved_types, progress)


def _of_column(column: str, config: Config, evidence: Evidence) -> Output:
    table = evidence.records.prepared.table
    scores = Batch(table.collect(table.frame.select(score=table.number(column)))).numbers("score")
    if np.isinf(scores).any():
        raise InputError(f"--candidate '{column}' has infinite scores. Correct them, or empty those cells.")
    return Output({"score": scores}, config.score_direction == "low", None)


def _of_model(model: Model, plan: Plan, evidence: Evidence) -> Output:
    """--features and --score-direction are the audited system's, so they apply only where the model says nothing."""
    config, prepared = plan.config, evidence.records.prepared
    unset = {"model": model.estimator, "decision": None, "score": None, "threshold": None, "budget": None}
    unset |= {"features": []} if model.own_names else {}
    unset |= {"score_direction": None} if model.task == "classification" else {}
    config, roles = config.model_copy(update=unset), replace(evidence.roles, decision=None, score=None)
    inputs = choose_inputs(prepared, roles, replace(plan, config=config, mitigators=[]), model, trains=False)
    records = make_records(prepared, roles, inputs, config)
    model = with_classes(replace(model, features=list(inputs.features)), records)
    table = score(records, model).table
    names = [name for name in ("decision", "score") if name in table.columns]
    names = ["score"] if "score" in names and config.volume != "free" else names
    batch = Batch(table.collect(table.frame.select(names)))
    return Output({name: batch.numbers(name) for name in names}, records.rule.low_is_positive, model.sha256)
