"""--set gives a plugin's option from the command line."""

from pathlib import Path
from typing import Any, ClassVar

import pytest
from pydantic import Field

import fairaudit
from support import Probe, audit_selections, measured, offering, plugin, run, run_to_report, selections

FRAME = selections(a=(30, 100), b=(150, 300))
ROLES = {"sensitive": "group", "decision": "decision", "count": "n", "positive_is": "favorable"}
TOML = 'data = "d.csv"\n' + "".join(f'{name} = "{value}"\n' for name, value in ROLES.items())


class Mine(fairaudit.Options):
    section: ClassVar[str] = "mine"
    rate: float = Field(1, gt=0)
    code: str = ""
    strict: bool = False
    cuts: list[int] = Field(default_factory=list)
    table: dict[str, Any] = Field(default_factory=dict)


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder):
    FRAME.to_csv("d.csv", index=False)
    Path("audit.toml").write_text(TOML)


def received(data, *plugins, **options):
    """The options that reach the metric."""
    probe = Probe(options=Mine)
    fairaudit.audit(data, plugins=[*offering(probe), *plugins], **options)
    return probe.seen[0].config.options_for(Mine).model_dump(exclude_unset=True)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("mine.rate=2.5", {"rate": 2.5}),
        ("mine.rate = 2.5", {"rate": 2.5}),
        ("mine.strict=true", {"strict": True}),
        ("mine.code=007", {"code": "007"}),
        ("mine.code=a.b=c", {"code": "a.b=c"}),
        ("mine.cuts=[25, 40]", {"cuts": [25, 40]}),
        ('mine.table={x = 1, y = ["p"]}', {"table": {"x": 1, "y": ["p"]}}),
        (["mine.table.x.p=1", "mine.table.x.q=2"], {"table": {"x": {"p": "1", "q": "2"}}}),
        ('mine.table."St. Louis"."<=50K"=1', {"table": {"St. Louis": {"<=50K": "1"}}}),
        ("mine.table.New York=1", {"table": {"New York": "1"}}),
        ({"mine.rate": 3}, {"rate": 3}),
    ],
)
def test_keys_and_values(given, expected):
    assert received(FRAME, **ROLES, set=given) == expected


def test_it_goes_over_the_file_key_by_key():
    Path("audit.toml").write_text(TOML + 'set = "mine.strict=true"\n[options.mine]\nrate = 2\ntable = {x = 1, y = 2}')
    found = received("audit.toml", set="mine.table.y=3")
    assert found == {"rate": 2, "strict": True, "table": {"x": 1, "y": "3"}}


def test_it_goes_over_a_datasets_options_and_leaves_them_as_they_were():
    defaults = ROLES | {"options": {"mine": {"rate": 2, "table": {"x": 1, "y": 2}}}, "set": "mine.code=own"}
    dataset = fairaudit.Dataset(name="few", description="Few.", credit="Mine.", load=lambda: FRAME, defaults=defaults)
    datasets = plugin(fairaudit_datasets=lambda: [dataset])
    assert received("few", datasets, set="mine.table.y=3") == {"rate": 2, "code": "own", "table": {"x": 1, "y": "3"}}
    assert received("few", datasets) == {"rate": 2, "code": "own", "table": {"x": 1, "y": 2}}


def test_the_flag_reaches_a_built_in_plugin_and_the_report_records_it():
    flags = ["--set", "population.shares.group.a=0.4", "--set", "population.shares.group.b=0.6"]
    result = run_to_report("audit.toml", *flags, "--require", "representation_ratio")
    assert measured(result, "representation_ratio", "a").value == pytest.approx(0.25 / 0.4)
    assert float(result.report.settings["options"]["population"]["shares"]["group"]["a"]) == 0.4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shares=0.5", "--set takes SECTION.KEY=VALUE"),
        ("population.shares", "--set takes SECTION.KEY=VALUE"),
        ("population..shares=1", "--set takes SECTION.KEY=VALUE"),
        ('population."shares=1', "--set takes SECTION.KEY=VALUE"),
        ("population.shares=[a, b]", "write the list as in audit.toml"),
        ("populace.shares.group.a=0.5", "Did you mean 'population'?"),
        ("population.share.group.a=0.5", "Did you mean 'shares'?"),
        ("population.shares.group.a=half", "[options.population] shares.group.a: Input should be a valid number"),
        ("population.shares.group.a=50", "less than or equal to 1"),
    ],
)
def test_a_mistake_is_bad_input(text, message):
    outcome = run("run", "audit.toml", "--set", text)
    assert outcome.exit_code == 2
    assert message in " ".join(outcome.stderr.split())


def test_two_values_for_one_key_are_refused_as_those_of_any_other_flag_are():
    with pytest.raises(fairaudit.InputError, match=r"mine\.rate"):
        audit_selections(FRAME, plugins=offering(Probe(options=Mine)), set=["mine.rate=2", "mine.rate=3"])
