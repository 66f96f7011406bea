"""One gap's parts as a waterfall, and as a sentence."""

from fairaudit import Bar, Evidence, Waterfall
from fairaudit.stats import Estimate
from fairaudit_plugins.drivers.gaps import Gap, has_scores

MOST_BARS = 7
#: A second feature is named in the sentence if it has this much of the gap.
LEAST_SHARE = 0.1
PROXY = "Proxy"


def waterfall(gap: Gap, parts: dict[str, Estimate], evidence: Evidence, *, is_real: bool) -> Waterfall:
    """`parts` come with the largest first."""
    remarks, names = _remarks(gap, evidence), list(parts)
    shown = names if len(names) <= MOST_BARS else names[: MOST_BARS - 1]
    bars = [_bar(name, parts[name], remarks.get(name)) for name in shown]
    if others := names[len(shown) :]:
        bars.append(Bar(name=f"All {len(others):,} others", value=sum(parts[name].value for name in others)))
    what = "mean score" if has_scores(evidence) else "the rate of positive decisions"
    group, reference = gap.group.name, gap.reference.group.name
    note = f"Each bar is a feature's part of the gap (its Shapley value). {parts[names[0]].note}"
    note += " This shows what the model responds to, and not what would happen if it were trained without a feature."
    if PROXY in (bar.remark for bar in bars):
        note += f" A proxy is a feature from which {gap.attribute.name} can be told."
    return Waterfall(
        attribute=gap.attribute.name,
        title=f"What drives the gap in {what}: {group} less {reference}",
        note=note,
        unit="number" if has_scores(evidence) else "points",
        bars=bars,
        total=_bar("The whole gap", gap.estimate()),
        summary=_summary(gap, parts, remarks, what) if is_real else None,
    )


def _bar(name: str, found: Estimate, remark: str | None = None) -> Bar:
    return Bar(name=name, value=found.value, low=found.low, high=found.high, remark=remark)


def _remarks(gap: Gap, evidence: Evidence) -> dict[str, str]:
    """The features that tell a person's group. Proxies are as that metric found them, if it is on."""
    proxies = [
        found.scope["feature"]
        for found in evidence.measured("proxies")
        if found.attribute == gap.attribute.name and found.scope and (found.note or "").startswith("A proxy for")
    ]
    return dict.fromkeys(proxies, PROXY) | dict.fromkeys(evidence.protected, "Sensitive")


def _summary(gap: Gap, parts: dict[str, Estimate], remarks: dict[str, str], what: str) -> str | None:
    """It names the one or two largest parts in the gap's own direction, as far as they are beyond chance."""
    shares = {name: part.value / gap.value for name, part in parts.items() if part.value * gap.value > 0}
    named: list[str] = []
    for name in list(shares)[:2]:
        if parts[name].low * parts[name].high <= 0 or (named and shares[name] < LEAST_SHARE):
            break
        named.append(name)
    if not named:
        return None
    first, *second = named
    text = f"Of the gap in {what} between {gap.group.name} and {gap.reference.group.name} ({gap.attribute.name}), "
    text += f"the model's use of {first} accounts for about {shares[first]:.0%}"
    text += "".join(f" and {name} for {shares[name]:.0%}" for name in second)
    if sum(round(100 * shares[name]) for name in named) > 100 and len(shares) < len(parts):
        text += ", while other features work the other way"
    proxies = [name for name in named if remarks.get(name) == PROXY]
    if proxies:
        which = "both are proxies" if len(proxies) == 2 else f"{proxies[0]} is a proxy"
        text += f"; {which} for {gap.attribute.name}"
    return f"{text}."
