"""What is wrong with the options, whatever the data."""

from fairaudit.config import flag
from fairaudit.errors import InputError, did_you_mean
from fairaudit.metrics.comparison import Comparison
from fairaudit.profiles import Check, Section
from fairaudit.runner.plan import Plan

_CONFLICTS = [("weight", "budget"), ("group_probability", "strata"), ("group_probability", "weight")]
#: A summary table has its decisions, and no person's row.
_CONFLICTS += [("selected", name) for name in ("decision", "score", "model", "label", "positive", "negative")]
_CONFLICTS += [("one_per_person", "selected"), ("one_per_person", "count")]
_CONFLICTS += [("candidate", "weight"), ("candidate", "selected")]


def refuse_conflicts(plan: Plan) -> None:
    config, profile = plan.config, plan.profile
    if not config.sensitive and not config.group_probability:
        raise InputError("name at least one column of groups to compare, for example: --sensitive sex")
    if config.positive_is is None:
        raise InputError(
            "say whether a positive (or higher) outcome helps or harms the person: --positive-is favorable "
            "(hired, approved) or --positive-is adverse (flagged, laid off)."
        )
    has_model = config.model is not None
    if not (config.label or config.decision or config.selected or config.score or has_model):
        raise InputError(
            "there is nothing to audit. Give --decision, --score, --model or --label, "
            "or for a table of numbers of people, --count with --selected."
        )
    if config.candidate and not (config.decision or config.score or config.selected or has_model):
        raise InputError("--candidate is set beside the audited system. Give that with --decision, --score or --model.")
    if config.selected and not config.count:
        raise InputError("--selected is a number out of each row's people. Give their column with --count.")
    if has_model and (config.decision or config.score):
        raise InputError("give a model or its recorded output, not both. Leave out --model, or --decision and --score.")
    for first, second in _CONFLICTS:
        if getattr(config, first) and getattr(config, second) not in (None, []):
            raise InputError(f"{flag(first)} and {flag(second)} cannot be used together. Leave one out.")
    if config.fail_on == "worse" and not config.baseline:
        raise InputError("--fail-on worse compares with an earlier audit. Give its report.json with --baseline.")
    if (config.exclude_below or 0) > profile.most_excluded:
        raise InputError(f"the profile '{profile.name}' allows --exclude-below of at most {profile.most_excluded}.")
    rules = [
        flag(name) for name in ("decision", "selected", "threshold", "budget") if getattr(config, name) is not None
    ]
    if len(rules) > 1:
        raise InputError(f"{rules[0]} and {rules[1]} each say who gets the positive decision. Leave one out.")
    # What is switched off may be needed only under conditions that this audit turns out not to meet.
    is_certain = not plan.registry.disabled
    checks = [check for check in profile.checks if is_certain or not check.when]
    refuse_missing_metrics(plan, checks, [section for section in profile.sections if is_certain or not section.when])


def refuse_missing_metrics(plan: Plan, checks: list[Check], sections: list[Section]) -> None:
    profile, registry = plan.profile, plan.registry
    used = {check.metric for check in checks} | {name for section in sections for name in section.metrics}
    comparisons = [name for name, metric in registry.metrics.items() if isinstance(metric, Comparison)]
    for name in used & registry.disabled - set(registry.metrics):
        raise InputError(f"the profile '{profile.name}' uses '{name}', which cannot then be switched off (--disable).")
    # A metric may be missing because its plugin is broken. That makes the audit incomplete instead.
    missing = set() if registry.failures else used - set(registry.metrics)
    for name in [check.metric for check in checks if check.metric not in comparisons]:
        if name in missing or name in registry.metrics:
            cause = "no loaded plugin offers. Install its plugin, or take it out of --disable"
            cause = cause if name in missing else "is not a metric that compares two groups"
            hint = did_you_mean(name, comparisons)
            raise InputError(f"the profile '{profile.name}' checks '{name}', which {cause}. {hint}")
    for name in missing:
        hint = did_you_mean(name, registry.metrics)
        raise InputError(f"the profile '{profile.name}' shows '{name}', which is no metric. {hint}")
