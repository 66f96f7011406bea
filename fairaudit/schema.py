"""What report.json holds. The report is drawn from this alone."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Verdict = Literal["pass", "fail", "inconclusive"]
AuditVerdict = Literal["pass", "fail", "inconclusive", "not-assessed"]
GroupUse = Literal["never", "training", "decision"]
Unit = Literal["share", "points", "ratio", "number", "people", "p-value", "yes-no"]
AcceptanceStatus = Literal["holds", "expired", "exceeded", "not-failing"]
ScopeKey = Literal["stage", "by", "period", "class", "top", "feature", "subgroup"]

#: JSON has no NaN or infinity, so an undefined or unbounded value is null.
Number = Annotated[float | None, BeforeValidator(lambda x: float(x) if x is not None and math.isfinite(x) else None)]
People = Annotated[int, BeforeValidator(lambda x: round(x))]
PeopleOrNone = Annotated[int | None, BeforeValidator(lambda x: None if x is None or x != x else round(x))]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, use_attribute_docstrings=True)


class Measurement(Record):
    """One figure. No two have the same model, metric, attribute, group and scope."""

    model: str = "audited"
    """audited, a mitigator's name, or unmitigated for the audited system on the held-out rows."""
    metric: str
    """The metric's name."""
    attribute: str | None = None
    """A column, 'race & sex' for an intersection, or null for everyone."""
    group: str | None = None
    """Null for a summary over the attribute's groups."""
    reference: str | None = None
    """The group that it is compared with."""
    value: Number = None
    """Null where undefined, and the note says why."""
    low: Number = None
    """The 95% interval's lower end. Null where there is no bound."""
    high: Number = None
    """Its upper end, likewise."""
    n: People = 0
    """The people in the value's denominator."""
    count: PeopleOrNone = None
    """The people in a rate's numerator."""
    p_value: Number = None
    """Of the difference from the reference, uncorrected."""
    p_holm: Number = None
    """The p-value after Holm's correction over the profile's checks."""
    past_limit: bool | None = None
    """For a checked metric, whether the value is past the limit."""
    verdict: Verdict | None = None
    """For a checked metric, the verdict over all the group's pairs."""
    people_needed: PeopleOrNone = None
    """Roughly how many more people, across the two groups, would settle an inconclusive check."""
    unknown_low: Number = None
    """The least that a comparison could be, however the people of unknown group are placed."""
    unknown_high: Number = None
    """The most that it could be."""
    note: str | None = None
    """Why it is undefined, or the pair that decided the verdict."""
    scope: dict[ScopeKey, str] = Field(default_factory=dict)
    """The part of the audit that it is about, such as {"feature": "income"}. Empty for the whole."""


class Point(Record):
    """A point of a chart, at `x` and `y`, with an interval on `y` from `low` to `high` if it has one."""

    x: float
    y: float
    low: Number = None
    high: Number = None


class Series(Record):
    """One line of a chart: the `name` in its key, which is usually a group's, and its `points`."""

    name: str
    points: list[Point]


class Chart(Record):
    """Lines over a numeric axis, which the report draws beside the metric that returned them.

    Attributes:
        metric: The audit fills this in.
        attribute: The attribute in whose section it goes, or None for everyone's.
        title, x_label, y_label: Its heading, and those of its axes.
        x_unit, y_unit: How each axis's numbers are printed.
        series: The lines.
        guide: A dashed line to compare the series with.
    """

    metric: str = ""
    attribute: str | None = None
    title: str
    x_label: str
    y_label: str
    x_unit: Unit = "number"
    y_unit: Unit = "number"
    series: list[Series]
    guide: list[Point] = []


class Column(Record):
    """A column of a `Table`: its `title`, and the `unit` in which its numbers are printed."""

    title: str
    unit: Unit | Literal["text"] = "text"


class Table(Record):
    """Figures that are not one value for each group. The report shows it where it would a chart.

    Attributes:
        metric, attribute: As for a `Chart`.
        title, note: Its heading, and a line under that.
        columns, rows: Each row has a cell of text or a number for each column.
    """

    metric: str = ""
    attribute: str | None = None
    title: str
    note: str | None = None
    columns: list[Column]
    rows: list[list[str | Number]]


class Bar(Record):
    """A bar of a `Waterfall`: its `name` and `value`, any interval from `low` to `high`, and a short `remark`."""

    name: str
    value: float
    low: Number = None
    high: Number = None
    remark: str | None = None


