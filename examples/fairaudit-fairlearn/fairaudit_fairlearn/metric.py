"""Fairlearn's demographic_parity_ratio, with an interval."""

from itertools import permutations

from fairaudit import Attribute, Summary, stats


def lowest_ratio(attribute: Attribute) -> stats.Estimate:
    shares = [group.share(lambda counts: counts.favorable, lambda counts: counts.people) for group in attribute.groups]
    pairs = [(first, second) for first, second in permutations(shares, 2) if second.count]
    if not pairs:
        return stats.Estimate.undefined("It needs two groups, and someone who is selected.", attribute.people)
    # The lowest pair is picked from the data, so the intervals must hold for all pairs at once (Bonferroni).
    alpha = stats.ALPHA / (len(shares) * (len(shares) - 1) / 2)
    ratios = [stats.ratio(first, second, alpha) for first, second in pairs]
    value, low, high = (min(getattr(ratio, name) for ratio in ratios) for name in ("value", "low", "high"))
    return stats.Estimate(value, low, min(high, 1), attribute.people)


PARITY_RATIO = Summary(
    name="demographic_parity_ratio",
    title="Demographic parity ratio",
    meaning="The lowest selection rate divided by the highest.",
    unit="ratio",
    compute=lowest_ratio,
)
