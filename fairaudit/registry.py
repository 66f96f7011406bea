"""Finding the installed plugins, so that a broken one does not stop the rest."""

from collections.abc import Collection, Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from fairaudit import hookspecs, spelling
from fairaudit.config import Config, Options
from fairaudit.datasets import Dataset
from fairaudit.errors import InputError, did_you_mean, one_line
from fairaudit.metrics.base import Metric
from fairaudit.mitigation.base import Mitigator
from fairaudit.schema import Failure, PluginInfo

_KINDS: dict[str, type] = {"metrics": Metric, "mitigators": Mitigator, "datasets": Dataset}


class Registry:
    """What the installed plugins offer, plus any `extra` modules or objects that implement the hooks."""

    def __init__(
        self, extra: Iterable[object] = (), disable: Collection[str] = (), require: Collection[str] = ()
    ) -> None:
        self.metrics: dict[str, Metric] = {}
        self.mitigators: dict[str, Mitigator] = {}
        self.datasets: dict[str, Dataset] = {}
        self.plugins: list[PluginInfo] = []
        self.failures: list[Failure] = []
        #: The names of the metrics and mitigators that were switched off.
        self.disabled: set[str] = set()
        self._sections: dict[str, type[Options]] = {}
        sources = [*_entry_points(), *extra]
        for source in sources:
            self._add(source, disable)
        known = {_describe(source).name for source in sources} | self.disabled | {*self.metrics, *self.mitigators}
        for name in set(disable) - known:
            raise InputError(
                f"there is no plugin, metric or mitigator '{name}' to disable. {did_you_mean(name, known)}"
            )
        loaded = {each.name for each in self.plugins} | {*self.metrics, *self.mitigators}
        for name in [name for name in require if name not in loaded]:
            hint = "It is switched off." if name in disable else f"Install it. {did_you_mean(name, loaded)}"
            raise InputError(f"'{name}' is required, but no such plugin or metric is loaded. {hint}{self.excuse}")
        self.required = [name for name in require if name in self.metrics]

    def choose_mitigators(self, names: Iterable[str]) -> list[Mitigator]:
        chosen = set()
        for name in names:
            if (found := spelling.find(name, [*self.mitigators, "all"])) is None:
                raise InputError(f"there is no mitigator '{name}'. {did_you_mean(name, self.mitigators)}{self.excuse}")
            chosen.add(found)
        return [each for each in self.mitigators.values() if chosen & {each.name, "all"}]

    def validate_options(self, config: Config) -> None:
        for section in config.options:
            if section in self._sections:
                config.options_for(self._sections[section])
            # A section may be that of a plugin that is switched off, or of one whose failure is reported instead.
            elif section not in config.disable and not self.failures:
                raise InputError(f"no plugin takes [options.{section}]. {did_you_mean(section, self._sections)}")

    @property
    def excuse(self) -> str:
        """For a message about a missing name, which a broken plugin may explain."""
        return "".join(f" The plugin {each.name} {each.error}." for each in self.failures)

    def _add(self, source: object, disable: Collection[str]) -> None:
        info = _describe(source)
        if info.name in disable:
            return
        try:
            offers = _installed_offers(source) if isinstance(source, EntryPoint) else _offers(source)
        except (Exception, SystemExit) as error:
            origin = f" ({info.package})" if info.package else ""
            self.failures.append(Failure(name=info.name + origin, error=f"did not load: {one_line(error)}"))
            return
        self.plugins.append(info)
        for kind, objects in offers.items():
            for offer in objects:
                if kind != "datasets" and offer.options:
                    self._sections[offer.options.section] = offer.options
                if offer.name in disable and kind != "datasets":
                    self.disabled.add(offer.name)
                    continue
                if offer.name in getattr(self, kind):
                    owner = next(other for other in self.plugins if offer.name in getattr(other, kind))
                    raise InputError(
                        f"the plugins {owner.title} and {info.title} both offer '{offer.name}' among their "
                        f"{kind}. Uninstall one, or give it another name."
                    )
                getattr(self, kind)[offer.name] = offer
                getattr(info, kind).append(offer.name)


@cache
def _entry_points() -> tuple[EntryPoint, ...]:
    """The built-in plugins, then the others: in the same order on every machine."""
    found = entry_points(group="fairaudit")
    return tuple(sorted(found, key=lambda point: (not point.value.startswith("fairaudit_plugins."), point.name)))


@cache
def _package(point: EntryPoint) -> tuple[str | None, str | None]:
    return (point.dist.name, point.dist.version) if point.dist else (None, None)


def _describe(source: object) -> PluginInfo:
    if isinstance(source, EntryPoint):
        package, version = _package(source)
        return PluginInfo(name=source.name, package=package, version=version)
    return PluginInfo(name=getattr(source, "__name__", type(source).__name__))


@cache
def _installed_offers(point: EntryPoint) -> dict[str, list[Any]]:
    return _offers(point.load())


def _offers(plugin: object) -> dict[str, list[Any]]:
    # A manager for each plugin, because one hook call runs every plugin and stops at the first that raises.
    manager = pluggy.PluginManager("fairaudit")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    manager.check_pending()
    offers = {}
    for kind, base in _KINDS.items():
        offers[kind] = [offer for result in getattr(manager.hook, f"fairaudit_{kind}")() for offer in result]
        for offer in offers[kind]:
            if not isinstance(offer, base):
                raise TypeError(f"fairaudit_{kind}() returned {offer!r}, which is not a {base.__name__}")
            if (options := getattr(offer, "options", None)) and not hasattr(options, "section"):
                raise TypeError(f"its options, {options.__name__}, have no section. Add: section = 'NAME'")
    if not manager.get_hookcallers(plugin):
        raise TypeError("it implements no hook. Mark each hook with @fairaudit.hookimpl")
    return offers
