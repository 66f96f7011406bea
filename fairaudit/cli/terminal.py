"""What the commands print."""

from __future__ import annotations

import math
import re
import shutil
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fairaudit.registry import Registry
    from fairaudit.schema import Report

_COLORS = {"fail": "red", "pass": "green"}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
#: A log hears of a long step no more often than this.
LOG_SECONDS = 10
MOST_FINDINGS = 4


def say(text: str = "", first: str = "", **style: Any) -> None:
    """A wrapped paragraph. Text from users' files cannot drive the terminal."""
    width = min(shutil.get_terminal_size((100, 24)).columns, 110)
    text, encoding = _CONTROL.sub("?", text), sys.stdout.encoding or "utf-8"
    lines = textwrap.fill(text, width, initial_indent=first, subsequent_indent=" " * len(first), break_on_hyphens=False)
    click.secho(lines.encode(encoding, "replace").decode(encoding), **style)


def complain(text: str) -> None:
    click.echo(_CONTROL.sub("?", text), err=True)


@contextmanager
def progress() -> Iterator[Callable[..., None]]:
    """A spinner with the current step, and a bar where that has a total. A log gets a line for those alone."""
    if not sys.stderr.isatty():
        yield _log_line()
        return
    from rich.columns import Columns
    from rich.console import Console
    from rich.progress_bar import ProgressBar
    from rich.text import Text

    def show(step: str, done: int = 0, total: int = 0) -> None:
        bar = Columns([Text(step), ProgressBar(total, done, width=24), Text(f"{done:,} of {total:,}")])
        status.update(bar if total else Text(step))

    with Console(stderr=True).status("Starting") as status:
        yield show


def _log_line() -> Callable[..., None]:
    written: dict[str, float] = {}

    def write(step: str, done: int = 0, total: int = 0) -> None:
        if total and time.monotonic() - written.get(step, -math.inf) >= LOG_SECONDS:
            written[step] = time.monotonic()
            print(f"{step} ({done:,} of {total:,} done)", file=sys.stderr, flush=True)

    return write


def summarise(report: Report) -> None:
    from fairaudit.formats import series
    from fairaudit.report.building.subject import EACH_ROW
    from fairaudit_templates.layout.page_one import explanation, failing, unassessed
    from fairaudit_templates.layout.view import View

    subject, left_out = report.subject, report.rows.read - report.rows.audited
    say(subject.title, bold=True)
    view, rows = View(report), f"{report.rows.audited:,} rows from " if subject.id else ""
    say(f"{rows}{report.people.audited:,} {subject.people} audited. {subject.outcome}")
    if EACH_ROW in subject.notes:
        say(f"{EACH_ROW} If some have several rows, name their column with --id.")
    if left_out:
        reasons = [f"{lost.count:,} {lost.reason[0].lower()}{lost.reason[1:]}" for lost in report.rows.left_out]
        verb = "was" if left_out == 1 else "were"
        say(f"Of {report.rows.read:,} rows, {left_out:,} {verb} left out: {'; '.join(reasons)}.")
    say()
    verdict = report.verdict.replace("-", " ").upper() + ("" if report.complete else " (INCOMPLETE)")
    say(f"{verdict}: {report.headline}", bold=True, fg=_COLORS.get(report.verdict, "yellow"))
    if names := failing(view):
        say(f"Failing groups: {names}.")
    findings = [finding for finding in report.findings if finding.verdict == report.findings[0].verdict]
    for position, finding in enumerate(findings[:MOST_FINDINGS], start=1):
        strata = finding.failing_strata if finding.failing_strata != [finding.stratum] else []
        say(finding.sentence + (f" It fails in {series(strata, 8)}." if strata else ""), f"  {position}. ")
    if len(findings) > MOST_FINDINGS:
        say(f"The report has {len(findings) - MOST_FINDINGS} more.", "     ")
    if why := explanation(view):
        say(why, "  ")
    if report.profile.notice:
        say(report.profile.notice)
    for acceptance in report.accepted:
        say(acceptance.sentence)
    if report.baseline:
        say()
        say(report.baseline.conclusion, bold=report.baseline.worsened)
    if report.mitigation:
        say()
        name = report.mitigation.recommended
        say(f"{f'Recommended alternative ({name})' if name else 'Alternative'}: {report.mitigation.conclusion}")
    if report.candidates:
        say()
        for candidate in report.candidates.others:
            say(candidate.sentence)
    if notes := [*report.cautions, *unassessed(view)]:
        say()
    for note in notes:
        say(note, "  - ")


def list_files(paths: Sequence[Path]) -> None:
    if not paths:
        return
    models = [path for path in paths if path.suffix == ".skops"]
    lines = [f"Wrote {path}" for path in paths if len(models) < 3 or path not in models]
    lines += [f"Wrote {len(models)} models in {models[0].parent}"] if len(models) > 2 else []
    click.echo("\n".join(["", *lines]))


def list_plugins(registry: Registry) -> None:
    from fairaudit.registry import KINDS

    for plugin in registry.plugins:
        say(f"{plugin.name} ({plugin.package} {plugin.version})", bold=True)
        for kind in KINDS:
            for offer in map(getattr(registry, kind).get, getattr(plugin, kind)):
                text = f"{offer.description} {offer.credit}" if kind == "datasets" else offer.meaning
                say(f"{offer.name}: {text}", f"  {kind.removeprefix('model_')[:-1]:<11}")
    for failure in registry.failures:
        say(f"{failure.name} {failure.error}", "BROKEN: ", fg="red")
