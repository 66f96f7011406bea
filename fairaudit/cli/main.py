"""The commands."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairaudit.cli.new_plugin import new_plugin
from fairaudit.cli.options import config_options
from fairaudit.config import load_config, validate
from fairaudit.errors import InputError, PdfUnavailable, one_line

if TYPE_CHECKING:
    from fairaudit.result import AuditResult


@contextmanager
def _stopping_in_order() -> Iterator[None]:
    """SIGTERM and SIGHUP would end Python at once, and leave copies of the data in the temporary folder."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        # Libraries, and the guards around plugins, let this one exception through.
        raise KeyboardInterrupt

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in known if is_main and signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            sys.exit(128 + received[0])


class Commands(click.Group):
    """Exit code 1 means that the gate tripped, so no other trouble may end with it, as Python and Click would."""

    def invoke(self, context: click.Context) -> Any:
        from fairaudit.cli.terminal import complain

        try:
            with _stopping_in_order():
                return super().invoke(context)
        except InputError as error:
            complain(f"Error: {error}")
            sys.exit(2)
        except KeyboardInterrupt:
            complain("Interrupted.")
            sys.exit(130)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if context.params["debug"]:
                raise
            complain(f"Error: the audit stopped on {one_line(error)}\nFor the traceback, run: fairaudit --debug ...")
            sys.exit(3)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="fairaudit-framework", prog_name="fairaudit")
@click.option("--debug", is_flag=True, help="Show the traceback of an unexpected error, or of a plugin's.")
def main(debug: bool) -> None:
    """Audit a model or its recorded decisions for disparities between groups.

    \b
    Try it:  fairaudit run --data adult --model boosting
    """
    if debug:
        logger, handler = logging.getLogger("fairaudit"), logging.StreamHandler()
        logger.setLevel(logging.DEBUG)
        logger.addHandler(handler)
        click.get_current_context().call_on_close(lambda: logger.removeHandler(handler))


@main.command(params=config_options())
@click.argument("file", metavar="[AUDIT.toml]", required=False, type=click.Path(path_type=Path))
def run(file: Path | None, **flags: Any) -> None:
    """Run an audit and write its report. Flags override the file.

    \b
    Exit codes: 0 the audit ran, 1 the gate tripped, 2 bad input, 3 the audit is incomplete.
    """
    from fairaudit.cli import terminal
    from fairaudit.report.files import refuse_overwriting
    from fairaudit.runner import steps

    if file and file.suffix.lower() != ".toml":
        # An address may hold a password.
        shown = str(file) if os.path.isfile(file) else "DATA"  # noqa: PTH113 (a long address makes Path raise)
        raise InputError(f"the argument of run is a .toml file of options. To audit data, write: --data {shown}")
    config = load_config(file, {name: value for name, value in flags.items() if value not in ((), False)})
    refuse_overwriting(config, config.out, config.format)
    with terminal.progress() as progress:
        result = steps.run(config, (), file.parent if file else Path(), progress)
    terminal.summarise(result.report)
    sys.exit(_save(result) or result.exit_code)


@main.command()
@click.argument("file", metavar="REPORT.json", type=click.Path(path_type=Path))
@click.option("--out", metavar="DIR", help="Default: the folder that has the file.")
@click.option("--format", "formats", metavar="LIST", default="html,pdf", show_default=True)
@click.option("--templates", metavar="DIR", help="Templates that extend or replace the built-in ones.")
def report(file: Path, out: str | None, formats: str, templates: str | None) -> None:
    """Draw a report again from its report.json."""
    from fairaudit.config import Config
    from fairaudit.result import AuditResult

    stored = AuditResult.load(file / "report.json" if file.is_dir() else file)
    options = {"out": out or (file if file.is_dir() else file.parent), "format": formats, "templates": templates}
    sys.exit(_save(AuditResult(stored.report, validate(Config, options))))


@main.command()
def plugins() -> None:
    """List what the installed plugins offer."""
    from fairaudit.cli.terminal import list_plugins
    from fairaudit.registry import Registry

    registry = Registry()
    list_plugins(registry)
    sys.exit(3 if registry.failures else 0)


@main.command()
@click.argument("name", required=False)
def profiles(name: str | None) -> None:
    """List the profiles, or print one to copy and change."""
    from fairaudit.cli.terminal import say
    from fairaudit.profiles import built_in, find_profile, load_profile

    if name:
        click.echo(find_profile(name).read_bytes(), nl=False)
        return
    for profile in map(load_profile, built_in()):
        dated = f" Sources as of {profile.date}." if profile.date else ""
        say(f"{profile.title}. {profile.description}{dated}", f"{profile.name:<15}")


@main.command(params=[option for option in config_options() if option.name in ("sheet", "table", "query", "encoding")])
@click.argument("data", metavar="FILE")
@click.option("--out", metavar="FILE", default="audit.toml", show_default=True, type=click.Path(path_type=Path))
def init(out: Path, **reading: Any) -> None:
    """Write a commented audit.toml from the data's columns and values."""
    from fairaudit.cli.starter import starter
    from fairaudit.report.files import write_files

    if out.exists():
        raise InputError(f"{out} already exists. Remove it, or choose another name with --out.")
    write_files(out.parent, {out.name: starter(load_config(None, reading), out.parent).encode()})
    click.echo(f"Wrote {out}. Check its guesses and fill in the rest, then run: fairaudit run {out}")


main.add_command(new_plugin)


def _save(result: AuditResult) -> int:
    from fairaudit.checks.gate import ExitCode
    from fairaudit.cli import terminal

    try:
        with terminal.progress() as progress:
            progress("Writing the report")
            written = result.save()
    except PdfUnavailable as error:
        terminal.list_files(error.written)
        terminal.complain(f"Error: {error}\nThen run: fairaudit report {result.config.out / 'report.json'}")
        return ExitCode.INCOMPLETE
    terminal.list_files(written)
    return ExitCode.RAN
