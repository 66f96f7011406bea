"""From a table and the options to the system under audit, with its model loaded or trained and applied."""

from collections.abc import Callable
from pathlib import Path

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.datasets import Dataset
from fairaudit.errors import InputError
from fairaudit.mitigation.base import Mitigator
from fairaudit.models.reference import REFERENCE_MODELS
from fairaudit.profiles import Profile
from fairaudit.records.positives import MODEL, Positives
from fairaudit.records.reshaping import reshape
from fairaudit.records.roles import Roles
from fairaudit.records.system import System
from fairaudit.registry import Registry
from fairaudit.tables.table import DataTable


def prepare(
    table: DataTable,
    config: Config,
    profile: Profile,
    dataset: Dataset | None,
    mitigators: list[Mitigator],
    registry: Registry,
    folder: Path,
    progress: Callable[[str], None],
) -> System:
    reshaped = reshape(table, config, profile)
    table, config = reshaped.table, reshaped.config
    if table.is_distributed and (config.model is not None or mitigators):
        raise InputError(
            "a model or a mitigator would need every row to leave the cluster. Score the rows in Spark and give that "
            "column with score= or decision=, or audit a sample: frame.sample(0.01).toPandas()"
        )
    reference = spelling.find(config.model, REFERENCE_MODELS) if isinstance(config.model, str) else None
    model = None
    if config.model is not None and not reference:
        from fairaudit.models.loading import resolve_model

        model = resolve_model(config.model, config.allow_pickle, config.trust, registry, folder)
    roles = Roles.resolve(table, config, model.task if model else REFERENCE_MODELS.get(reference or ""))
    identifier = config.id and table.column(config.id, "--id")

    features = list(dict.fromkeys(table.column(name, "--features") for name in config.features))
    offered = dataset.defaults.get("features") if dataset else None
    if model:
        model.choose_features(table.columns, features, [name for name in table.columns if name != roles.label])
        features = model.features
    elif not features and (reference or (offered and mitigators)):
        features = [
            name
            for name in offered or table.named_columns
            if name not in (*roles.columns, *reshaped.combined, identifier)
        ]
    if roles.label in features:
        raise InputError(f"'{roles.label}' is both the label and a feature, so the model would be shown the answer.")

    nested = table.nested(features)
    if nested and not model:
        raise InputError(f"column '{nested[0]}' holds lists or records. Name the other features with --features.")

    sensitive, identity = [each.column for each in roles.sensitive], []
    if any(each.whole_rows for each in mitigators):
        # A person who is decided on later has no label or recorded decision yet.
        later = (roles.label, roles.decision, roles.count, roles.weight)
        identity = [identifier] if identifier else [name for name in table.named_columns if name not in later]
        identity = [name for name in identity if name not in table.nested([name])]
    carried = [*identity, *sensitive, *filter(None, [roles.score])] if mitigators else []
    positives = Positives(
        config.positive, [roles.label, roles.decision, MODEL if model else None], config.negative, table
    )
    strip = table.untyped and not (model and model.learned_padded_text)
    records = roles.records(table, config, features, carried, strip)
    reshaped.notes += [
        f"Several columns are named {name}, and the first was used. To use the next, name it “{name} (2)”."
        for name in roles.columns
        if f"{name} (2)" in table.columns
    ]
    protected = [*sensitive, *reshaped.combined, *roles.chances.values()]
    system = System(
        records,
        roles,
        config,
        positives,
        profile,
        features,
        identity,
        protected,
        reshaped.excluded,
        reshaped.notes,
        nested,
        strip,
    )
    if model:
        from fairaudit.models.scoring import apply_model

        progress("Scoring the rows")
        apply_model(system, model)
    elif reference:
        from fairaudit.models.scoring import train_reference

        progress(f"Training the {reference} model")
        train_reference(system, reference)
    return system
