"""The data file in a zip archive."""

import zipfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

import narwhals as nw

from fairaudit import InputError, SourceRequest, SourceTable
from fairaudit.errors import listing
from fairaudit_plugins.sources.columns import best_fitting, count_wanted
from fairaudit_plugins.sources.signatures import refuse_other_formats

MAX_UNPACKED_BYTES = 1 << 30
MAX_FILES = 200
DATABASES = (".db", ".sqlite", ".sqlite3", ".duckdb")
UNPACK = "Unpack it, and give the data file, or a pattern such as '*.csv' for several."


def read_archive(request: SourceRequest) -> SourceTable:
    name = request.path.name
    refuse_other_formats(request.path, "zip")
    files = _unpack(request.path, request.workspace.new_path())
    endings = (*DATABASES, *(suffix.lower() for source in request.sources for suffix in source.suffixes))
    files = {member: file for member, file in files.items() if file.suffix.lower() != ".zip"}
    known = {member: file for member, file in files.items() if file.name.lower().endswith(endings)}
    if not known and len(files) != 1:
        held = f" It holds {listing(files)}." if files else ""
        raise InputError(f"{name} has no data file that fairaudit reads.{held} {UNPACK}")

    tables: dict[str, SourceTable] = {}
    refusals: dict[str, InputError] = {}
    for member, file in (known or files).items():
        try:
            tables[member] = request.read_file(file)
        except InputError as refusal:
            refusals[member] = refusal
    columns = {member: nw.from_native(table.frame).columns for member, table in tables.items()}
    best = best_fitting(columns, request.wanted)
    if refusals and not any(count_wanted(columns[member], request.wanted) for member in best):
        raise InputError(f"in {name}, " + " Also, ".join(map(str, list(refusals.values())[:3])))
    if len(best) > 1:
        raise InputError(f"{name} has several files that could be the data ({listing(best)}). {UNPACK}")

    cautions = [*tables[best[0]].cautions]
    if len(tables) > 1:
        cautions.append(f"Of the files in {name}, only {best[0]} was read, since it has the columns that were named.")
    if refusals:
        cautions.append(f"{listing(refusals)} in {name} could not be read, and only {best[0]} was audited.")
    return replace(tables[best[0]], name=name, files=[request.path], cautions=cautions)


def _unpack(path: Path, folder: Path) -> dict[str, Path]:
    """Each file by its name in the archive.

    zipfile keeps a file inside the folder whatever its name, makes no links, and reads no more than the stated size.
    """
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir() and not _is_litter(member.filename)]
        if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path.name} unpacks to {size / 2**30:.1f} GB, and the limit is 1 GB. {UNPACK}")
        if len(members) > MAX_FILES:
            raise InputError(f"{path.name} holds {len(members):,} files, and the limit is {MAX_FILES}. {UNPACK}")
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{path.name} is locked with a password. {UNPACK}")
        try:
            files = {member.filename: Path(archive.extract(member, folder)) for member in members}
        except NotImplementedError:
            raise InputError(f"{path.name} is compressed in a way that Python cannot undo. {UNPACK}") from None
    if len(set(files.values())) < len(members):
        raise InputError(f"{path.name} holds two files of the same name. {UNPACK}")
    return files


def _is_litter(name: str) -> bool:
    """What macOS, Windows and Office leave beside files."""
    path = PurePosixPath(name.replace("\\", "/"))
    is_hidden = path.name.startswith((".", "~$")) or path.name.lower() in ("thumbs.db", "desktop.ini")
    return is_hidden or "__MACOSX" in path.parts
