"""Stata, SPSS and SAS files, with their value labels."""

import codecs
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from fairaudit import InputError, SourceRequest, SourceTable, spelling
from fairaudit.errors import listing
from fairaudit_plugins.sources.columns import count_wanted, with_names
from fairaudit_plugins.sources.signatures import refuse_other_formats
from fairaudit_plugins.sources.text import EXAMPLES, known_encoding

#: For each ending, the format and its reader.
READERS: dict[str, tuple[str, Any]] = {
    ".dta": ("stata", pyreadstat.read_dta),
    ".sav": ("spss", pyreadstat.read_sav),
    ".zsav": ("spss", pyreadstat.read_sav),
    ".sas7bdat": ("sas", pyreadstat.read_sas7bdat),
    ".xpt": ("sas", pyreadstat.read_xport),
}
#: A column with more values than this that have no label is a quantity, in which a few codes have a meaning.
MOST_UNLABELED = 20

Labels = Mapping[Any, str]


def read_statistical(request: SourceRequest) -> SourceTable:
    """Whatever the file declares missing, such as Stata's .a or an SPSS missing range, comes as an empty cell."""
    path = request.path
    kind, read = READERS[path.suffix.lower()]
    refuse_other_formats(path, kind, "binary")
    cells, about = _read(read, path, request)
    labels, files = about.variable_value_labels, [path]
    if kind == "sas" and (catalog := _catalog(path)):
        formats = _read(pyreadstat.read_sas7bcat, catalog, request)[1].value_labels
        formats = {_format_name(written): own for written, own in formats.items()}
        labels = {name: formats.get(_format_name(written), {}) for name, written in about.variable_to_label.items()}
        files.append(catalog)

    columns, cautions = [], []
    for name in list(cells):
        values, own = cells.pop(name), labels.get(name, {})
        present = set(values) - {None, ""}
        used = {code: label for code, label in own.items() if code in present}
        if used and (len(present) - len(used) > MOST_UNLABELED or _must_be_numbers(name, request)):
            cautions += [_numbers_kept(name, used)] if count_wanted([name], request.wanted) else []
        elif used:
            texts = {value: used.get(value) or spelling.tidy(value) for value in present}
            values = [texts.get(value) for value in values]
        columns.append(pa.array([None if value == "" else value for value in values], None if present else pa.string()))
    relation = request.workspace.engine.from_arrow(pa.table(columns, names=about.column_names))
    return SourceTable(frame=with_names(relation, about.column_names), files=files, cautions=cautions)


def _read(read: Any, path: Path, request: SourceRequest) -> tuple[dict[str, list[Any]], Any]:
    named = request.config.encoding
    encoding = None if named is None else codecs.lookup(known_encoding(named)).name
    try:
        cells, about = read(str(path), encoding=encoding, output_format="dict")
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        is_text = isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error)
        remedy = f"Name its encoding, such as {EXAMPLES}." if is_text else "Save it again, or export it as CSV."
        raise InputError(f"{path.name} cannot be read ({error}). {remedy}") from None
    return cells, about


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    beside = {file.name.lower(): file for file in path.parent.iterdir()}
    return beside.get(f"{path.stem.lower()}.sas7bcat") or beside.get("formats.sas7bcat")


def _format_name(written: str) -> str:
    """Without the width in SEXF8., since a SAS format's name never ends in a digit."""
    return written.rstrip("0123456789.").upper()


def _must_be_numbers(name: str, request: SourceRequest) -> bool:
    config = request.config
    banded = [spec.rpartition(":")[0] for spec in [*config.sensitive, *config.strata]]
    banded += [re.split("[<>≤≥]", text)[0] for text in config.where if re.search("[<>≤≥]", text) and "<>" not in text]
    return bool(
        count_wanted([name], [*filter(None, [config.score, config.count, config.selected, config.weight]), *banded])
    )


def _numbers_kept(name: str, labels: Labels) -> str:
    codes = listing((f"{spelling.tidy(code)} is “{label}”" for code, label in labels.items()), most=5)
    return (
        f"{name} was read as numbers, though some have labels ({codes}). If one of them stands for no answer, "
        f"leave it out with --exclude {name}=NUMBER."
    )
