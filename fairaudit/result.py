"""What `fairaudit.audit` returns."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fairaudit.checks.gate import ExitCode, exit_code
from fairaudit.config import Config, validate
from fairaudit.report.spreadsheet import as_columns
from fairaudit.report.stored import read_json
from fairaudit.schema import AuditVerdict, Report

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class AuditResult:
    """A finished audit.

    Attributes:
        report: Everything that report.json holds.
        config: The audit's options.
        models: Each mitigator's chosen model, by its name.
        files: Further files that `save` writes, by their path in the folder.
    """

    report: Report
    config: Config = field(default_factory=Config)
    models: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> AuditResult:
        """Read a report.json."""
        return cls(read_json(Path(path)))

    @property
    def verdict(self) -> AuditVerdict:
        """One of "pass", "fail", "inconclusive" and "not-assessed"."""
        return self.report.verdict

    @property
    def complete(self) -> bool:
        """Whether every plugin ran."""
        return self.report.complete

    @cached_property
    def measurements(self) -> pd.DataFrame:
        """A row for each measurement. Its columns are report.json's fields, and each key of a scope that occurs."""
        import pandas as pd

        numbers = ["value", "low", "high", "count", "p_value", "p_holm", "people_needed", "unknown_low", "unknown_high"]
        kinds = {"n": int} | dict.fromkeys(numbers, float)
        columns = {name: np.array(values, kinds.get(name, object)) for name, values in as_columns(self.report).items()}
        return pd.DataFrame(columns, copy=False)

    @property
    def exit_code(self) -> ExitCode:
        """What `fairaudit run` exits with, given `fail_on`."""
        return exit_code(self.report)

    def save(self, folder: str | os.PathLike[str] | None = None, format: str | list[str] | None = None) -> list[Path]:
        """Write the report's files, and return their paths. The defaults are the `out` and `format` options.

        Where WeasyPrint cannot load, the other formats are written and then `PdfUnavailable` is raised.
        """
        from fairaudit.report.files import refuse_overwriting, save_report

        formats = self.config.format if format is None else validate(Config, {"format": format}).format
        target = Path(folder or self.config.out).expanduser()
        refuse_overwriting(self.config, target, formats)
        return save_report(self.report, target, formats, self.files, self.config.templates)

    def __repr__(self) -> str:
        return f"<AuditResult {self.verdict}: {self.report.headline}>"

    def _repr_html_(self) -> str:
        from fairaudit.report.html import render_html

        # A frame keeps the report's styles and the notebook's apart.
        page = escape(render_html(self.report, templates=self.config.templates))
        return f'<iframe sandbox title="Audit report" srcdoc="{page}" style="width:100%;height:48em;border:0"></iframe>'
