"""What a plugin's author or user easily gets wrong is named, and never gives a wrong figure."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import fairaudit
from fairaudit import InputError, registry, stats
from fairaudit.cli.main import main
from support import applicants, measured, offering, plugin

ROLES = {"sensitive": "group", "positive_is": "favorable"}
WORDS = {"title": "Misses", "meaning": "A figure."}


@pytest.mark.parametrize("roles", [{"decision": "decision"}, {"label": "label"}], ids=["no label", "labels alone"])
@pytest.mark.parametrize("count", ["tp", "fp", "fn", "tn", "positives", "negatives", "labeled"])
def test_a_rate_of_labels_that_does_not_say_so_is_not_zero_without_them(roles, count):
    rate = fairaudit.Rate(name="miss", of=lambda counts: getattr(counts, count), among=lambda c: c.people, **WORDS)
    Path("policy.toml").write_text('checks = [{metric = "miss_difference", within = 0.05}]')
    plugins = offering(rate, rate.difference())
    result = fairaudit.audit(applicants(), profile="policy.toml", plugins=plugins, **ROLES, **roles)
    assert result.verdict == "not-assessed"
    assert {"miss", "miss_difference"} <= {skipped.name for skipped in result.report.not_assessed}


def test_that_rate_is_measured_where_there_are_labels():
    rate = fairaudit.Rate(name="miss", of=lambda counts: counts.fn, among=lambda counts: counts.people, **WORDS)
    people = applicants()
    result = fairaudit.audit(people, decision="decision", label="label", plugins=offering(rate), **ROLES)
    own = people[people["group"] == "b"]
    assert measured(result, "miss", "b").value == pytest.approx((own["label"] > own["decision"]).mean())


def test_a_rate_over_one_is_a_failure():
    rate = fairaudit.Rate(name="miss", of=lambda counts: counts.people, among=lambda counts: counts.favorable, **WORDS)
    result = fairaudit.audit(applicants(), decision="decision", plugins=offering(rate), **ROLES)
    assert result.exit_code == 3 and "over 1" in result.report.failures[0].error
    assert "miss" not in set(result.measurements["metric"])


class Scorecard:
    classes_, feature_names_in_ = np.array([0, 1]), ("skill",)

    def predict_proba(self, rows):
        chance = 1 / (1 + np.exp(-rows["skill"].to_numpy()))
        return np.column_stack([1 - chance, chance])

    def predict(self, rows):
        return (self.predict_proba(rows)[:, 1] > 0.5).astype(int)


def test_page_one_says_when_a_model_decides_on_people_whom_it_cannot_score():
    people = applicants()
    assert not fairaudit.audit(people, model=Scorecard(), **ROLES).report.cautions
    people.loc[:299, "skill"] = np.nan
    [caution] = fairaudit.audit(people, model=Scorecard(), **ROLES).report.cautions
    assert "no score for 300 people" in caution


def test_a_baseline_names_a_check_that_it_did_not_make():
    fairaudit.audit(applicants(), decision="decision", **ROLES).save("before", "json")
    options = ROLES | {"decision": "decision", "baseline": "before/report.json"}
    assert "did not check" not in fairaudit.audit(applicants(), **options).report.baseline.conclusion
    conclusion = fairaudit.audit(applicants(), label="label", **options).report.baseline.conclusion
    assert "did not check the" in conclusion and "false positive rate difference" in conclusion


class Amounts(fairaudit.Options):
    section = "amounts"
    column: fairaudit.NumberColumn | None = None


class MeanAmount(fairaudit.Metric):
    def measure(self, evidence):
        values = evidence.rows.column(evidence.config.options_for(Amounts).column)
        yield self.measurement(evidence.everyone, stats.mean(evidence.rows.moments(values)))


def audit_amounts(people, setting, **options):
    plugins = offering(MeanAmount(name="mean_amount", options=Amounts, **WORDS))
    return fairaudit.audit(people, decision="decision", set=setting, plugins=plugins, **ROLES, **options)


def test_options_that_nothing_in_the_audit_takes_are_named():
    assert not audit_amounts(applicants(), "amounts.column=age").report.cautions
    [caution] = audit_amounts(applicants(), "amounts.column=age", disable="mean_amount").report.cautions
    assert caution.startswith("[options.amounts] had no effect")


def test_a_plugins_column_must_be_named_and_finite():
    with pytest.raises(InputError, match=r"no column '' \(\[options.amounts\]\)"):
        audit_amounts(applicants(), "amounts.column=")
    with pytest.raises(InputError, match="column 'skill' has an infinite value"):
        audit_amounts(applicants().assign(skill=np.inf), "amounts.column=skill")


def test_the_longest_suffix_chooses_the_loader():
    Path("points.card.json").write_text("{}")
    loader = fairaudit.ModelLoader(name="card", meaning="A card.", suffixes=[".CARD.json"], load=lambda _: Scorecard())
    plugins = [plugin(fairaudit_model_loaders=lambda: [loader])]
    result = fairaudit.audit(applicants(), model="points.card.json", plugins=plugins, **ROLES)
    assert result.report.subject.model.kind == "Scorecard"


def test_debug_shows_where_a_plugin_raised(monkeypatch):
    broken = fairaudit.Statistic(name="broken", compute=lambda group: {}["oops"], **WORDS)
    installed = registry._entry_points()
    monkeypatch.setattr(registry, "_entry_points", lambda: (*installed, *offering(broken)))
    applicants().to_csv("people.csv")
    roles = ["--sensitive=group", "--decision=decision", "--positive-is=favorable"]
    command = ["run", "--data=people.csv", "--format=json", *roles]
    debugged, plain = (CliRunner().invoke(main, [*flags, *command]) for flags in (["--debug"], []))
    assert debugged.exit_code == plain.exit_code == 3
    assert Path(__file__).name in debugged.output and "Traceback" not in plain.output
