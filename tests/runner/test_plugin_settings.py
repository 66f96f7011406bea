import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import ClassVar

import pytest
from pydantic import Field
from pypdf import PdfReader

import fairaudit
from fairaudit import InputError
from support import applicants, audit_selections, measured, run, run_to_report, selections

FRAME = selections(a=(490, 1000), b=(500, 1000))
ROLES = 'data = "d.csv"\nsensitive = "group"\ndecision = "decision"\ncount = "n"\npositive_is = "favorable"\n'


class Price(fairaudit.Options):
    section: ClassVar[str] = "price"
    each: float = Field(1, gt=0)


@dataclass(kw_only=True, eq=False)
class Cost(fairaudit.Metric):
    def measure(self, evidence):
        price = evidence.config.options_for(Price).each
        for group in evidence.groups:
            yield self.measurement(group, fairaudit.stats.Estimate(price * group.counts.favorable, n=1))


def plugin(**hooks):
    module = ModuleType("price")
    vars(module).update({name: fairaudit.hookimpl(hook) for name, hook in hooks.items()})
    return module


COSTS = plugin(fairaudit_metrics=lambda: [Cost(name="cost", title="Cost", meaning="What it costs.", options=Price)])


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder):
    FRAME.to_csv("d.csv", index=False)
    Path("audit.toml").write_text(ROLES)


def names(result):
    return {each.metric for each in result.report.measurements}


@pytest.mark.parametrize(("table", "cost"), [("", 490), ("[options.price]\neach = 3", 1470)])
def test_a_metric_takes_its_options_from_the_file(table, cost):
    Path("audit.toml").write_text(ROLES + table)
    assert measured(fairaudit.audit("audit.toml", plugins=[COSTS]), "cost", "a").value == cost


def test_a_mitigator_takes_its_options_and_the_report_records_them():
    def fit(training, strength):
        raise fairaudit.NotApplicable(f"It costs {training.config.options_for(Price).each}.")

    mitigator = fairaudit.Mitigator(name="m", title="M", meaning="M.", fit=fit, uses_group="never", options=Price)
    roles = {"sensitive": "group", "label": "label", "model": "logistic", "positive_is": "favorable"}
    mine, options = plugin(fairaudit_mitigators=lambda: [mitigator]), {"price": {"each": 2.5}}
    report = fairaudit.audit(applicants(300), **roles, mitigate="m", plugins=[mine], options=options).report
    assert (report.mitigation.not_applicable[0].reason, report.settings["options"]) == ("It costs 2.5.", options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"price": {"each": -1}}, r"\[options.price\] each: .*greater than 0 \(got -1\)"),
        ({"price": {"eech": 2}}, "no option 'eech'. Did you mean 'each'"),
        ({"prices": {}}, r"no plugin takes \[options.prices\]. Did you mean 'price'"),
    ],
)
def test_a_wrong_option_is_refused_before_the_data_is_read(options, message):
    Path("d.csv").write_text("")
    with pytest.raises(InputError, match=message):
        fairaudit.audit("audit.toml", plugins=[COSTS], options=options)


@pytest.mark.parametrize("name", ["cost", "price"])
def test_what_is_switched_off_may_keep_its_options_in_the_file(name):
    result = audit_selections(FRAME, plugins=[COSTS], disable=name, options={"price": {"each": 2}})
    assert (result.complete, "cost" in names(result)) == (True, False)


def test_a_metric_or_a_whole_plugin_is_switched_off():
    lost = names(run_to_report("audit.toml")) - names(
        result := run_to_report("audit.toml", "--disable", "adverse_rate")
    )
    assert (lost, result.report.settings["disable"]) == ({"adverse_rate"}, ["adverse_rate"])
    plugins = run_to_report("audit.toml", "--disable", "regression").report.plugins
    assert {each.name for each in result.report.plugins} - {each.name for each in plugins} == {"regression"}


def test_a_broken_plugin_that_is_switched_off_does_not_make_the_audit_incomplete():
    broken = plugin(fairaudit_metrics=lambda: sys.exit(1))
    assert not audit_selections(FRAME, plugins=[broken]).complete
    assert audit_selections(FRAME, plugins=[broken], disable="price").complete


