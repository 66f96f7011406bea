"""Datasets that plugins offer, and how their default roles give way to the user's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fairaudit import spelling
from fairaudit.assignments import Assignment, split_bands
from fairaudit.config import Config, merged, validate, with_set_applied
from fairaudit.errors import as_input_error


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """A table that users audit by name.

    Attributes:
        name: What users give to `--data`.
        description: One line for the report.
        credit: Whose data it is, which the report prints.
        load: Returns a file's path or a data frame.
        defaults: Options, spelt as in audit.toml, which the user's own override. Its `features` are the columns
            that a reference model may use.
    """

    name: str
    description: str
    credit: str
    load: Callable[[], Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def read(self) -> Any:
        with as_input_error(lambda cause: f"the dataset '{self.name}' could not be loaded ({cause})."):
            return self.load()

    def configure(self, user: Config) -> Config:
        """The user's options over the defaults, less any default that no longer means what it did."""
        base = validate(Config, with_set_applied(self.defaults, f"dataset {self.name}: "))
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
        specs = given.get("sensitive", base.sensitive)
        columns = [*specs, *(split_bands(spec)[0] for spec in specs)]
        replaced = [None, *(Assignment.parse(text, columns).column for text in user.reference)]
        defaults = [text for text in base.reference if Assignment.parse(text, columns).column not in replaced]
        given["reference"] = user.reference + defaults
        given["options"] = merged(base.options, user.options)
        given["wording"] = words | user.wording.model_dump(exclude_unset=True)
        return validate(Config, kept | given)

    @staticmethod
    def _repoints(user: Config, base: Config) -> bool:
        """Whether the user's --positive gives the label another positive class."""
        columns = list(filter(None, [base.label, user.decision, "model"]))

        def of_label(config: Config) -> set[str]:
            named = (Assignment.parse(text, columns) for text in config.positive)
            return {spelling.key(item.value) for item in named if item.column in (None, base.label)}

        return bool(of_label(user)) and of_label(user) != (of_label(base) or {"1"})
