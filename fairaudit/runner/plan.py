"""What an audit is to do, worked out before any data is read."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairaudit import spelling
from fairaudit.config import Config, Options, flag
from fairaudit.datasets import Dataset
from fairaudit.errors import InputError, did_you_mean
from fairaudit.mitigation.base import Mitigator
from fairaudit.models.reference import REFERENCE_MODELS
from fairaudit.profiles import Profile, load_profile
from fairaudit.readers import as_path, choose
from fairaudit.registry import Registry
from fairaudit.report.building.compose import Context
from fairaudit.report.building.engagement import read_engagement
from fairaudit.report.stored import read_json

MITIGATION_OPTIONS = ["tolerance", "max_loss", "save_personal"]
COMPARISON_OPTIONS = ["mitigate_for", "constraint", "volume", "quality"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Plan(Context):
    registry: Registry
    mitigators: Sequence[Mitigator]
    #: The plugins' options that the user has set, by their section.
    options: Mapping[str, Options]
    #: Where a model's module is looked for first.
    folder: Path


def make_plan(given: Config, plugins: Iterable[object] = (), folder: Path = Path(), *, on_trial: Any = None) -> Plan:
    """`on_trial` is a metric, mitigator or dataset that is being tested, and so need not be installed."""
    registry = Registry(plugins, given.disable, given.require)
    dataset = on_trial if isinstance(on_trial, Dataset) else _dataset(given.data, registry)
    config = dataset.configure(given) if dataset else given
    profile = load_profile(config.profile)
    if profile.reference == "highest":
        config = config.model_copy(update={"reference": []})
    sections = registry.sections | ({own.section: own} if (own := getattr(on_trial, "options", None)) else {})
    for section in config.options:
        # A section may be that of a plugin that is switched off, or of one whose failure is reported instead.
        if section not in sections and section not in config.disable and not registry.failures:
            raise InputError(f"no plugin takes [options.{section}]. {did_you_mean(section, sections)}")
    mitigators = [on_trial] if isinstance(on_trial, Mitigator) else registry.choose_mitigators(config.mitigate)
    return Plan(
        config=config,
        profile=profile,
        registry=registry,
        dataset=dataset,
        engagement=read_engagement(config.engagement),
        earlier=read_json(config.baseline) if config.baseline else None,
        plugins=registry.plugins,
        failures=registry.failures,
        cautions=_idle_options(given, config, profile) + _idle_sections(given, config, registry, mitigators),
        mitigators=mitigators,
        options={name: config.options_for(sections[name]) for name in config.options if name in sections},
        folder=folder,
    )


def _dataset(data: Any, registry: Registry) -> Dataset | None:
    if data is None:
        raise InputError("give the data to audit, for example: --data decisions.csv, or --data adult to try one.")
    if (path := as_path(data)) is None or os.path.isfile(path):  # noqa: PTH113 (a long URL makes Path raise)
        return None
    if found := spelling.find(name := os.fspath(data), registry.datasets):
        return registry.datasets[found]
    if choose(registry.sources.values(), data):
        return None
    if scheme := re.match(r"([\w+.-]+|jdbc:\w+)://", name):
        raise InputError(f"no source reads {scheme[1]}:// addresses. Install a plugin for them.{registry.excuse}")
    if re.search(r"://|:[^\\].*@|(password|pwd)\s*=", name, re.IGNORECASE):
        raise InputError(
            "--data is neither a file nor an address that a source reads. It is not shown, since it may hold a "
            "password. Write an address as SCHEME://USER@HOST/DATABASE."
        )
    if "*" in path.name:
        raise InputError(f"no file matches the pattern {name}. Check the path.")
    if not path.suffix:
        hint = did_you_mean(name, registry.datasets) + registry.excuse
        raise InputError(f"'{name}' is neither a file nor a dataset. {hint}")
    hint = did_you_mean(path.name, [file.name for file in path.parent.glob("*.*")])
    raise InputError(f"there is no file {name}. {hint if hint.startswith('Did') else 'Check the path.'}")


def _idle_options(given: Config, config: Config, profile: Profile) -> list[str]:
    """For page 1. These are not refused, because one audit.toml may serve runs that do use them."""
    reasons = {name: "the audit has no --mitigate" for name in MITIGATION_OPTIONS if not config.mitigate}
    if not config.mitigate and not config.candidate:
        reasons |= dict.fromkeys(COMPARISON_OPTIONS, "the audit has no --mitigate or --candidate")
    if not config.sensitive:
        reasons["unknown"] = reasons["known"] = "the audit has no --sensitive"
    if config.model is None or (isinstance(config.model, str) and spelling.find(config.model, REFERENCE_MODELS)):
        reasons["call_budget"] = "the audit has no --model of your own"
    if not config.one_per_person:
        reasons["time"] = "the audit has no --one-per-person"
    if profile.reference == "highest":
        reasons["reference"] = "this --profile compares with the highest group"
    idle = [name for name in reasons if getattr(given, name) != Config.model_fields[name].default]
    return [f"{flag(name)} had no effect, because {reasons[name]}." for name in idle]


def _idle_sections(given: Config, config: Config, registry: Registry, mitigators: Sequence[Mitigator]) -> list[str]:
    if not given.options or registry.failures:
        return []
    readers = choose(registry.sources.values(), config.data), choose(registry.model_loaders.values(), config.model)
    used = {one.options.section for one in (*registry.metrics.values(), *mitigators, *readers) if one and one.options}
    idle = [f"[options.{section}]" for section in given.options if section not in used]
    return [f"{name} had no effect, because nothing that takes it is used in this audit." for name in idle]
