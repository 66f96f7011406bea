"""The held-out people as a system that the ordinary metrics can audit."""

from dataclasses import replace

from fairaudit import spelling
from fairaudit.mitigation.bench import Bench
from fairaudit.mitigation.saved import SavedModel
from fairaudit.models.model import Model
from fairaudit.records.positives import MODEL, Classes
from fairaudit.records.system import System


def held_out_system(bench: Bench, saved: SavedModel | None) -> System:
    """With the audited system's output, or with a saved model's."""
    system, people = bench.system, bench.split.held_out
    present = {
        spelling.key(f"{column}={name}")
        for column, names in bench.sensitive_features(people).items()
        for name in set(names)
    }
    references = [pair for pair in system.config.reference if spelling.key(pair) in present]
    budget = system.config.budget and system.config.budget.as_share(bench.evidence.everyone.counts.people)
    config = system.config.model_copy(update={"reference": references, "budget": budget})
    # A named reference may have nobody among the held-out people.
    profile = system.profile.model_copy(update={"reference": "large"} if system.profile.reference == "named" else {})
    if saved is None:
        if bench.cutoff and bench.cutoff is not bench.evidence.cutoff:
            config = config.model_copy(update={"threshold": bench.cutoff.value})
        return replace(
            system,
            config=config,
            profile=profile,
            records=replace(people, records=bench.held_out).table(system.records),
        )
    names = {spelling.key(each): spelling.tidy(each) for each in saved.classes or ()}
    classes = Classes(MODEL, names, frozenset(list(names)[1:])) if names else None
    model = Model(saved, "the mitigated model", saved.kind, features=list(saved.feature_names_in_), classes=classes)
    return replace(
        system,
        records=people.table(system.records, model.predict(people.inputs)),
        roles=replace(system.roles, decision=None, score=None),
        config=config.model_copy(update={"score_direction": None} if classes else {}),
        model=model,
        profile=profile,
    )
