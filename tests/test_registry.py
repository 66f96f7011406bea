import sys
from pathlib import Path

import pytest

import fairaudit
from support import audit_selections, measured, plugin, run, selections, strict_json

FRAME = selections(a=(490, 1000), b=(500, 1000))


def rate(name, of=lambda counts: counts.unfavorable):
    return fairaudit.Rate(
        name=name, title="Turned away", meaning="Not chosen.", of=of, among=lambda counts: counts.people
    )


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "no_such_library"),
        ("raise SystemExit(1)", "SystemExit"),
        ("import fairaudit\n@fairaudit.hookimpl\ndef fairaudit_metric(): return []", "unknown hook"),
        ("def fairaudit_metrics(): return []", "implements no hook"),
        ("import fairaudit\n@fairaudit.hookimpl\ndef fairaudit_metrics(): return [len]", "not a Metric"),
    ],
)
def test_a_broken_plugin_is_named_and_does_not_stop_the_rest(install, source, cause):
    install("broken_one", source)
    assert run("run", "--data", "german", "--format", "json,html").exit_code == 3
    report = strict_json("fairaudit-report/report.json")
    assert report["complete"] is False
    assert cause in report["failures"][0]["error"]
    assert any(each["metric"] == "impact_ratio" for each in report["measurements"])
    assert "broken_one" in Path("fairaudit-report/report.html").read_text(encoding="utf-8")
    assert "BROKEN: broken_one" in run("plugins").stdout


def test_a_metric_that_raises_makes_the_audit_incomplete():
    result = audit_selections(
        FRAME, plugins=[plugin(fairaudit_metrics=lambda: [rate("bad", lambda counts: 1 / 0), rate("good")])]
    )
    assert ([each.name for each in result.report.failures], result.exit_code) == (["bad"], 3)
    assert measured(result, "good", "a").value == 0.51


def test_an_audit_cannot_pass_without_a_metric_that_it_checks():
    Path("p.toml").write_text(
        'checks = [{metric = "impact_ratio", at_least = 0.8}, {metric = "bad_ratio", at_most = 2}]'
    )
    broken = plugin(fairaudit_metrics=lambda: [rate("bad", lambda counts: 1 / 0).ratio()])
    assert audit_selections(FRAME, plugins=[broken], profile="p.toml").verdict == "inconclusive"


def test_two_plugins_cannot_claim_one_name():
    with pytest.raises(fairaudit.InputError, match="both offer 'accuracy'"):
        audit_selections(FRAME, plugins=[plugin(fairaudit_metrics=lambda: [rate("accuracy")])])


def test_a_third_partys_metric_gets_a_table_and_a_chart():
    (page,) = audit_selections(FRAME, plugins=[plugin(fairaudit_metrics=lambda: [rate("mine")])]).save(format="html")
    block = page.read_text(encoding="utf-8").split("<h4>Turned away")[1].split("</table>")[0]
    assert "510 of 1,000" in block
    assert block.count("<circle") == 2


def test_loading_the_plugins_imports_nothing_slow():
    import subprocess

    code = "import sys, fairaudit.registry as r; assert not r.Registry().failures; print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert not loaded & {"pandas", "sklearn", "pgmpy", "numba", "skops", "weasyprint", "scipy.stats"}
