"""Finding the installed plugins, so that a broken one does not stop the rest."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import pluggy

from fairaudit import hookspecs, spelling
from fairaudit.config import Options
from fairaudit.datasets import Dataset
from fairaudit.errors import InputError, did_you_mean, one_line
from fairaudit.metrics.adjustment import Catalog, stratified_versions
from fairaudit.metrics.base import Metric
from fairaudit.mitigation.base import Mitigator
from fairaudit.models.loading import ModelLoader
from fairaudit.schema import Failure, PluginInfo
from fairaudit.tables.sources import Source

#: What each hook returns. The hook for "metrics" is fairaudit_metrics, and so on.
KINDS: dict[str, type] = {
    "metrics": Metric,
    "mitigators": Mitigator,
    "datasets": Dataset,
    "sources": Source,
    "model_loaders": ModelLoader,
}
#: A plugin's objects by kind, and the name of each of its comparisons' like-for-like version.
Offers = tuple[dict[str, list[Any]], dict[str, str]]


class Registry:
    """What the installed plugins offer, plus any `extra` modules or objects that implement the hooks."""

    def __init__(self, extra: Iterable[object] = (), disable: Sequence[str] = (), require: Sequence[str] = ()) -> None:
        self.metrics: dict[str, Metric] = {}
        self.mitigators: dict[str, Mitigator] = {}
        self.datasets: dict[str, Dataset] = {}
        self.sources: dict[str, Source] = {}
        self.model_loaders: dict[str, ModelLoader] = {}
        self.plugins: list[PluginInfo] = []
        self.failures: list[Failure] = []
        #: The names of whatever was switched off.
        self.disabled: set[str] = set()
        self.sections: dict[str, type[Options]] = {}
        self._stratified: dict[str, str] = {}
        for plugin in [*_entry_points(), *extra]:
            self._add(plugin, disable)
        loaded = {plugin.name for plugin in self.plugins}
        loaded.update(self.metrics, self.mitigators, self.sources, self.model_loaders)
        for name in set(disable) - self.disabled:
            hint = did_you_mean(name, loaded)
            raise InputError(f"there is no plugin, metric or mitigator '{name}' to disable. {hint}")
        for name in [name for name in require if name not in loaded]:
            install = f"Install it. {did_you_mean(name, loaded)}"
            hint = "It is switched off. Take it out of --disable." if name in disable else install
            raise InputError(f"'{name}' is required, but no such plugin or metric is loaded. {hint}{self.excuse}")
        required = [name for name in require if name in self.metrics]
        self.catalog = Catalog(metrics=self.metrics, stratified=self._stratified, required=required)

    def choose_mitigators(self, names: Iterable[str]) -> list[Mitigator]:
        chosen = set()
        for name in names:
            if (found := spelling.find(name, [*self.mitigators, "all"])) is None:
                hint = "Take it out of --disable." if name in self.disabled else did_you_mean(name, self.mitigators)
                raise InputError(f"there is no mitigator '{name}'. {hint}{self.excuse}")
            chosen.add(found)
        return [mitigator for mitigator in self.mitigators.values() if chosen & {mitigator.name, "all"}]

    @property
    def saved_types(self) -> list[str]:
        """The classes that plugins declare for saved models."""
        makers: list[Mitigator | ModelLoader] = [*self.mitigators.values(), *self.model_loaders.values()]
        return [name for maker in makers for name in maker.types]

    @property
    def excuse(self) -> str:
        """For a message about a missing name, which a broken plugin may explain."""
        return "".join(f" The plugin {failure.name} {failure.error}." for failure in self.failures)

    def _add(self, plugin: object, disable: Sequence[str]) -> None:
        unpackaged = getattr(plugin, "__name__", type(plugin).__name__), None, None
        name, package, version = _origin(plugin) if isinstance(plugin, EntryPoint) else unpackaged
        title = f"{name} ({package})" if package else name
        if name in disable:
            self.disabled.add(name)
            return
        try:
            offers, stratified = _installed_offers(plugin) if isinstance(plugin, EntryPoint) else _offers(plugin)
        except (Exception, SystemExit) as error:
            self.failures.append(Failure(name=title, error=f"did not load: {one_line(error)}"))
            return
        names: dict[str, list[str]] = {kind: [] for kind in KINDS}
        for kind, objects in offers.items():
            for offer in objects:
                if options := getattr(offer, "options", None):
                    self.sections[options.section] = options
                if offer.name in disable and kind != "datasets":
                    self.disabled.add(offer.name)
                elif offer.name in getattr(self, kind):
                    owner = next((other.title for other in self.plugins if offer.name in getattr(other, kind)), title)
                    raise InputError(
                        f"the plugins {owner} and {title} both offer '{offer.name}' among their "
                        f"{kind.replace('_', ' ')}. Uninstall one, or give it another name."
                    )
                else:
                    getattr(self, kind)[offer.name] = offer
                    names[kind].append(offer.name)
        self._stratified = stratified | self._stratified
        self.plugins.append(PluginInfo(name=name, package=package, version=version, **names))


@cache
def _entry_points() -> tuple[EntryPoint, ...]:
    """The built-in plugins, then the others: in the same order on every machine."""
    found = entry_points(group="fairaudit")
    return tuple(sorted(found, key=lambda point: (not point.value.startswith("fairaudit_plugins."), point.name)))


@cache
def _origin(point: EntryPoint) -> tuple[str, str | None, str | None]:
    return (point.name, point.dist.name, point.dist.version) if point.dist else (point.name, None, None)


@cache
def _installed_offers(point: EntryPoint) -> Offers:
    return _offers(point.load())


def _offers(plugin: object) -> Offers:
    # A manager for each plugin, because one hook call runs every plugin and stops at the first that raises.
    manager = pluggy.PluginManager("fairaudit")
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    manager.check_pending()
    offers = {}
    for kind, base in KINDS.items():
        offers[kind] = [offer for result in getattr(manager.hook, f"fairaudit_{kind}")() for offer in result]
        for offer in offers[kind]:
            if not isinstance(offer, base):
                raise TypeError(f"fairaudit_{kind}() returned {offer!r}, which is not a {base.__name__}")
            if (options := getattr(offer, "options", None)) and not hasattr(options, "section"):
                raise TypeError(f"its options, {options.__name__}, have no section. Add: section = 'NAME'")
    if not manager.get_hookcallers(plugin):
        raise TypeError("it implements no hook. Mark each hook with @fairaudit.hookimpl")
    versions = stratified_versions(offers["metrics"])
    offers["metrics"] += [version for version in versions.values() if version not in offers["metrics"]]
    return offers, {name: version.name for name, version in versions.items()}
