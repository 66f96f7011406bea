"""An audit from start to finish."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from fairaudit import guards, spelling
from fairaudit.assessment import assess
from fairaudit.checks.limits import validate_checks
from fairaudit.compose import compose
from fairaudit.config import Config, load_config
from fairaudit.datasets import Dataset
from fairaudit.errors import InputError, did_you_mean, one_line
from fairaudit.evidence import gather
from fairaudit.models.reference import REFERENCE_MODELS
from fairaudit.positives import MODEL, Positives
from fairaudit.profiles import load_profile
from fairaudit.registry import Registry
from fairaudit.result import AuditResult
from fairaudit.roles import Roles, wanted_columns
from fairaudit.system import System
from fairaudit.tables.opening import open_table
from fairaudit.tables.table import Table

Progress = Callable[[str], None]


def audit(data: Any, *, plugins: Iterable[object] = (), **options: Any) -> AuditResult:
    """Audit a system, and write nothing.

    `data` is a path, a dataset's name, a data frame, or the path of an audit.toml. The `options` are those
    of ``fairaudit run``, with underscores: ``sensitive=["race", "sex"], decision="hired",
    positive_is="favorable"``. `model` may also be a fitted estimator or a function of a data frame.
    `plugins` adds modules or objects that implement the hooks, for this audit alone.
    """
    if isinstance(data, str | os.PathLike) and Path(data).suffix == ".toml":
        return run(load_config(Path(data), options), Registry(plugins), Path(data).parent)
    return run(load_config(None, options | {"data": data}), Registry(plugins))


def run(config: Config, registry: Registry, folder: Path = Path(), progress: Progress = lambda _: None) -> AuditResult:
    """`folder` is where a model's module is looked for first."""
    dataset = _dataset(config.data, registry)
    config = dataset.configure(config) if dataset else config
    guards.refuse_conflicts(config)
    profile = load_profile(config.profile)
    validate_checks(profile, registry)

    progress("Reading the data")
    table = open_table(_load(dataset) if dataset else config.data, wanted_columns(config), config.sheet)
    system = _system(table, config, dataset, registry, folder, progress)
    progress("Counting")
    evidence = gather(system)
    system.positives.refuse_unused()
    guards.refuse_misleading(evidence)
    progress("Measuring")
    found = assess(evidence, profile, registry)
    return AuditResult(compose(system, evidence, found, profile, dataset, registry), config)


def _dataset(data: Any, registry: Registry) -> Dataset | None:
    if data is None:
        raise InputError("give the data to audit, for example: --data decisions.csv, or --data adult to try one.")
    if not isinstance(data, str | os.PathLike) or Path(data).expanduser().is_file():
        return None
    name = os.fspath(data)
    if found := spelling.find(name, registry.datasets):
        return registry.datasets[found]
    path = Path(name)
    if not path.suffix and not path.is_dir():
        broken = "".join(f" The plugin {each.name} {each.error}." for each in registry.failures)
        raise InputError(f"'{name}' is neither a file nor a dataset. {did_you_mean(name, registry.datasets)}{broken}")
    hint = did_you_mean(path.name, [each.name for each in path.parent.glob("*.*")])
    raise InputError(f"there is no file {name}. {hint if hint.startswith('Did') else 'Check the path.'}")


def _load(dataset: Dataset) -> Any:
    try:
        return dataset.load()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the dataset '{dataset.name}' could not be loaded ({one_line(error)}).") from error


def _system(
    table: Table, config: Config, dataset: Dataset | None, registry: Registry, folder: Path, progress: Progress
) -> System:
    reference = spelling.find(config.model, REFERENCE_MODELS) if isinstance(config.model, str) else None
    model = None
    if config.model is not None and not reference:
        from fairaudit.models.loading import resolve_model

        model = resolve_model(config.model, config.allow_pickle, config.trust, registry, folder)
    roles = Roles.resolve(table, config, model.task if model else REFERENCE_MODELS.get(reference or ""))
    features = list(dict.fromkeys(table.column(name, "--features") for name in config.features))
    offered = dataset.defaults.get("features") if dataset else None
    free = [name for name in offered or table.named_columns if name not in roles.columns]
    if model:
        model.choose_features(table.columns, features, [name for name in table.columns if name != roles.label])
        features = model.features
    elif reference or (offered and config.mitigate):
        features = features or free
    if roles.label in features:
        raise InputError(f"'{roles.label}' is both the label and a feature, so the model would be shown the answer.")
    inputs = list(dict.fromkeys([*features, *(each.column for each in roles.sensitive)])) if features else []
    positives = Positives(config.positive, [roles.label, roles.decision, MODEL if model else None])
    system = System(roles.records(table, config.unknown, inputs), roles, config, positives, features)
    if model or reference:
        from fairaudit.models.scoring import apply_model, train_reference

        progress("Scoring the rows" if model else f"Training the {reference} model")
        apply_model(system, model) if model else train_reference(system, str(reference))
    return system
