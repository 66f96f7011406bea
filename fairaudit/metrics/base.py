"""What every metric is, and the simplest kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from fairaudit.config import Options
from fairaudit.evidence.evidence import Evidence, Need
from fairaudit.evidence.groups import Attribute, Group
from fairaudit.schema import Caution, Chart, Measurement, MetricInfo, Table, Unit, Waterfall
from fairaudit.stats import Estimate

Result = Measurement | Chart | Table | Waterfall | Caution
_MEASUREMENTS = TypeAdapter(list[Measurement])
_SHOWN = ("name", "title", "meaning", "unit", "section", "ranks_models", "drawn", "on_request")


@dataclass(kw_only=True, eq=False)
class Metric(ABC):
    """Anything that an audit measures. A subclass supplies `measure`.

    Attributes:
        name: What profiles, options and report.json call it.
        title: Its heading in the report.
        meaning: One plain line for the report.
        needs: Any of label, decision, score, model, features, strata, budget, classification and regression. An
            audit that lacks one lists the metric as not assessed.
        unit: How it is printed: number, share, points, ratio, people, p-value or yes-no.
        section: The title of a report section of its own, shared with other metrics that give the same one.
        ranks_models: Whether the comparison of mitigators has a column for it.
        drawn: False keeps its values to report.json, so that only its tables and charts are shown.
        on_alternatives: False for a metric that is about the data, or too slow to repeat for every mitigator.
        on_request: True for a specialist's metric, which is measured only when the profile or `--require` names it.
        on_estimated_groups: Whether it is right for groups that are known only as probabilities, which have no rows.
        options: Its own options, if it has any.
    """

    name: str
    title: str
    meaning: str
    needs: Set[Need] = frozenset()
    unit: Unit = "number"
    section: str | None = None
    ranks_models: bool = False
    drawn: bool = True
    on_alternatives: bool = True
    on_request: bool = False
    on_estimated_groups: bool = False
    options: type[Options] | None = None

    @abstractmethod
    def measure(self, evidence: Evidence) -> Iterable[Result]:
        """Give measurements, charts, tables and cautions. Raise `NotApplicable` for an audit that does not suit."""

    def measurement(self, subject: Group | Attribute, estimate: Estimate, **more: Any) -> Measurement:
        """This metric's value for a group, or over an attribute's groups. `more` sets further fields, such as scope."""
        where = {"attribute": subject.attribute, "group": subject.name} if isinstance(subject, Group) else {}
        figures = {name: getattr(estimate, name) for name in Estimate.__match_args__}
        return Measurement.model_validate({"metric": self.name, "attribute": subject.name} | where | figures | more)

    def measurements(self, groups: Iterable[Group], estimate: Estimate, **more: Any) -> list[Measurement]:
        """The same for many groups, from arrays with an entry for each."""
        rows = [{"metric": self.name, "attribute": group.attribute, "group": group.name} for group in groups]
        for name, values in [*((name, getattr(estimate, name)) for name in Estimate.__match_args__), *more.items()]:
            column = values.tolist() if isinstance(values, np.ndarray) else [values] * len(rows)
            for row, value in zip(rows, column, strict=True):
                if value is not None and value == value:
                    row[name] = value
        return _MEASUREMENTS.validate_python(rows)

    def describe(self, **more: Any) -> MetricInfo:
        return MetricInfo(**{name: getattr(self, name) for name in _SHOWN}, **more)


@dataclass(kw_only=True, eq=False)
class Summary(Metric):
    """One value for each attribute.

    Attributes:
        compute: Takes an `Attribute` and returns its `Estimate`.
    """

    compute: Callable[[Attribute], Estimate]

    def measure(self, evidence: Evidence) -> Iterable[Result]:
        return [self.measurement(attribute, self.compute(attribute)) for attribute in evidence.attributes]
