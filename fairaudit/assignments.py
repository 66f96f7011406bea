"""Options that name a column and say something of it: COL=VALUE, GROUP=COL and COL:CUTS.

A column's own name may have = or : in it, so the text is always read against the names that exist.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fairaudit import spelling
from fairaudit.errors import InputError, did_you_mean


def sides(text: str) -> list[tuple[str, str]]:
    """Every way to cut the text at an equals sign, from the left."""
    return [(text[:position], text[position + 1 :]) for position, sign in enumerate(text) if sign == "="]


def split_bands(spec: str, columns: Iterable[str] = ()) -> tuple[str, list[str]]:
    """'age:25,40' as the name and its cut points. The name of one of the `columns` is left whole."""
    name, _, cuts = spec.rpartition(":")
    return (name, cuts.split(",")) if name and not spelling.find(spec, columns) else (spec, [])


@dataclass(frozen=True)
class Assignment:
    """A value for one column or, where the text names none, the whole text as a value for any."""

    column: str | None
    value: str

    @classmethod
    def parse(cls, text: str, columns: Iterable[str] | Mapping[str, str]) -> "Assignment":
        """`columns` may map each name that users may write to the column that it means. The longest name wins."""
        meanings = columns if isinstance(columns, Mapping) else {name: name for name in columns}
        for name, value in reversed(sides(text)):
            if (found := spelling.find(name, meanings)) is not None:
                return cls(meanings[found], value)
        return cls(None, text)

    @classmethod
    def require(cls, flag: str, text: str, columns: list[str], kind: str) -> tuple[str, str]:
        """The column and the value, for an option that must name a column. `kind` is such as 'a sensitive column'."""
        parsed = cls.parse(text, columns)
        if parsed.column is not None:
            return parsed.column, parsed.value
        if "=" not in text:
            raise InputError(f"{flag} takes COL=VALUE, for example: {flag} '{columns[0]}={text}'")
        raise parsed.no_such_column(flag, columns, kind)

    @property
    def seems_misspelt(self) -> bool:
        """Whether it reads like COL=VALUE and yet names no column, unlike a value such as <=50K."""
        return self.column is None and any(name[-1:].isalnum() for name, _ in sides(self.value))

    def no_such_column(self, flag: str, columns: Iterable[str], kind: str) -> InputError:
        names = [name for name, _ in sides(self.value)]
        name = next((name for name in names if name.rstrip()[-1:].isalnum()), names[0])
        return InputError(f"in {flag} {self.value}, '{name}' is not {kind}. {did_you_mean(name, columns)}")