def test_a_broken_plugins_options_do_not_stop_the_audit():
    broken = plugin(fairaudit_metrics=lambda: 1 / 0)
    assert audit_selections(FRAME, plugins=[broken], options={"price": {"each": 2}}).exit_code == 3


def test_options_with_no_section_break_only_their_own_plugin():
    vague = plugin(fairaudit_metrics=lambda: [Cost(name="cost", title="C", meaning="C.", options=fairaudit.Options)])
    (failure,) = audit_selections(FRAME, plugins=[vague]).report.failures
    assert "have no section" in failure.error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--disable impact_ration", "Did you mean 'impact_ratio'"),
        ("--disable impact_ratio", "cannot then be switched off"),
        ("--disable group_rates", "no loaded plugin offers. Install its plugin, or take it out of --disable"),
        ("--require acme", "'acme' is required, but no such plugin or metric is loaded. Install it."),
        ("--require regression --disable regression", "It is switched off."),
        ("--require rmse --disable regression", "'rmse' is required"),
        ("--mitigate reweighing --disable reweighing", "no mitigator 'reweighing'"),
        ("--templates absent", "no folder of templates"),
    ],
)
def test_a_setting_that_cannot_be_met_is_bad_input(flags, message):
    outcome = run("run", "audit.toml", *flags.split())
    assert outcome.exit_code == 2
    assert message in " ".join(outcome.stderr.split())


def test_a_required_plugin_that_is_broken_is_explained():
    with pytest.raises(InputError, match=r"'price' is required.*did not load: ZeroDivisionError"):
        audit_selections(FRAME, plugins=[plugin(fairaudit_metrics=lambda: 1 / 0)], require="price")


def test_a_required_metric_that_cannot_be_measured_makes_the_audit_incomplete():
    assert run("run", "audit.toml", "--format", "json", "--require", "impact_ratio").exit_code == 0
    outcome = run("run", "audit.toml", "--format", "json", "--require", "accuracy")
    assert outcome.exit_code == 3
    assert "is required, but was not assessed. No true outcomes" in " ".join(outcome.stdout.split())


def test_requiring_a_specialists_metric_measures_it():
    assert "shortfall" not in names(audit_selections(FRAME))
    assert "shortfall" in names(audit_selections(FRAME, require="shortfall"))


def brand(**files):
    Path("brand").mkdir()
    for name, text in files.items():
        Path("brand", name.replace("_", ".")).write_text(text)


def page():
    return Path("fairaudit-report/report.html").read_text(encoding="utf-8")


def test_a_template_extends_the_default_and_overrides_its_blocks():
    brand(
        report_html='{% extends "default/report.html" %}{% block sign_off %}{% endblock %}'
        "{% block summary %}<p>Acme says {{ report.verdict }}</p>{{ super() }}{% endblock %}"
    )
    assert run("run", "audit.toml", "--templates", "brand").exit_code == 0
    pages = [" ".join(each.extract_text().split()) for each in PdfReader("fairaudit-report/report.pdf").pages]
    assert "Acme says pass" in pages[0]
    assert "not a legal opinion" in pages[0]
    assert "Approved by" not in page()
    run("report", "fairaudit-report", "--format", "html")
    assert ("Acme says" in page(), "Approved by" in page()) == (False, True)
    run("report", "fairaudit-report", "--format", "html", "--templates", "brand")
    assert "Acme says pass" in page()


@pytest.mark.parametrize("default", ["", '{% include "default/report.css" %}'])
def test_a_style_sheet_replaces_or_extends_the_default(default, monkeypatch):
    brand(report_css=default + ":root { --accent: #7a1f5c; }")
    Path("audit.toml").write_text(ROLES + 'templates = "brand"\nformat = "html"')
    monkeypatch.chdir("brand")
    assert run("run", "../audit.toml").exit_code == 0
    assert ("#7a1f5c" in page(), "--ink:" in page()) == (True, bool(default))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n{% block %}", "report.html, line 2"),
        ("{{ report.verdikt }}", "verdikt"),
        ('{% extends "report.html" %}', "default/report.html"),
        ("{{ report.verdict + 1 }}", "concatenate"),
    ],
)
def test_a_mistake_in_a_template_is_bad_input(text, message):
    brand(report_html=text)
    outcome = run("run", "audit.toml", "--templates", "brand")
    assert outcome.exit_code == 2
    assert message in " ".join(outcome.stderr.split())
