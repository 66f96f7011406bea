"""Writing the report's files: all of them or none."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from fairaudit.config import Config
from fairaudit.errors import InputError, PdfUnavailable
from fairaudit.readers import as_path
from fairaudit.report.junit import render_junit
from fairaudit.report.spreadsheet import render_csv
from fairaudit.report.stored import render_json
from fairaudit.schema import Report

_DATA = {"json": ("json", render_json), "csv": ("csv", render_csv), "junit": ("xml", render_junit)}


def refuse_overwriting(config: Config, folder: Path, formats: Collection[str]) -> None:
    """A gate whose baseline is replaced would trip once, and then take the worsening for normal."""
    written = [file for kind in formats if (file := folder.expanduser() / f"report.{kind}").is_file()]
    for name, path in [("data", as_path(config.data)), ("baseline", as_path(config.baseline))]:
        if written and path and os.path.isfile(path) and any(map(path.samefile, written)):  # noqa: PTH113
            raise InputError(f"the report would overwrite the {name}, {path}. Choose another folder with --out.")


def save_report(
    report: Report, folder: Path, formats: Collection[str], others: Mapping[str, bytes], templates: Path | None
) -> list[Path]:
    files: dict[str, bytes] = {}
    no_pdf = None
    documents = ["report", "summary"] if report.profile.public_summary else ["report"]
    for name in documents if {"html", "pdf"} & set(formats) else ():
        from fairaudit.report.html import render_html
        from fairaudit.report.pdf import render_pdf

        html = render_html(report, f"{name}.html", templates)
        if "html" in formats:
            files[f"{name}.html"] = html.encode()
        try:
            files |= {f"{name}.pdf": render_pdf(html)} if "pdf" in formats else {}
        except PdfUnavailable as error:
            no_pdf = error
    files |= {f"report.{suffix}": render(report) for kind, (suffix, render) in _DATA.items() if kind in formats}
    written = write_files(folder, files | dict(others))
    if no_pdf:
        # An earlier audit's PDF must not pass for this one's.
        for name in documents:
            if written and (earlier := folder / f"{name}.pdf").exists():
                earlier.replace(folder / f"{name}.earlier.pdf")
        no_pdf.written = written
        raise no_pdf
    return written


def write_files(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Everything is on the disk before the first earlier file is replaced."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".writing-") as staging:
            for index, (name, content) in enumerate(files.items()):
                Path(staging, str(index)).write_bytes(content)
                if (folder / name).is_dir():
                    raise IsADirectoryError(0, f"{name} is a folder")
                (folder / name).parent.mkdir(exist_ok=True)
            for index, name in enumerate(files):
                Path(staging, str(index)).replace(folder / name)
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. Close any program that has the report open, free some "
            "space, or choose another folder with --out."
        ) from None
    return [folder / name for name in files]
