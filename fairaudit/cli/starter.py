"""The audit.toml that ``fairaudit init`` writes. It guesses from names, and leaves each judgement to the user."""

import json
import os
from importlib.resources import files
from pathlib import Path
from string import Template

from fairaudit import spelling
from fairaudit.config import Config
from fairaudit.errors import listing
from fairaudit.records.roles import MAX_CLASSES
from fairaudit.registry import Registry
from fairaudit.tables.sources import open_table

_WORDS = {
    "sensitive": "sex gender race ethnicity ethnic age disability disabled religion nationality veteran",
    "decision": "decision hired selected approved admitted accepted promoted flagged offer prediction predicted status",
    "label": "label outcome target truth actual y",
    "score": "score probability proba",
}


def starter(file: Path, sheet: str | None, folder: Path) -> str:
    table = open_table(file, Registry().sources.values(), Config(sheet=sheet))
    seen = {column: set(map(spelling.tidy, table.peek(column))) - {""} for column in table.named_columns}
    values = {column: sorted(found, key=spelling.natural_order) for column, found in seen.items()}

    def named(role: str) -> list[str]:
        words = set(_WORDS[role].split())
        return [name for name in values if words & spelling.words(name)]

    def is_numeric(column: str) -> bool:
        return all(spelling.number(value.replace(",", ".")) is not None for value in values[column])

    def is_few(column: str) -> bool:
        return len(values[column]) <= MAX_CLASSES

    usable = [name for name in named("sensitive") if is_few(name) or is_numeric(name)]
    sensitive = [name if is_few(name) else f"{name}:40" for name in usable]
    decision = next(filter(is_few, named("decision")), None)
    score = next(filter(is_numeric, named("score")), None)
    label = next((name for name in named("label") if name != decision), None)

    def line(option: str, value: object, *, active: bool = True, example: object = "COLUMN") -> str:
        return f"{'' if value and active else '# '}{option} = {json.dumps(value or example, ensure_ascii=False)}"

    def describe(column: str) -> str:
        # A column with many values may hold names, and this file is meant to be shared.
        few = is_few(column) and len(values[column]) < len(table.collect(table.frame.head(2 * MAX_CLASSES + 1))) / 2
        kind = listing(values[column]) if few else "numbers" if is_numeric(column) else "text"
        return "#   " + json.dumps(f"{column}: {kind if values[column] else 'empty'}", ensure_ascii=False)[1:-1]

    return Template(files("fairaudit_templates").joinpath("audit.toml.in").read_text("utf-8")).substitute(
        columns="\n".join(map(describe, values)),
        data=line("data", Path(os.path.relpath(file, folder)).as_posix()) + f"\n{line('sheet', sheet)}" * bool(sheet),
        sensitive=line("sensitive", sensitive, example=["COLUMN"]),
        decision=line("decision", decision),
        score=line("score", score, active=not decision),
        label=line("label", label),
    )