class Waterfall(Record):
    """A figure split into parts that add up to it. The report shows it where it would a chart.

    Attributes:
        metric, attribute: As for a `Chart`.
        title, note: Its heading, and a line under that.
        unit: How its numbers are printed.
        bars: The parts. Each is drawn from where the one before it ends.
        total: What they add up to.
        summary: One plain sentence. Page 1 shows that of the first attribute with a finding.
    """

    metric: str = ""
    attribute: str | None = None
    title: str
    note: str | None = None
    unit: Unit = "number"
    bars: list[Bar]
    total: Bar
    summary: str | None = None


class Caution(Record):
    """A sentence of `text` for page 1, to be read before relying on the verdict. The audit fills in `metric`."""

    metric: str = ""
    text: str


class MetricInfo(Record):
    name: str
    title: str
    meaning: str
    unit: Unit
    parity: float | None = None
    """For a comparison, its value when two groups are alike."""
    rate: str | None = None
    """For a comparison, the metric whose values it compares."""
    numerator: str | None = None
    """For a rate, the heading over its counts."""
    pooled: str | None = None
    """For a like-for-like comparison, the one that ignores the strata."""
    section: str | None = None
    on_request: bool = False
    """Whether it was measured only because it was asked for."""
    ranks_models: bool = False
    """Whether the comparison of mitigators shows it."""
    drawn: bool = True
    """Whether the report tabulates its values itself."""


class GroupInfo(Record):
    name: str
    parts: list[str]
    n: People
    persons: PeopleOrNone = None
    """Where people have several rows, so that n counts rows: the number of different people."""
    large: bool
    unknown: bool = False
    excluded: bool = False
    """Counted but not compared, for being under the share that --exclude-below gives."""


class AttributeInfo(Record):
    name: str
    columns: list[str]
    groups: list[GroupInfo]
    reference: str | None
    reference_is_named: bool
    protects_older: bool = False
    """Whether only older bands are checked, against younger ones."""
    estimated: bool = False
    """Whether its groups are known only as probabilities."""
    crowded: bool = False
    """Whether it has so many groups that only the metrics which the profile or --require names were measured."""
    verdict: AuditVerdict = "not-assessed"
    too_small: list[str] = []
    """The small groups on which a check is inconclusive, and none fails or has a lead."""
    unknown_values: list[str] = []
    """The values that were taken to mean that the group is not known."""
    merged_spellings: dict[str, list[str]] = {}


class CheckInfo(Record):
    metric: str
    at_least: Number = None
    at_most: Number = None
    verdict: AuditVerdict


class PairResult(Record):
    """A check on one pair of groups, over all their people or within one stratum."""

    metric: str
    attribute: str
    group: str
    against: str
    stratum: str | None = None
    value: Number
    low: Number
    high: Number
    p_holm: Number


class Finding(PairResult):
    """A pair of groups on which a check failed, or could not be settled."""

    verdict: Verdict
    lead: bool = False
    """Whether it is past the limit, and significant only before the correction."""
    p_value: Number
    people_affected: PeopleOrNone
    least_affected: PeopleOrNone = None
    """The same at the cautious end of the interval, by which findings are ranked."""
    sentence: str
    people_needed: PeopleOrNone = None
    unknown_low: Number = None
    unknown_high: Number = None
    failing_strata: list[str] = []
    """Where the strata disagree, each one in which this pair fails, with the worst first."""
    other_groups: list[str] = []
    """The attribute's other groups with the same finding."""


class Acceptance(Record):
    """An entry of [[accepted]], and whether it holds."""

    attribute: str
    group: str
    metric: str
    reason: str
    approver: str
    until: str
    no_worse_than: Number
    value: Number
    """The finding's value in this audit."""
    status: AcceptanceStatus
    covers: list[tuple[str, str, str]]
    """The metric, attribute and group of each failure that it lets through the gate."""
    sentence: str


class LeftOut(Record):
    reason: str
    count: People


class Accounting(Record):
    """read = audited + left out."""

    read: People
    audited: People
    left_out: list[LeftOut] = []


class StepInfo(Record):
    """A step that prepared the data."""

    text: str
    rows: People
    """The rows that it changed or left out."""
    leaves_out: bool


class Coverage(Record):
    """How many of those who got a decision have a label."""

    decision: str
    people: People
    labeled: People


class Outcome(Record):
    """How a column's values were read."""

    column: str
    positive: list[str]
    negative: list[str]


class DataInfo(Record):
    name: str
    description: str | None = None
    credit: str | None = None
    sha256: str
    hashed: Literal["file", "tally"]
    """A data frame has no file, so its hash is of the counts that the audit made from it."""


class ModelInfo(Record):
    name: str
    kind: str
    sha256: str | None
    features: list[str]
    trained_on: PeopleOrNone = None
    """For a reference model, the people that it was trained on."""
    rows_asked: int | None = None
    """For a served model or the user's own code, the rows that it was asked about."""
    requests: int | None = None
    """For a served model, the requests that were sent, retries included."""


