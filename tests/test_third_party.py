"""Real packages, built and installed offline beside fairaudit's wheel, and run outside the checkout."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pandas as pd
import pytest
from pypdf import PdfReader

from support import ROOT, applicants, strict_json


def pip(*arguments):
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments, *offline]
    subprocess.run(command, check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """The folder in which the wheel is installed."""
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", ROOT, "--wheel-dir", folder)
    pip("install", *folder.glob("*.whl"), "--no-compile", "--target", folder / "site")
    return folder / "site"


@pytest.fixture
def python(wheel, tmp_path):
    """Runs with the wheel and whatever is in site/. With -S no .pth file is read, so the checkout is out of reach."""
    paths = [wheel, tmp_path / "site", sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]

    def python(*arguments, exits=0):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        done = subprocess.run([sys.executable, "-S", *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == exits, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    return python


def pdf_text():
    return " ".join(" ".join(page.extract_text() for page in PdfReader("fairaudit-report/report.pdf").pages).split())


def test_a_new_plugin_passes_its_tests_and_reaches_the_pdf_even_beside_a_broken_one(python, wheel):
    assert python("-c", "import fairaudit; print(fairaudit.__file__)").startswith(str(wheel))
    python("-m", "fairaudit", "new-plugin", "fairaudit-acme")
    pip("install", "./fairaudit-acme", "--target", "site")
    assert "5 passed" in python("-m", "pytest", "fairaudit-acme")

    audit = ["-m", "fairaudit", "run", "--data", "acme", "--model", "logistic", "--mitigate", "acme"]
    offers = ["Acme omission rate", "Acme weighting", "whether each succeeded in the job"]
    python(*audit)
    text = pdf_text()
    assert [each for each in offers if each in text] == offers

    python("-m", "fairaudit", "new-plugin", "faulty")
    Path("faulty/faulty/metrics.py").write_text("import no_such_library")
    pip("install", "./faulty", "--target", "site")
    said, text = python(*audit, exits=3), pdf_text()
    assert [each for each in offers if each in text] == offers
    for output in (said, text):
        assert "faulty" in output
        assert "no_such_library" in output
    assert strict_json("fairaudit-report/report.json")["complete"] is False


def test_the_fairlearn_package_adds_a_mitigator_and_a_metric(python):
    example = ROOT / "examples/fairaudit-fairlearn"
    pip("install", example, "--target", "site")
    Path("test_example.py").write_bytes((example / "tests/test_fairlearn_plugin.py").read_bytes())
    assert "4 passed" in python("-m", "pytest", "test_example.py")

    people = applicants(3000).drop(columns=["score", "decision"])
    people.to_csv("people.csv", index=False)
    Path("audit.toml").write_text(
        'data = "people.csv"\nsensitive = "group"\nlabel = "label"\npositive_is = "favorable"\n'
        "[options.fairlearn]\nmax_iter = 5"
    )
    python("-m", "fairaudit", "run", "audit.toml", "--model", "logistic", "--mitigate", "exponentiated-gradient")
    text = pdf_text()
    assert "Exponentiated gradient" in text
    assert "Demographic parity ratio" in text
    (alternative,) = strict_json("fairaudit-report/report.json")["mitigation"]["alternatives"]
    assert alternative["confirmed"]

    # The saved model loads with no --trust or --allow-pickle, and still closes a gap of over 30 points.
    model = "fairaudit-report/models/exponentiated-gradient.skops"
    python("-m", "fairaudit", "run", "audit.toml", "--model", model, "--out", "again", "--format", "json")
    found = pd.DataFrame(strict_json("again/report.json")["measurements"]).set_index("metric")
    assert found.loc["demographic_parity_difference", "value"] < 0.1
