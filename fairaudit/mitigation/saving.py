"""Whether a mitigated model may be written to a file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from fairaudit import spelling
from fairaudit.errors import one_line
from fairaudit.mitigation import contents
from fairaudit.mitigation.audited import AuditedSystem
from fairaudit.mitigation.estimators import Audited, Blinded
from fairaudit.mitigation.ordinary import unwrapped
from fairaudit.mitigation.saved import SavedModel, serialise
from fairaudit.preprocessing import is_numeric
from fairaudit.preprocessing.rare import LEAST_PEOPLE, people_with


class File(NamedTuple):
    ending: str
    content: bytes


@dataclass(frozen=True, eq=False)
class Saver:
    system: AuditedSystem

    def save(self, model: SavedModel, ordinary: bool) -> File | str:
        """The file, or why there is none. An `ordinary` one is the user's own estimator alone."""
        if any(getattr(part, "is_served", False) is True for part in contents.parts(model)):
            return "It adjusts the scores of a served model, which no file can hold."
        if name := contents.nameless_code(model):
            return f"It holds {name}, which could not be loaded again. Define that at the top level of a module."
        if not self.system.evidence.config.save_personal and (personal := self._personal(model.estimator)):
            return f"{personal} To save it all the same, add --save-personal."
        try:
            if not ordinary or not isinstance(model.estimator, Blinded):
                return File(".skops", serialise(model))
            own = model.estimator.estimator_
            return File(*own.as_file()) if hasattr(own, "as_file") else File(".skops", serialise(unwrapped(own)))
        except Exception as error:
            return f"skops cannot save the audited model inside it ({one_line(error)})."

    def _personal(self, estimator: Any) -> str | None:
        if holder := contents.holder_of_rows(estimator, len(self.system.split.training)):
            return f"Its {holder} holds the rows or the words of the people that it was trained on."
        if column := self.rare_column(estimator):
            return f"It holds values of {column} that fewer than {LEAST_PEOPLE} people have."
        return None

    def rare_column(self, estimator: Any) -> str | None:
        """The first column of which it keeps a rare value."""
        if not any(self._rare.values()):
            return None
        model, people = self.system.evidence.model, self.system.split.training
        names = (
            [*people.inputs.columns, *people.tally.coding.label.names] if people.tally.coding.label else people.inputs
        )
        held = contents.texts(estimator) - set(map(spelling.key, names))
        # The user's own model, or its settings, may name a rare category. That is their affair, unless it is a person.
        frozen = [part for part in contents.parts(estimator) if isinstance(part, Audited)]
        own = contents.texts([frozen, self.system.clone]) if model and not model.trained_on else set()
        for column, rare in self._rare.items():
            if rare & (held if len(rare) > people.numbers.max() / 2 else held - own):
                return column
        return None

    @cached_property
    def _rare(self) -> dict[str, set[str]]:
        people, nested = self.system.split.training, self.system.evidence.records.inputs.nested
        texts = {name: cells for name, cells in people.inputs.items() if not is_numeric(cells) and name not in nested}
        counts = {name: people_with(cells, people.numbers) for name, cells in texts.items()}
        return {name: set(found.index[found < LEAST_PEOPLE]) for name, found in counts.items()}
