"""The measurements as CSV, for a spreadsheet."""

import csv
import io

from fairaudit.schema import Measurement, Report


def render_csv(report: Report) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(Measurement.model_fields)
    writer.writerows([_inert(value) for _, value in each] for each in report.measurements)
    # Without a byte-order mark, Excel reads accents wrongly.
    return text.getvalue().encode("utf-8-sig")


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
