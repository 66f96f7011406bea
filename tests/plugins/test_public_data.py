import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import fairaudit
from fairaudit_plugins.public_data import COMPAS, downloads
from support import measured, public_file


def test_adult_and_german_have_their_published_counts():
    earners = measured(fairaudit.audit("adult"), "base_rate", attribute=None)
    young = measured(fairaudit.audit("german"), "base_rate", "under 26", "age")
    assert (earners.count, earners.n, young.count, young.n) == (11_687, 48_842, 110, 190)


def test_compas_has_its_roles_and_exposes_no_one():
    public_file("compas-scores-two-years.csv")
    assert not {"name", "first", "last", "dob", "c_case_number", "is_recid"} & set(COMPAS.load())
    assert [each.sentence for each in fairaudit.audit("compas").report.findings][1] == (
        "Of those who did not reoffend, 45% of African-American defendants (805 of 1,795) were flagged, "
        "against 23% of Caucasian defendants (349 of 1,488)."
    )


def test_law_school_is_a_regression():
    public_file("law_data.csv")
    result = fairaudit.audit("law-school", model="linear")
    assert measured(result, "rmse", attribute=None).value == pytest.approx(0.884, abs=0.02)


@pytest.mark.parametrize("change", [{"positive": "<=50K"}, {"label": "education", "positive": "Masters"}])
def test_a_default_direction_does_not_outlive_the_outcome_that_it_described(change):
    with pytest.raises(fairaudit.InputError, match="--positive-is"):
        fairaudit.audit("adult", **change)


def test_a_download_is_checked_and_made_once(tmp_path, monkeypatch):
    (tmp_path / "file.csv").write_bytes(b"a,b\n")
    monkeypatch.setenv("FAIRAUDIT_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, digest = f"http://127.0.0.1:{server.server_port}/file.csv", hashlib.sha256(b"a,b\n").hexdigest()
        with pytest.raises(fairaudit.InputError, match=r"checksum is wrong.*FAIRAUDIT_DATA"):
            downloads.fetch(url, "0" * 64)
        downloads.fetch(url, digest)
        server.shutdown()
    assert downloads.fetch(url, digest).read_bytes() == b"a,b\n"
