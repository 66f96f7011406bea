"""Selection rates and error rates: everything that follows from counting decisions and labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from fairaudit import Evidence, Gap, Groups, Measurement, Metric, NotApplicable, Rate, hookimpl
from fairaudit.stats import Estimate, average

NO_POSITIVES = "Nobody in the group has a positive label."
NO_NEGATIVES = "Nobody in the group has a negative label."
NO_LABELS = "Nobody in the group has a label."


@dataclass(kw_only=True, eq=False)
class BaseRate(Rate):
    """Unlike the error rates, it is also measured when the labels themselves are what is audited."""

    def __post_init__(self) -> None:
        """It checks for labels itself."""

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        if not evidence.audits_label and (reason := evidence.unmet({"label"})):
            raise NotApplicable(reason)
        return super().measure(evidence)


base_rate = BaseRate(
    name="base_rate",
    title="Base rate",
    meaning="The share whose true outcome is positive, whatever the system decided.",
    needs={"classification"},
    numerator="Positive",
    of=lambda counts: counts.positives,
    among=lambda counts: counts.labeled,
    empty=NO_LABELS,
)
selection_rate = Rate(
    name="selection_rate",
    title="Selection rate",
    meaning="The share who get the favorable decision.",
    of=lambda counts: counts.favorable,
    among=lambda counts: counts.people,
    higher_is="favorable",
    event="{favorable}",
    numerator="Selected",
)
adverse_rate = Rate(
    name="adverse_rate",
    title="Adverse rate",
    meaning="The share who get the unfavorable decision.",
    of=lambda counts: counts.unfavorable,
    among=lambda counts: counts.people,
    higher_is="adverse",
    event="{unfavorable}",
    opposite_of=selection_rate,
    drawn=False,
)
true_positive_rate = Rate(
    name="true_positive_rate",
    title="True positive rate",
    meaning="Of those whose true outcome is positive, the share whom the system marks positive.",
    needs={"classification", "label", "decision"},
    of=lambda counts: counts.tp,
    among=lambda counts: counts.positives,
    higher_is="positive",
    given="{positive_label}",
    event="{positive_decision}",
    empty=NO_POSITIVES,
)
ERRORS = true_positive_rate.needs
false_positive_rate = Rate(
    name="false_positive_rate",
    title="False positive rate",
    meaning="Of those whose true outcome is negative, the share whom the system wrongly marks positive.",
    needs=ERRORS,
    of=lambda counts: counts.fp,
    among=lambda counts: counts.negatives,
    higher_is="positive",
    given="{negative_label}",
    event="{positive_decision}",
    empty=NO_NEGATIVES,
)
false_negative_rate = Rate(
    name="false_negative_rate",
    title="False negative rate",
    meaning="Of those whose true outcome is positive, the share whom the system misses.",
    needs=ERRORS,
    of=lambda counts: counts.fn,
    among=lambda counts: counts.positives,
    higher_is="negative",
    given="{positive_label}",
    event="{negative_decision}",
    empty=NO_POSITIVES,
    opposite_of=true_positive_rate,
)
true_negative_rate = Rate(
    name="true_negative_rate",
    title="True negative rate",
    meaning="Of those whose true outcome is negative, the share whom the system marks negative.",
    needs=ERRORS,
    of=lambda counts: counts.tn,
    among=lambda counts: counts.negatives,
    empty=NO_NEGATIVES,
)
precision = Rate(
    name="precision",
    title="Precision",
    meaning="Of those whom the system marks positive, the share whose true outcome is positive.",
    needs=ERRORS,
    of=lambda counts: counts.tp,
    among=lambda counts: counts.tp + counts.fp,
    empty="Nobody in the group with a label was marked positive.",
)
negative_predictive_value = Rate(
    name="negative_predictive_value",
    title="Negative predictive value",
    meaning="Of those whom the system marks negative, the share whose true outcome is negative.",
    needs=ERRORS,
    of=lambda counts: counts.tn,
    among=lambda counts: counts.tn + counts.fn,
    empty="Nobody in the group with a label was marked negative.",
)
accuracy = Rate(
    name="accuracy",
    title="Accuracy",
    meaning="The share of decisions that match the true outcome.",
    needs=ERRORS,
    of=lambda counts: counts.tp + counts.tn,
    among=lambda counts: counts.labeled,
    higher_is="favorable",
    event="got a correct decision",
    numerator="Correct",
    empty=NO_LABELS,
)


@dataclass(kw_only=True, eq=False)
class FromRates(Metric):
    """A figure that is made of rates, worked out for all the groups at once."""

    compute: Callable[[Groups], Estimate]

    def measure(self, evidence: Evidence) -> Iterable[Measurement]:
        return self.measurements(evidence.groups, self.compute(evidence.groups))


def balanced_accuracy(groups: Groups) -> Estimate:
    hits, rejections = true_positive_rate.share(groups), true_negative_rate.share(groups)
    estimate = average(hits, rejections)
    for share, note in [(rejections, NO_NEGATIVES), (hits, NO_POSITIVES)]:
        estimate = estimate.where(share.total == 0, Estimate.undefined(note, estimate.n))
    return estimate


def f1(groups: Groups) -> Estimate:
    """F1 = 2J / (1 + J), where J = TP / (TP + FP + FN) is a proportion and so has an exact interval."""
    share = groups.share(lambda counts: counts.tp, lambda counts: counts.tp + counts.fp + counts.fn)
    overlap = share.estimate("Nobody in the group has a positive label or decision.")
    value, low, high = (2 * rate / (1 + rate) for rate in (overlap.value, overlap.low, overlap.high))
    return Estimate(value, low, high, overlap.n, note=overlap.note)


@hookimpl
def fairaudit_metrics() -> list[Metric]:
    comparisons = [
        selection_rate.ratio(
            "impact_ratio",
            "Impact ratio",
            "How often the group gets the favorable decision, as a multiple of how often the reference group does.",
        ),
        adverse_rate.ratio(
            "adverse_ratio",
            "Adverse ratio",
            "How often the group gets the unfavorable decision, as a multiple of how often the reference group does.",
        ),
        selection_rate.difference("statistical_parity_difference", "Statistical parity difference"),
        true_positive_rate.difference(),
        false_positive_rate.difference(),
        false_positive_rate.ratio(),
        replace(false_negative_rate.difference(), on_request=True),
        replace(false_negative_rate.ratio(), on_request=True),
        replace(accuracy.difference(), on_request=True),
    ]
    return [
        selection_rate,
        adverse_rate,
        *comparisons,
        base_rate,
        true_positive_rate,
        false_positive_rate,
        false_negative_rate,
        true_negative_rate,
        precision,
        negative_predictive_value,
        accuracy,
        FromRates(
            name="balanced_accuracy",
            title="Balanced accuracy",
            meaning="The mean of the true positive and true negative rates, which a rare outcome cannot flatter.",
            needs=ERRORS,
            unit="share",
            compute=balanced_accuracy,
        ),
        FromRates(
            name="f1",
            title="F1",
            meaning="Precision and the true positive rate in one figure, from 0 to 1.",
            needs=ERRORS,
            compute=f1,
        ),
        Gap(
            name="demographic_parity_difference",
            title="Demographic parity difference",
            meaning="The highest selection rate less the lowest.",
            rates=[selection_rate],
        ),
        Gap(
            name="equal_opportunity_difference",
            title="Equal opportunity difference",
            meaning="The highest true positive rate less the lowest.",
            rates=[true_positive_rate],
        ),
        Gap(
            name="equalized_odds_difference",
            title="Equalized odds difference",
            meaning="The wider of the gaps in true positive rates and in false positive rates.",
            rates=[true_positive_rate, false_positive_rate],
        ),
        Gap(
            name="predictive_parity_difference",
            title="Predictive parity difference",
            meaning="The highest precision less the lowest.",
            rates=[precision],
        ),
    ]
