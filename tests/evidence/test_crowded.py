"""An intersection of over 1,000 groups gets fewer metrics, and the same verdicts."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import fairaudit
from fairaudit.evidence import grouping
from support import measured, strict_json

BOTH = "region & tongue"
ROLES = {"sensitive": ["region", "tongue"], "decision": "decision", "label": "label", "count": "n"}


def audit(harmed_rate=0.1, **options):
    """33 regions and 32 tongues, in which the first two of each hold most of the people, and some are unknown."""
    random, rows = np.random.default_rng(0), []
    for region in [*range(33), None]:
        for tongue in range(32):
            people = 900 if region in (0, 1) and tongue < 2 else 8
            for label in (0, 1):
                chosen = round(people * harmed_rate) if (region, tongue) == (1, 1) else round(people / 2)
                chosen += random.integers(-3, 4)
                place = [region if region is None else f"r{region}", f"t{tongue}", label]
                rows += [(*place, 1, chosen), (*place, 0, people - chosen)]
    frame = pd.DataFrame(rows, columns=["region", "tongue", "label", "decision", "n"])
    return fairaudit.audit(frame, positive_is="favorable", **ROLES | options)


@pytest.fixture(scope="module")
def crowded():
    return audit()


def metrics_of(result, attribute):
    return {found.metric for found in result.report.measurements if found.attribute == attribute}


def test_the_verdicts_are_those_of_measuring_everything(crowded, monkeypatch):
    monkeypatch.setattr(grouping, "FULLY_MEASURED_GROUPS", 2000)
    full = audit()
    assert [[attribute.crowded for attribute in result.report.attributes] for result in (crowded, full)] == [
        [False, False, True],
        [False, False, False],
    ]
    for part in ("verdict", "headline", "checks", "findings"):
        assert getattr(crowded.report, part) == getattr(full.report, part)
    assert crowded.report.attributes[-1].model_copy(update={"crowded": False}) == full.report.attributes[-1]
    assert measured(crowded, "impact_ratio", "r1 & t1", BOTH).verdict == "fail"
    # The notes that explain small groups' verdicts are left out.
    kept, whole = (
        result.measurements.set_index(["metric", "attribute", "group"]).drop(columns="note")
        for result in (crowded, full)
    )
    pd.testing.assert_frame_equal(kept, whole[whole.index.isin(kept.index)])
    assert kept["verdict"].count() == whole["verdict"].count() > 3000


def test_a_metric_is_measured_there_only_if_it_is_checked_or_required(crowded):
    assert "precision" in metrics_of(crowded, "region") - metrics_of(crowded, BOTH)
    assert f"{BOTH} got only the metrics that the profile or --require names" in crowded.report.subject.notes[-1]
    required = audit(require="precision")
    assert metrics_of(required, BOTH) - metrics_of(crowded, BOTH) == {"precision"}
    hits, chosen = (
        measured(required, rate, "r5 & t7", BOTH).count for rate in ("true_positive_rate", "selection_rate")
    )
    assert measured(required, "precision", "r5 & t7", BOTH).value == pytest.approx(hits / chosen)


def test_the_file_packs_what_did_not_fail_and_reads_back_whole(crowded):
    (path,) = crowded.save(format="json")
    stored, loaded = strict_json(path), fairaudit.AuditResult.load(path).report
    plain = [found for found in stored["measurements"] if found["attribute"] == BOTH]
    assert {found["verdict"] for found in plain} == {"fail"}
    assert sum(len(packed["groups"]) for packed in stored["packed"]) > 6000
    live, read = (
        Counter(found.model_dump_json() for found in report.measurements) for report in (crowded.report, loaded)
    )
    assert live == read
    assert loaded.model_copy(update={"measurements": []}) == crowded.report.model_copy(update={"measurements": []})


def test_it_serves_as_a_baseline(crowded):
    (path,) = audit(harmed_rate=0.5).save(format="json")
    result = audit(baseline=path, fail_on="worse")
    (shift,) = [
        shift
        for shift in result.report.baseline.shifts
        if (shift.metric, shift.group, shift.change) == ("impact_ratio", "r1 & t1", "worse")
    ]
    assert (shift.before, shift.after) == pytest.approx((1, 0.2), abs=0.02)
    assert (result.exit_code, result.report.baseline.not_compared) == (1, [])


def test_its_page_is_drawn_and_is_the_same_from_the_file(crowded):
    page, stored = crowded.save(format="html,json")
    (again,) = fairaudit.AuditResult.load(stored).save("again", "html")
    section = page.read_text(encoding="utf-8").partition("<h2>By region &amp; tongue")[2].partition("</section>")[0]
    assert 'class="ruling fail"' in section.partition('<th scope="row">r1</th>')[2].partition("</tr>")[0]
    assert page.stat().st_size < 1_000_000
    is_same = again.read_bytes() == page.read_bytes()
    assert is_same
