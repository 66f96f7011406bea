"""Datasets that plugins offer, and how their default roles give way to the user's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fairaudit import spelling
from fairaudit.config import Config, validate


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A table that users audit by name.

    `load` returns a file's path or a data frame. `defaults` holds options, spelt as in audit.toml. Its
    `features` are the columns that a reference model may use.
    """

    name: str
    description: str
    credit: str
    load: Callable[[], Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def configure(self, user: Config) -> Config:
        """The user's options over the defaults, less any default that no longer means what it did."""
        base = validate(Config, self.defaults, f"dataset {self.name}: ")
        given = {name: getattr(user, name) for name in user.model_fields_set}
        changed = {name for name, value in given.items() if value != getattr(base, name)}
        kept = {name: getattr(base, name) for name in base.model_fields_set - {"features", "wording"}}
        words = base.wording.model_dump(exclude_unset=True)

        def drop(values: dict[str, Any], *names: str) -> None:
            for name in names:
                values.pop(name, None)

        if "label" in changed or ("positive" in changed and self._repoints(user, base)):
            drop(kept, "positive", "positive_is", "task")
            words = {"people": base.wording.people}
        elif "positive" in changed:
            given["positive"] = list(dict.fromkeys([*user.positive, *base.positive]))
        if changed & {"model", "decision", "score"}:
            drop(kept, "decision", "score", "threshold", "score_direction")
        if "budget" in changed:
            drop(kept, "threshold")
        if changed & {"decision", "score", "score_direction", "budget"}:
            drop(words, "positive_decision", "negative_decision")
        sensitive = given.get("sensitive", base.sensitive)
        columns = [spec.partition(":")[0] for spec in sensitive]
        named = [pair.partition("=")[0] for pair in user.reference]
        given["reference"] = user.reference + [
            pair
            for pair in base.reference
            if spelling.find(column := pair.partition("=")[0], columns) and not spelling.find(column, named)
        ]
        given["wording"] = words | user.wording.model_dump(exclude_unset=True)
        return validate(Config, kept | given)

    @staticmethod
    def _repoints(user: Config, base: Config) -> bool:
        """Whether the user's --positive gives the label another positive class."""
        prefix = spelling.key(f"{base.label}=")
        others = tuple(spelling.key(f"{name}=") for name in ("model", user.decision))

        def of_label(config: Config) -> set[str]:
            keys = [spelling.key(value) for value in config.positive]
            return {each.removeprefix(prefix) for each in keys if not each.startswith(others)}

        return bool(of_label(user)) and of_label(user) != (of_label(base) or {"1"})
