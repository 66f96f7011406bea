"""Choosing the columns that models, mitigators and plugins are given."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fairaudit.config import Options, named_columns
from fairaudit.errors import InputError
from fairaudit.models.inputs import typed_features
from fairaudit.records.personal import identifying
from fairaudit.records.prepared import Prepared
from fairaudit.records.records import Inputs
from fairaudit.records.roles import Roles
from fairaudit.runner.plan import Plan
from fairaudit.tables.table import DataTable

if TYPE_CHECKING:
    from fairaudit.models.model import Model


def choose_inputs(prepared: Prepared, roles: Roles, plan: Plan, model: Model | None, *, trains: bool) -> Inputs:
    table, mitigators = prepared.table, plan.mitigators
    features = list(dict.fromkeys(table.column(name, "--features") for name in plan.config.features))
    offered = plan.dataset.defaults.get("features") if plan.dataset else None
    are_default = not features and not offered and not (model and model.own_names)
    if model:
        unlabeled = [name for name in table.columns if name != roles.label]
        features = model.choose_features(table.columns, features, unlabeled)
    elif not features and (trains or (offered and mitigators)):
        taken = (*roles.columns, *prepared.combined, roles.id)
        features = [name for name in offered or table.named_columns if name not in taken]
    if roles.label in features:
        raise InputError(f"'{roles.label}' is both the label and a feature, so the model would be shown the answer.")
    if (nested := table.nested(features)) and not model:
        raise InputError(f"column '{nested[0]}' holds lists or records. Name the other features with --features.")

    identity = []
    if any(mitigator.whole_rows for mitigator in mitigators):
        # A person who is decided on later has no label or recorded decision yet.
        later = (roles.label, roles.decision, roles.count, roles.weight)
        identity = [roles.id] if roles.id else [name for name in table.named_columns if name not in later]
        identity = [name for name in identity if not table.nested([name])]
    carried = [*identity, *(sensitive.column for sensitive in roles.sensitive), *filter(None, [roles.score])]
    groups = [sensitive.column for sensitive in roles.sensitive if not sensitive.cuts]
    typed, stripped = typed_features(prepared.as_read(table), features, groups, model)
    identifiers = []
    if are_default and features and (trains or mitigators) and not nested:
        ordinary = {name: values for name, values in typed.items() if name not in roles.columns}
        identifiers = identifying(prepared.as_read(table), ordinary, groups)
        identifiers += [roles.id] if roles.id in ordinary and roles.id not in identifiers else []
    if not model:
        features = [name for name in features if name not in identifiers]
    return Inputs(
        features=features,
        typed={name: typed[name] for name in features},
        identifiers=identifiers,
        identity=identity,
        carried=carried if mitigators else [],
        for_plugins=_plugin_columns(table, plan.options),
        nested=nested,
        stripped=stripped,
    )


def _plugin_columns(table: DataTable, sections: Mapping[str, Options]) -> dict[str, bool]:
    columns: dict[str, bool] = {}
    for section, options in sections.items():
        for name, is_number in named_columns(options):
            if columns.setdefault(table.column(name, f"[options.{section}]"), is_number) != is_number:
                raise InputError(f"options name '{name}' both as text and as numbers. Copy the column for one of them.")
    return columns
