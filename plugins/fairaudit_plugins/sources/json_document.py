"""A table that is one JSON object, as pandas writes it in the orients columns, index, split and table."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from fairaudit import InputError, SourceRequest, spelling
from fairaudit_plugins.sources.columns import count_wanted
from fairaudit_plugins.sources.text import TextFile

Row = dict[str, Any]


def as_json_lines(text: TextFile, request: SourceRequest) -> Path | None:
    """A copy with a line for each row, or None if the file is not a table in one object."""
    document = _only_object(text)
    rows = _rows(document, request.wanted, text.path.name) if document else None
    if rows is None:
        return None
    copy = request.workspace.new_path(".jsonl")
    with copy.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return copy


def _only_object(text: TextFile) -> Row | None:
    with text.open() as file:
        start = file.read(4096)
        if not start.lstrip().startswith("{"):
            return None
        start += file.readline() + file.readline()
        # JSON Lines is told by its second line, and is never held in memory.
        if "\n{" in start.lstrip():
            return None
        whole = start + file.read()
    try:
        document: Row = json.loads(whole)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return None
        raise InputError(f"{text.path.name} is not valid JSON ({error}). Correct it, or export it again.") from None
    return document


def _rows(document: Row, wanted: Collection[str], name: str) -> Iterable[Row] | None:
    values = list(document.values())
    if isinstance(document.get("columns"), list) and _is_list_of(document.get("data"), list):
        names = spelling.column_names(document["columns"])
        return (dict(zip(names, row, strict=True)) for row in document["data"])
    if _is_list_of(values, dict):
        return values if _is_by_row(document, wanted) else _from_columns(document)
    # The orient "table" has its rows under "data", and many services answer in the same way.
    lists: dict[str, list[Row]] = {key: value for key, value in document.items() if _is_list_of(value, dict)}
    if _is_list_of(values, list) and (not lists or count_wanted(document, wanted)):
        if len(set(map(len, values))) > 1:
            raise InputError(f"the columns of {name} differ in length. Give each a value, or null, for every row.")
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if len(lists) > 1:
        raise InputError(f"{name} has several lists of rows ({', '.join(lists)}). Save the one to audit on its own.")
    return next(iter(lists.values()), None)


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _is_by_row(document: dict[str, Row], wanted: Collection[str]) -> bool:
    """Whether the outer keys are rows. The wanted names tell, or else that row labels are usually numbers."""
    inner = {key for value in document.values() for key in value}

    def likeness_to_columns(keys: Collection[str]) -> tuple[int, bool, int]:
        return count_wanted(keys, wanted), not all(key.isdecimal() for key in keys), -len(keys)

    return likeness_to_columns(inner) > likeness_to_columns(document)


def _from_columns(columns: dict[str, Row]) -> Iterable[Row]:
    labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    return ({name: cells.get(label) for name, cells in columns.items()} for label in labels)
