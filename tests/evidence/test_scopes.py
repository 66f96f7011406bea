"""A measurement's scope, in the table, the CSV and report.json."""

from collections import Counter

import pandas as pd
import pytest

import fairaudit
from fairaudit import Measurement
from fairaudit.evidence.coding import UNKNOWN
from fairaudit.registry import Registry
from support import Probe, applicants, audit_selections, measured, offering, selections

FRAME = selections(a=(30, 100), b=(60, 100))
SCOPES = [{}, {"period": "2026-08"}, {"period": "2026-09", "by": "Köln"}]
KEY = ["model", "metric", "attribute", "group"]


def in_scopes(*scopes):
    own = {"metric": "probe", "attribute": "group", "group": "a"}
    found = [Measurement(**own, value=position, scope=scope) for position, scope in enumerate(scopes)]
    return offering(Probe(look=lambda evidence: found))


def test_each_key_that_occurs_is_a_column_of_the_table_and_the_csv():
    result = audit_selections(FRAME, plugins=in_scopes(*SCOPES))
    stored, sheet = result.save(format="json,csv")
    plain = set(audit_selections(FRAME).measurements)
    assert "scope" not in plain
    for table in (result.measurements, pd.read_csv(sheet), fairaudit.AuditResult.load(stored).measurements):
        assert set(table) - plain == {"by", "period"}
        own = table.query("metric == 'probe'")[["value", "period", "by"]].fillna("")
        assert own.to_numpy().tolist() == [[0, "", ""], [1, "2026-08", ""], [2, "2026-09", "Köln"]]
        assert table.query("metric != 'probe'")[["period", "by"]].isna().all(axis=None)


def test_a_metrics_own_scope_is_kept_on_the_held_out_people():
    roles = {"sensitive": "group", "label": "label", "decision": "decision", "score": "score"}
    result = fairaudit.audit(
        applicants(300), **roles, positive_is="favorable", mitigate="thresholds", plugins=in_scopes(*SCOPES)
    )
    for model in ("audited", "unmitigated", "thresholds"):
        assert [measured(result, "probe", "a", model=model, **scope).value for scope in SCOPES] == [0, 1, 2]


def test_an_unknown_key_is_the_metrics_failure():
    probe = Probe(look=lambda evidence: [Measurement(metric="probe", scope={"branch": "Leeds"})])
    assert [failure.name for failure in audit_selections(FRAME, plugins=offering(probe)).report.failures] == ["probe"]


def repeats(result):
    keys = [
        (*(getattr(found, name) for name in KEY), *sorted(found.scope.items())) for found in result.report.measurements
    ]
    return [key for key, count in Counter(keys).items() if count > 1]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "logistic", "features": ["skill", "job"], "mitigate": "reweighing", "budget": "30%"},
        {"decision": "job", "positive": ["job=nurse", "label=1"], "score": "score", "strata": "senior"},
        {"label": "skill", "score": "score", "group_probability": "chance"},
    ],
)
def test_no_two_measurements_have_the_same_model_metric_attribute_group_and_scope(options):
    people = applicants(400)
    people = people.assign(senior=people["years worked"] > 5, chance=people["age"] / 100, group=people["group"].shift())
    everything = [name for name, metric in Registry().metrics.items() if metric.on_request]
    roles = {"sensitive": ["group", "age:40"], "label": "label", "positive_is": "favorable", "require": everything}
    assert repeats(fairaudit.audit(people, **roles | options)) == []


def test_nor_when_a_group_is_named_as_the_people_of_unknown_group_are():
    frame = selections(a=(30, 100), b=(60, 100), **{UNKNOWN: (5, 50), "": (9, 50)})
    assert repeats(audit_selections(frame)) == []


def test_intersections_whose_names_run_together_are_refused():
    frame = pd.concat([FRAME.assign(group="R & D", unit="Sales"), FRAME.assign(group="R", unit="D & Sales")])
    with pytest.raises(fairaudit.InputError, match="both named 'R & D & Sales'"):
        audit_selections(frame, sensitive=["group", "unit"])