class Subject(Record):
    """What was audited."""

    title: str
    system: str
    outcome: str
    people: str
    task: Literal["classification", "regression"]
    positive_is: Literal["favorable", "adverse"]
    data: DataInfo
    id: str | None = None
    """Where some person has several rows, the column that tells whose they are. Measurements then count rows."""
    model: ModelInfo | None = None
    identifiers: list[str] = []
    """The columns that identify people, and that were therefore left out of what any model was trained on."""
    outcomes: list[Outcome] = []
    label_coverage: list[Coverage] = []
    steps: list[StepInfo] = []
    notes: list[str] = []
    """Choices that were made in reading the data."""
    unscored: People = 0
    """People with a decision but no score, who are left out of the metrics on scores."""
    sampled_rows: PeopleOrNone = None
    """The size of the sample, where metrics that need rows did not get them all."""


class SectionInfo(Record):
    title: str
    citation: str = ""
    text: str = ""
    metrics: list[str] = []
    intersections: bool = False
    include: list[str] = []
    public: bool = False


class PublicSummaryInfo(Record):
    title: str
    text: str
    missing: list[str]
    """The details that it still needs. With any, it is marked as a draft."""


class ProfileInfo(Record):
    name: str
    title: str
    description: str
    date: str | None = None
    sha256: str
    citations: list[str] = []
    notice: str | None = None
    reference: Literal["large", "highest", "named"] = "large"
    sections: list[SectionInfo] = []
    public_summary: PublicSummaryInfo | None = None


class Shift(Record):
    """A checked comparison, then and now."""

    metric: str
    attribute: str
    group: str
    reference: str
    stratum: str | None = None
    before: Number
    after: Number
    verdict_before: Verdict | None
    verdict_after: Verdict | None
    p_holm: Number
    """Of the change, corrected over all the comparisons."""
    change: Literal["worse", "better"] | None
    """Null unless the change is significant."""


class Baseline(Record):
    """What changed since an earlier audit."""

    created: str
    data: DataInfo
    verdict: AuditVerdict
    people: People
    shifts: list[Shift]
    not_compared: list[str]
    """The checks and groups that only one of the two audits has."""
    worsened: bool
    conclusion: str


class NotAssessed(Record):
    name: str
    title: str
    reason: str
    checked: bool = False
    """Whether the profile has a check on it."""


class Failure(Record):
    """A plugin that did not load, or that raised an error."""

    name: str
    error: str


class PluginInfo(Record):
    name: str
    package: str | None = None
    version: str | None = None
    metrics: list[str] = []
    mitigators: list[str] = []
    datasets: list[str] = []
    sources: list[str] = []
    model_loaders: list[str] = []

    @property
    def title(self) -> str:
        return f"{self.name} ({self.package})" if self.package else self.name


class Interval(Record):
    value: Number
    low: Number
    high: Number


class Setting(Record):
    """A mitigator at one strength. The intervals are on the held-out people."""

    strength: float | None
    label: str | None = None
    """For a search, what was tried."""
    fitted_on: PeopleOrNone = None
    """For a search, the people that it was fitted on. Only the chosen one has held-out figures."""
    chosen: bool
    validation_quality: Number
    validation_gap: Number
    quality: Interval
    gap: Interval
    checked: list[Number] = []
    """For each check that was aimed at, its value between the highest and the lowest group of held-out people."""


class Selection(Record):
    """Who gets the favorable decision. A bad rate is the share of some people whose true outcome is unfavorable."""

    volume: float
    bad_rate: Number
    swapped_in: People
    """Those who get it, and did not from the audited system."""
    bad_rate_in: Number
    swapped_out: People
    bad_rate_out: Number


class Change(Record):
    """A group's favorable decisions before mitigation, and the people who gain and lose one by it."""

    group: str
    people: People
    before: People
    gained: People
    lost: People


