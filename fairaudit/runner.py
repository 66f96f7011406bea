"""An audit from start to finish."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from fairaudit import spelling
from fairaudit.checks import guards
from fairaudit.checks.assessment import assess
from fairaudit.checks.baseline import since
from fairaudit.checks.limits import validate_checks
from fairaudit.config import Config, load_config
from fairaudit.datasets import Dataset
from fairaudit.errors import InputError, did_you_mean, one_line
from fairaudit.evidence.gathering import gather
from fairaudit.profiles import load_profile
from fairaudit.records.preparation import prepare
from fairaudit.records.roles import wanted_columns
from fairaudit.registry import Registry
from fairaudit.results.compose import compose
from fairaudit.results.engagement import read_engagement
from fairaudit.results.result import AuditResult
from fairaudit.tables.opening import files_at, open_table

Progress = Callable[[str], None]


def audit(data: Any, *, plugins: Iterable[object] = (), **options: Any) -> AuditResult:
    """Audit a system, and write nothing.

    `data` is a path, a dataset's name, a data frame, or the path of an audit.toml. The `options` are those
    of ``fairaudit run``, with underscores: ``sensitive=["race", "sex"], decision="hired",
    positive_is="favorable"``. `model` may also be a fitted estimator or a function of a data frame.
    `plugins` adds modules or objects that implement the hooks, for this audit alone.
    """
    if isinstance(data, str | os.PathLike) and Path(data).suffix == ".toml":
        return run(load_config(Path(data), options), plugins, Path(data).parent)
    return run(load_config(None, options | {"data": data}), plugins)


def run(
    config: Config, plugins: Iterable[object] = (), folder: Path = Path(), progress: Progress = lambda _: None
) -> AuditResult:
    """`folder` is where a model's module is looked for first."""
    registry = Registry(plugins, config.disable, config.require)
    dataset = _dataset(config.data, registry)
    config = dataset.configure(config) if dataset else config
    profile = load_profile(config.profile)
    guards.refuse_conflicts(config, profile)
    engagement = read_engagement(config.engagement)
    earlier = AuditResult.load(config.baseline).report if config.baseline else None
    validate_checks(profile, registry)
    registry.validate_options(config)
    mitigators = registry.choose_mitigators(config.mitigate)

    progress("Reading the data")
    table = open_table(_load(dataset) if dataset else config.data, wanted_columns(config), config.sheet)
    system = prepare(table, config, profile, dataset, mitigators, registry, folder, progress)
    progress("Counting")
    evidence = gather(system)
    system.positives.refuse_unused()
    guards.refuse_misleading(evidence)
    progress("Measuring")
    found = assess(evidence, profile, registry)
    result = AuditResult(compose(system, evidence, found, dataset, registry, engagement), config)
    if earlier:
        result.report.baseline = since(earlier, result.report, found.rulings)
    if mitigators:
        from fairaudit.mitigation.study import compare
        from fairaudit.models.threads import threads_for

        with threads_for(result.report.people.read):
            compare(mitigators, system, evidence, found, registry, progress).add_to(result)
    return result


def _dataset(data: Any, registry: Registry) -> Dataset | None:
    if data is None:
        raise InputError("give the data to audit, for example: --data decisions.csv, or --data adult to try one.")
    if not isinstance(data, str | os.PathLike) or Path(data).expanduser().is_file():
        return None
    name = os.fspath(data)
    if found := spelling.find(name, registry.datasets):
        return registry.datasets[found]
    if Path(name).expanduser().is_dir() or files_at(Path(name).expanduser()):
        return None
    path = Path(name)
    if not path.suffix:
        hint = did_you_mean(name, registry.datasets) + registry.excuse
        raise InputError(f"'{name}' is neither a file nor a dataset. {hint}")
    hint = did_you_mean(path.name, [each.name for each in path.parent.glob("*.*")])
    raise InputError(f"there is no file {name}. {hint if hint.startswith('Did') else 'Check the path.'}")


def _load(dataset: Dataset) -> Any:
    try:
        return dataset.load()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the dataset '{dataset.name}' could not be loaded ({one_line(error)}).") from error
