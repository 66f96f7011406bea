"""What every metric is, and the two simplest kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass

from fairaudit.config import Options
from fairaudit.evidence.gathering import Evidence, Need
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.schema import Caution, Chart, Measurement, MetricInfo, Table, Unit
from fairaudit.stats import Estimate

Result = Measurement | Chart | Table | Caution


@dataclass(kw_only=True, eq=False)
class Metric(ABC):
    """`meaning` is one plain line for the report. A metric whose `needs` are not met is not assessed."""

    name: str
    title: str
    meaning: str
    needs: Set[Need] = frozenset()
    unit: Unit = "number"
    #: The title of a report section of its own, shared with other metrics that give the same one.
    section: str | None = None
    #: Whether the comparison of mitigators has a column for it: its value for everyone, or over an attribute.
    ranks_models: bool = False
    #: False keeps its values to report.json, for a metric that returns a `Table` of what is worth showing.
    drawn: bool = True
    #: False for a metric that is about the data, or too slow to repeat for every mitigator.
    on_alternatives: bool = True
    #: True for a specialist's metric, which is measured only when the profile or --require names it.
    on_request: bool = False
    #: Whether it is right for groups that are known only as probabilities. These have no rows.
    on_estimated_groups: bool = False
    options: type[Options] | None = None

    @abstractmethod
    def measure(self, evidence: Evidence) -> Iterable[Result]:
        """Raise `NotApplicable` for an audit that this metric does not suit."""

    def measurement(self, subject: Group | Attribute, estimate: Estimate, **more: object) -> Measurement:
        """This metric's value for a group, or over an attribute's groups."""
        is_group = isinstance(subject, Group)
        return Measurement.model_validate(
            {
                "metric": self.name,
                "attribute": subject.attribute if isinstance(subject, Group) else subject.name,
                "group": subject.name if is_group else None,
                "value": estimate.value,
                "low": estimate.low,
                "high": estimate.high,
                "n": estimate.n,
                "count": estimate.count,
                "note": estimate.note,
            }
            | more
        )

    def describe(self) -> MetricInfo:
        fields = ("name", "title", "meaning", "unit", "section", "ranks_models", "drawn", "on_request")
        return MetricInfo(**{name: getattr(self, name) for name in fields})


@dataclass(kw_only=True, eq=False)
class Statistic(Metric):
    """A value for everyone and for each group."""

    compute: Callable[[Group], Estimate]

    def measure(self, evidence: Evidence) -> Iterable[Result]:
        return [self.measurement(group, self.compute(group)) for group in evidence.groups]


@dataclass(kw_only=True, eq=False)
class Summary(Metric):
    """One value for each attribute."""

    compute: Callable[[Attribute], Estimate]

    def measure(self, evidence: Evidence) -> Iterable[Result]:
        return [self.measurement(attribute, self.compute(attribute)) for attribute in evidence.attributes]