class Alternative(Record):
    name: str
    title: str
    meaning: str
    uses_group: GroupUse | None = None
    retrained: str | None = None
    """The estimator that it fitted, if it retrains one."""
    strength_name: str = "strength"
    settings: list[Setting]
    narrowing: Interval | None = None
    """The unmitigated gap less the chosen setting's."""
    quality_change: Interval | None = None
    """Its quality less the audited system's, with a paired interval."""
    selection: Selection | None = None
    other_gaps: dict[str, Interval] = {}
    """The gap by each attribute that was not aimed at."""
    p_value: Number = None
    p_holm: Number = None
    confirmed: bool = False
    changes: list[Change] = []
    levels_down: bool = False
    verdict: AuditVerdict
    """Of the profile's checks, on the held-out people."""
    failing: list[str]
    new_failures: list[str] = []
    """In words, each check that it fails and the audited system does not."""
    ruled_out: str | None = None
    threshold: float | None = None
    """The score from which it gives the positive decision, unless it has a rule of its own."""
    splits_ties: bool = False
    """Whether some people at the threshold itself are chosen by lot."""
    ordinary: str | None = None
    """Where the file holds the user's own kind of model alone, the name of its class."""
    scored_class: str | None = None
    """That model's own class, whose score the threshold applies to."""
    file: str | None = None
    not_saved: str | None = None
    charts: list[Chart] = []
    tables: list[Table] = []

    @property
    def chosen(self) -> Setting:
        return next(setting for setting in self.settings if setting.chosen)


class Target(Record):
    """A check that alternatives aim to clear."""

    metric: str
    at_least: Number
    at_most: Number


class Mitigation(Record):
    """The search for a less discriminatory alternative."""

    attribute: str
    constraint: str
    tolerance: float
    max_loss: float | None
    quality: Literal["accuracy", "auc", "rmse"]
    checks: list[Target] = []
    """The profile's checks that were aimed at. The tolerance then follows from them, with a margin."""
    same_volume: bool = False
    labeled: PeopleOrNone = None
    """Where not all the held-out people have a true outcome, those who do. Quality is measured on them alone."""
    training: People = 0
    validation: People = 0
    held_out: People = 0
    too_small: list[str] = []
    """The groups with under 30 held-out people, which are left out of the gap."""
    assumed_threshold: float | None = None
    """Where the audited scores have no threshold, the most accurate one, at which 'unmitigated' decides."""
    maybe_seen: bool = False
    """Whether the audited model is the user's, and so may have been trained on the held-out people."""
    unmitigated: Alternative | None = None
    alternatives: list[Alternative] = []
    not_applicable: list[NotAssessed] = []
    recommended: str | None = None
    conclusion: str = ""


class Candidate(Record):
    """A model or a column of scores. The differences from the audited system have paired intervals."""

    name: str
    sentence: str = ""
    sha256: str | None = None
    quality: Interval
    gap: Interval
    quality_change: Interval | None = None
    narrowing: Interval | None = None
    """The audited system's gap less this one's."""
    p_value: Number = None
    selection: Selection
    changes: list[Change] = []
    other_gaps: dict[str, Interval]
    verdict: AuditVerdict
    failing: list[str]
    new_failures: list[str] = []


class Candidates(Record):
    """The user's other systems, on the same people as the audited one."""

    attribute: str
    constraint: str
    quality: Literal["accuracy", "auc", "rmse"]
    people: People
    labeled: People
    left_out: People
    """The audited people for whom some candidate has no score."""
    too_small: list[str]
    audited: Candidate
    others: list[Candidate]


class PackedMeasurements(Record):
    """One metric's measurements of a crowded attribute that did not fail, as a list for each field."""

    shared: dict[str, Any]
    """The fields that are the same in all of them."""
    groups: list[int]
    """Each one's position among the attribute's groups."""
    columns: dict[str, list[Any]]


class Report(Record):
    """The result of an audit."""

    schema_version: Literal[1] = 1
    fairaudit_version: str
    created: str = Field(description="When the audit ran, in ISO 8601.")
    verdict: AuditVerdict
    complete: bool
    headline: str
    subject: Subject
    rows: Accounting
    people: Accounting
    """The same as rows, unless a column gives the people in each row, or people have several rows."""
    profile: ProfileInfo
    engagement: dict[str, str] = {}
    """As given in audit.toml, with the logo as a data URL."""
    checks: list[CheckInfo]
    findings: list[Finding]
    strata: list[PairResult] = []
    """The checks within one stratum, for each pair whose strata disagree."""
    cautions: list[str]
    not_assessed: list[NotAssessed]
    failures: list[Failure]
    attributes: list[AttributeInfo]
    metrics: list[MetricInfo]
    measurements: list[Measurement]
    packed: list[PackedMeasurements] = []
    """Only in the file. AuditResult.load moves these among the measurements."""
    charts: list[Chart]
    tables: list[Table]
    waterfalls: list[Waterfall] = []
    mitigation: Mitigation | None = None
    candidates: Candidates | None = None
    baseline: Baseline | None = None
    accepted: list[Acceptance] = []
    verdict_if_accepted: AuditVerdict | None = None
    """Where findings are accepted, the verdict without them. The gate goes by it."""
    settings: dict[str, Any]
    plugins: list[PluginInfo]
