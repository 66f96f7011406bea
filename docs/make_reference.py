"""Prints reference.md from the docstrings of the public names. `make reference` writes it."""

import importlib
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

from pydantic import BaseModel

INTRODUCTION = """\
# Python reference

This page is made from the docstrings, so `help()` says the same. Import only from the modules below: anything deeper
may change. A class also has the attributes and methods of the one that it extends."""
#: Each public module, and its names where it has no `__all__`.
MODULES = {
    "fairaudit": [],
    "fairaudit.stats": [],
    "fairaudit.preprocessing": [],
    "fairaudit.spelling": ["find", "key", "tidy", "number", "truth", "column_names"],
    "fairaudit.errors": ["did_you_mean", "listing", "one_line"],
    "fairaudit.testing": [],
}
#: The names that have no docstring of their own, or whose options have a page.
NOTES = {
    "RARE": "The value that a mitigator is given in place of any text that fewer than 5 people have.",
    "audit": "Audits a system, writes nothing, and returns an `AuditResult`. `data` is a path, a dataset's name, a "
    "data frame, or the path of an `audit.toml`. `plugins` adds modules or objects that implement the hooks. The other "
    "keywords are [the options](options.md).",
    "Config": "An audit's [options](options.md), each under its name in `audit.toml`. `options_for(kind)` gives a "
    "plugin's own.",
    "hookimpl": "Marks a function as one of [the hooks](plugins.md#the-hooks).",
    "TextColumn": "The type of a plugin's option that names [a column of text](plugins.md#columns-of-your-own).",
    "NumberColumn": "As `TextColumn`, for a column of numbers.",
    "ALPHA": "0.05, the level of every interval and test.",
    "Array": "NumPy's array type.",
    "CONSTRAINT_LABELS": "For each constraint, the sets of labels among which it compares the groups' rates.",
}
#: Methods that only the core calls.
INTERNAL = {"by_stratum", "configure", "of_scope", "stamp", "from_sums"}


def public(module: str) -> dict[str, Any]:
    imported = importlib.import_module(module)
    found = {name: getattr(imported, name) for name in sorted(MODULES[module] or imported.__all__, key=str.lower)}
    return {name: value for name, value in found.items() if not inspect.ismodule(value)}


def call(name: str, function: Any) -> str:
    """With the parameters' names and defaults, and without their types."""
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(function).parameters.values()]
    return f"{name}{inspect.Signature([one for one in parameters if one.name != 'self'])}"


def prose(value: Any) -> str:
    """A docstring up to its first section."""
    return re.split(r"\n\n\w+:\n", inspect.cleandoc(value.__doc__ or ""))[0]


def attributes(cls: type) -> dict[str, str]:
    """What a class says of each of its own attributes. One entry may be for several: 'label, score'."""
    sections = re.findall(r"^(?:Attributes|Parameters):\n((?: .*\n?)+)", inspect.cleandoc(cls.__doc__ or ""), re.M)
    entries = dict(re.findall(r"^    (\w[\w, ]*): (.*(?:\n        .*)*)", "".join(sections), re.M))
    if issubclass(cls, BaseModel):
        entries |= {name: field.description for name, field in cls.model_fields.items() if field.description}
    return entries


def owners(cls: type) -> list[type]:
    """The class, and those of its bases that have no entry of their own."""
    listed = [value for module in MODULES for value in public(module).values()]
    return [cls, *takewhile(lambda base: base not in listed and "fairaudit" in base.__module__, cls.__mro__[1:])]


def members(cls: type) -> dict[str, str]:
    """The properties and methods that have docstrings."""
    found: dict[str, str] = {}
    for base in owners(cls):
        for name, member in vars(base).items():
            is_property = isinstance(member, property | cached_property)
            is_method = inspect.isfunction(member) or isinstance(member, classmethod | staticmethod)
            if (is_property or is_method) and member.__doc__ and not name.startswith("_") and name not in INTERNAL:
                found.setdefault(name if is_property else call(name, getattr(cls, name)), prose(member))
    return found


def table(heading: str, rows: dict[str, str]) -> str:
    cells = [(name if "(" in name else name.replace(", ", "`, `"), text) for name, text in rows.items()]
    lines = [f"| `{name}` | {' '.join(text.split())} |" for name, text in cells]
    return "\n".join([f"| {heading} | Meaning |", "| --- | --- |", *lines])


def describe(module: str) -> Iterator[str]:
    names = public(module)
    classes = {name: value for name, value in names.items() if name not in NOTES and inspect.isclass(value)}
    yield f"## {module}"
    rest = {name: value for name, value in names.items() if name not in classes}
    rows = {
        name if name in NOTES else call(name, value): NOTES.get(name) or prose(value) for name, value in rest.items()
    }
    yield table("Name", rows)
    for name, cls in classes.items():
        base = next((base.__name__ for base in cls.__mro__[1:] if base in classes.values()), None)
        yield f"### {name}"
        yield (f"Extends `{base}`. " if base else "") + prose(cls)
        rows = {key: text for owner in owners(cls)[::-1] for key, text in attributes(owner).items()}
        if rows := rows | members(cls):
            yield table("Attribute or method", rows)


def reference() -> str:
    return "\n\n".join([INTRODUCTION, *(part for module in MODULES for part in describe(module))]) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
