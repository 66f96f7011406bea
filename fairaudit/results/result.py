"""What `fairaudit.audit` returns."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from fairaudit.config import Config, validate
from fairaudit.errors import InputError, one_line
from fairaudit.schema import AuditVerdict, Measurement, Report

if TYPE_CHECKING:
    import pandas as pd


class ExitCode(IntEnum):
    RAN = 0
    GATE_TRIPPED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3


@dataclass(eq=False, repr=False)
class AuditResult:
    """`report` is everything in report.json, and `models` has each mitigator's chosen model."""

    report: Report
    config: Config = field(default_factory=Config)
    models: dict[str, Any] = field(default_factory=dict)
    #: Further files to save, by their path in the folder.
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> AuditResult:
        """Read a report.json."""
        try:
            content = json.loads(Path(path).read_bytes())
            version = content.get("schema_version") if isinstance(content, dict) else None
            if isinstance(version, int) and version > 1:
                raise InputError(f"{path} was written by a later fairaudit (schema {version}). Upgrade to read it.")
            return cls(Report.model_validate(content))
        except InputError:
            raise
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        except (OSError, ValueError) as error:
            cause = one_line(error)
        raise InputError(f"cannot read {path} as a report ({cause}). Give the report.json that an audit wrote.")

    @property
    def verdict(self) -> AuditVerdict:
        return self.report.verdict

    @property
    def complete(self) -> bool:
        return self.report.complete

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """A row for each measurement, with report.json's fields as its columns."""
        import pandas as pd

        frame = pd.DataFrame([vars(each) for each in self.report.measurements], columns=list(Measurement.model_fields))
        return frame.astype(
            dict.fromkeys(["value", "low", "high", "p_value", "p_holm", "unknown_low", "unknown_high"], float)
        )

    @property
    def exit_code(self) -> ExitCode:
        """What ``fairaudit run`` exits with, given `fail_on`."""
        if not self.complete:
            return ExitCode.INCOMPLETE
        return ExitCode.GATE_TRIPPED if self.report.trips(self.config.fail_on) else ExitCode.RAN

    def save(self, folder: str | os.PathLike[str] | None = None, format: str | list[str] | None = None) -> list[Path]:
        """Write the report's files, and return their paths. The defaults are the `out` and `format` options.

        Where WeasyPrint cannot load, the other formats are written and then `PdfUnavailable` is raised.
        """
        from fairaudit.report.files import save_report

        formats = self.config.format if format is None else validate(Config, {"format": format}).format
        target, data = Path(folder or self.config.out).expanduser(), self.config.data
        for kind in formats if isinstance(data, str | os.PathLike) else ():
            if Path(data).expanduser().resolve() == (target / f"report.{kind}").resolve():
                raise InputError(f"the report would overwrite the data, {data}. Choose another folder with --out.")
        return save_report(self.report, target, formats, self.files, self.config.templates)

    def __repr__(self) -> str:
        return f"<AuditResult {self.verdict}: {self.report.headline}>"

    def _repr_html_(self) -> str:
        from fairaudit.report.html import render_html

        # A frame keeps the report's styles and the notebook's apart.
        page = escape(render_html(self.report, templates=self.config.templates))
        return f'<iframe sandbox title="Audit report" srcdoc="{page}" style="width:100%;height:48em;border:0"></iframe>'
