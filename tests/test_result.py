"""A finished audit: its exit code, and that it cannot be changed."""

from dataclasses import FrozenInstanceError

import pytest
from pydantic import BaseModel, ValidationError

import fairaudit
from fairaudit import schema
from support import Probe, audit_selections, offering, selections

PASSES, FAILS = selections(a=(490, 1000), b=(500, 1000)), selections(a=(250, 1000), b=(500, 1000))
UNCLEAR = selections(a=(18, 40), b=(20, 40))


@pytest.mark.parametrize(
    ("frame", "options", "code"),
    [
        (FAILS, {}, 0),
        (FAILS, {"fail_on": "fail"}, 1),
        (UNCLEAR, {"fail_on": "fail"}, 0),
        (UNCLEAR, {"fail_on": "inconclusive"}, 1),
        (PASSES, {"fail_on": "inconclusive"}, 0),
        (FAILS, {"fail_on": "worse", "baseline": "before/report.json"}, 1),
        (PASSES, {"fail_on": "worse", "baseline": "before/report.json"}, 0),
        (FAILS, {"fail_on": "fail", "plugins": offering(Probe(look=lambda evidence: 1 / 0))}, 3),
    ],
)
def test_a_stored_report_gives_the_exit_code_of_the_live_one(frame, options, code):
    audit_selections(PASSES).save("before", "json")
    result = audit_selections(frame, **options)
    (path,) = result.save(format="json")
    assert (result.exit_code, fairaudit.AuditResult.load(path).exit_code) == (code, code)


def records_in(value):
    if isinstance(value, BaseModel):
        yield value
        value = list(vars(value).values())
    for part in value if isinstance(value, list) else ():
        yield from records_in(part)


def test_no_field_of_a_live_or_a_stored_report_can_be_set():
    live = audit_selections(FAILS)
    for result in (live, fairaudit.AuditResult.load(*live.save(format="json"))):
        with pytest.raises(FrozenInstanceError):
            result.report = None
        examples = {type(record): record for record in records_in(result.report)}
        assert {schema.Report, schema.Measurement, schema.Finding, schema.GroupInfo} < examples.keys()
        for kind, record in examples.items():
            with pytest.raises(ValidationError, match="frozen"):
                setattr(record, next(iter(kind.model_fields)), None)


def test_every_kind_of_record_is_frozen():
    kinds = [kind for kind in vars(schema).values() if isinstance(kind, type) and kind.__module__ == schema.__name__]
    assert schema.Alternative in kinds
    assert [kind.__name__ for kind in kinds if not kind.model_config.get("frozen")] == []
