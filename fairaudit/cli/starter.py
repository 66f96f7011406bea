"""The audit.toml that ``fairaudit init`` writes."""

import json
import os
from datetime import date
from importlib.resources import files
from pathlib import Path
from string import Template

from fairaudit import spelling
from fairaudit.cli.guesses import Guesses
from fairaudit.config import Config
from fairaudit.errors import listing
from fairaudit.records.lookalikes import recode_lines
from fairaudit.runner.plan import make_plan
from fairaudit.tables.dates import holds_dates
from fairaudit.tables.sources import READING_OPTIONS, open_table

#: What a line that is commented out shows, for each option that has no guess.
EXAMPLES = {
    "profile": "default",
    "sensitive": ["COLUMN"],
    "unknown": ["COLUMN=VALUE"],
    "reference": ["COLUMN=VALUE"],
    "as_of": date(2026, 12, 31),
    "positive": ["VALUE"],
    "exclude": ["COLUMN=VALUE"],
    **dict.fromkeys(["decision", "score", "label", "count", "selected", "id"], "COLUMN"),
}


def starter(config: Config, folder: Path) -> str:
    plan = make_plan(config)
    data = plan.dataset.read() if plan.dataset else config.data
    guesses = Guesses(open_table(data, plan.registry.sources.values(), config))
    options = guesses.options()
    lines = {name: _line(name, options.get(name), example) for name, example in EXAMPLES.items()}
    directions = [
        _line("positive_is", side == options.get("positive_is") and side, side) for side in ("favorable", "adverse")
    ]
    reading = [_line(name, value) for name in READING_OPTIONS if (value := getattr(config, name))]
    recodes = ["\n".join(recode_lines(column, pairs)) for column, pairs in options.get("recode", {}).items()]
    return Template(files("fairaudit_templates").joinpath("audit.toml.in").read_text("utf-8")).substitute(
        lines,
        columns="\n".join(_describe(guesses, column) for column in guesses.values),
        data="\n".join([_data(config.data, folder, is_dataset=plan.dataset is not None), *reading]),
        positive_is="\n".join(directions),
        time=_line("time", None, guesses.time or "COLUMN"),
        where=_line("where", None, [f"{guesses.time or 'COLUMN'} >= {date.today().year - 1}-01-01"]),
        recode="\n\n".join(recodes) or '# [recode.COLUMN]\n# F = "Female"',
    )


def _data(given: str, folder: Path, *, is_dataset: bool) -> str:
    if "://" in given:
        return "# An address may hold a password, so give it with --data."
    return _line("data", given if is_dataset else Path(os.path.relpath(Path(given).expanduser(), folder)).as_posix())


def _line(option: str, value: object, example: object = None) -> str:
    shown = value or example
    written = shown.isoformat() if isinstance(shown, date) else json.dumps(shown, ensure_ascii=False)
    return f"{'' if value else '# '}{option} = {written}"


def _describe(guesses: Guesses, column: str) -> str:
    values = guesses.values[column]
    # A column with many values may hold names, and this file is meant to be shared.
    if guesses.is_few(column) and len(values) < guesses.rows / 2:
        kind = listing(sorted(values, key=spelling.natural_order), most=30) or "empty"
    else:
        kind = "numbers" if guesses.is_numeric(column) else "dates" if holds_dates(values) else "text"
    return "#   " + json.dumps(f"{column}: {kind}", ensure_ascii=False)[1:-1]
