"""The comparison of mitigators, as report.json has it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairaudit.checks.assessment import Assessment
from fairaudit.config import Config
from fairaudit.mitigation import tradeoffs
from fairaudit.mitigation.aim import Aim
from fairaudit.mitigation.cohort import Cohort
from fairaudit.mitigation.estimators import Blinded
from fairaudit.mitigation.ordinary import unwrapped
from fairaudit.mitigation.outcomes import Outcomes, selection
from fairaudit.mitigation.recommendation import Recommendation, Tried
from fairaudit.mitigation.saving import File
from fairaudit.mitigation.search import Attempt, Search
from fairaudit.schema import Alternative, Chart, Interval, Setting, Table, Target
from fairaudit.stats import ALPHA, Estimate


def aimed(aim: Aim, config: Config) -> dict[str, Any]:
    limits = [goal.limit for goal in aim.goals if goal.limit]
    return {
        "attribute": aim.attribute,
        "constraint": aim.constraint,
        "tolerance": aim.tolerance,
        "checks": [Target(metric=one.metric.name, at_least=one.at_least, at_most=one.at_most) for one in limits],
        "max_loss": config.max_loss,
        "quality": aim.quality,
    }


def people(search: Search) -> dict[str, Any]:
    system, model = search.trainer.system, search.trainer.evidence.model
    return {
        "training": np.sum(~np.isnan(system.split.training.y)),
        "validation": len(search.validated.y),
        "held_out": len(search.before.y),
        "labeled": None if search.before.labeled.all() else search.before.labeled.sum(),
        "same_volume": search.is_volume_fixed,
        "too_small": search.held_out.too_small,
        "assumed_threshold": system.assumed_threshold,
        "maybe_seen": model is not None and not model.trained_on,
    }


def unmitigated(search: Search, assessment: Assessment) -> Alternative:
    attempt = Attempt(setting=None, validation=search.validated, held_out=search.before)
    return Alternative(
        name="unmitigated",
        title="Unmitigated",
        meaning="The audited system, on the same people.",
        settings=_settings([attempt], attempt, search.aim),
        **_effects(search, search.before, assessment),
    )


def alternative(tried: Tried, search: Search, advice: Recommendation, saved: File | str) -> Alternative:
    fitted, mitigator, model = tried.fitted, tried.fitted.mitigator, tried.fitted.model
    is_ordinary = mitigator.ordinary and isinstance(model.estimator, Blinded)
    return Alternative(
        name=mitigator.name,
        title=mitigator.title,
        meaning=mitigator.meaning,
        uses_group=tried.uses_group,
        retrained=search.trainer.system.unfitted_name if mitigator.retrains else None,
        strength_name=mitigator.strength_name,
        settings=_settings(fitted.attempts, fitted.chosen, search.aim, is_search=mitigator.search is not None),
        narrowing=interval(tried.narrowing),
        quality_change=interval(fitted.held_out.quality_less(search.before)),
        p_value=tried.p_value,
        p_holm=advice.p_holm[tried],
        confirmed=tried.p_value < ALPHA,
        changes=tried.changes,
        levels_down=tried.levels_down,
        new_failures=tradeoffs.in_words(tried.new_failures),
        ruled_out=advice.ruled_out[tried],
        threshold=model.threshold,
        splits_ties=model.tie_share is not None,
        ordinary=type(unwrapped(model.estimator.estimator_)).__name__ if is_ordinary else None,
        scored_class=str(model.estimator.classes[1]) if is_ordinary and model.estimator.classes else None,
        file=path_of(tried, saved) if isinstance(saved, File) else None,
        not_saved=saved if isinstance(saved, str) else None,
        charts=[figure for figure in fitted.figures if isinstance(figure, Chart)],
        tables=[figure for figure in fitted.figures if isinstance(figure, Table)],
        **_effects(search, fitted.held_out, tried.assessment),
    )


def path_of(tried: Tried, file: File) -> str:
    return f"models/{tried.name}{file.ending}"


def interval(estimate: Estimate) -> Interval:
    return Interval(value=estimate.value, low=estimate.low, high=estimate.high)


def other_gaps(outcomes: Outcomes, others: Sequence[Cohort]) -> dict[str, Interval]:
    regrouped = {one.aim.attribute: replace(outcomes, groups=one.groups, too_small=one.too_small) for one in others}
    return {attribute: interval(own.gap) for attribute, own in regrouped.items()}


def _effects(search: Search, outcomes: Outcomes, assessment: Assessment) -> dict[str, Any]:
    return {
        "selection": selection(search.before, outcomes, search.trainer.evidence.adverse),
        "other_gaps": other_gaps(outcomes, search.by_others),
        "verdict": assessment.verdict,
        "failing": tradeoffs.failing_groups(assessment),
    }


def _settings(attempts: Sequence[Attempt], chosen: Attempt, aim: Aim, is_search: bool = False) -> list[Setting]:
    unmeasured = Estimate.undefined("A search passed over it.")
    return [
        Setting(
            strength=attempt.setting if len(attempts) > 1 and not is_search else None,
            label=str(attempt.setting) if is_search else None,
            fitted_on=attempt.fitted_on if is_search else None,
            chosen=attempt is chosen,
            validation_quality=attempt.validation.quality.value,
            validation_gap=attempt.validation.gap.value,
            quality=interval(attempt.held_out.quality if attempt.held_out else unmeasured),
            gap=interval(attempt.held_out.gap if attempt.held_out else unmeasured),
            checked=[goal.value(attempt.held_out) for goal in aim.goals if goal.limit] if attempt.held_out else [],
        )
        for attempt in attempts
    ]
