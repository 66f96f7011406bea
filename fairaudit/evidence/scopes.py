"""Scopes: labelled parts or views of an audit, which the ordinary metrics measure."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fairaudit.schema import Measurement, ScopeKey


@dataclass(frozen=True, kw_only=True)
class Scope:
    """Which part or view of the audit some evidence is. The default is the whole audit.

    Attributes:
        model: Whose decisions these are: "audited", or on the held-out people "unmitigated" or a mitigator's name.
        labels: What sets these people apart, such as {"period": "2026-08"}.
    """

    model: str = "audited"
    labels: Mapping[ScopeKey, str] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        """Whether it is the whole audit."""
        return self.model == "audited" and not self.labels

    def stamp(self, measurement: Measurement) -> Measurement:
        """The measurement, labelled as one of this scope."""
        return measurement.model_copy(update={"model": self.model, "scope": {**self.labels, **measurement.scope}})
