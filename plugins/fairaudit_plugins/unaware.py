"""Retraining without the sensitive columns."""

from fairaudit import hookimpl


@hookimpl
def fairaudit_mitigators():
    return []
