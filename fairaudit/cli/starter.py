"""The audit.toml that ``fairaudit init`` writes. It guesses from names, and leaves each judgement to the user."""

import json
import os
from pathlib import Path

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
    values = {
        column: sorted({spelling.tidy(value) for value in table.peek(column)} - {""}, key=spelling.natural_order)
        for column in table.named_columns
    }

    def named(role: str) -> list[str]:
        words = set(_WORDS[role].split())
        return [name for name in values if words & spelling.words(name)]

    def is_numeric(column: str) -> bool:
        return all(spelling.number(value.replace(",", ".")) is not None for value in values[column])

    def is_few(column: str) -> bool:
        return len(values[column]) <= MAX_CLASSES

    sensitive = [
        name if is_few(name) else f"{name}:40" for name in named("sensitive") if is_few(name) or is_numeric(name)
    ]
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

    lines = [
        "# Run this audit with: fairaudit run audit.toml",
        "# Each key is also a flag of fairaudit run. Paths are relative to this file.",
        "#",
        "# The data's columns:",
        *map(describe, values),
        "",
        line("data", Path(os.path.relpath(file, folder)).as_posix()),
        *([line("sheet", sheet)] if sheet else []),
        "",
        '# The groups to compare. "age:25,40" makes the bands under 25, 25 to under 40, and 40 and over.',
        line("sensitive", sensitive, example=["COLUMN"]),
        '# unknown = ["Prefer not to say"]',
        "",
        "# What the system did: its decisions, its scores, or a model to ask.",
        line("decision", decision),
        line("score", score, active=not decision),
        "# threshold = 0.5",
        '# model = "model.skops"',
        "",
        "# What really happened, if you know it. Error rates need this.",
        line("label", label),
        "",
        "# The values that count as positive. 0/1, true/false and yes/no need no entry.",
        '# positive = ["VALUE"]',
        "",
        "# Required: does a positive outcome help the person (hired, approved) or harm them (flagged, laid off)?",
        '# positive_is = "favorable"',
        '# positive_is = "adverse"',
        "",
        "# To compare like with like, for example within each job:",
        '# strata = ["COLUMN"]',
        "",
        "# The words of the report's sentences.",
        "# [wording]",
        '# people = "applicants"',
        '# positive_decision = "were hired"',
        '# negative_decision = "were not hired"',
    ]
    return "\n".join(lines) + "\n"
