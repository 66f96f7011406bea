"""The manual's examples run, its links lead somewhere, and nothing is missing from it."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from fairaudit import hookspecs
from fairaudit.cli.main import main
from fairaudit.cli.options import config_options
from fairaudit.config import Config, Engagement, Wording
from fairaudit.profiles import Profile, built_in
from fairaudit.registry import Registry
from fairaudit.schema import Measurement
from support import ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
MANUAL = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def blocks(page):
    return re.findall(
        r"^```(python|console|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_the_examples_run(page, monkeypatch):
    shutil.copytree(ROOT / "examples", "examples")
    if page.is_relative_to(ROOT / "examples"):
        monkeypatch.chdir(page.parent.relative_to(ROOT))
    namespace = {"__name__": "__main__"}
    for kind, code in blocks(page):
        if kind == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif kind == "toml":
            assert tomllib.loads(code)
        for script in re.findall(r"^\$ python (\S+)$", code, re.MULTILINE):
            subprocess.run([sys.executable, script], check=True)
        for line in (
            re.findall(r"^\$ fairaudit (.*)", code.replace("\\\n", " "), re.MULTILINE) if kind == "console" else ()
        ):
            outcome = run(*shlex.split(line, comments=True))
            assert outcome.exit_code == int(line.partition("# exit ")[2] or 0), outcome.output


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_everything_is_documented():
    registry = Registry()
    names = [
        *(option.opts[0] for option in config_options()),
        *(f"fairaudit {name}" for name in main.commands),
        *(name for name in dir(hookspecs) if name.startswith("fairaudit_")),
        *(name.removeprefix("stratified_") for name in registry.metrics),
        *registry.mitigators,
        *registry.datasets,
        *built_in(),
        *(
            name
            for model in (Wording, Engagement, Profile, Measurement)
            for name in model.model_fields
            if name != "name"
        ),
    ]
    assert [name for name in names if not re.search(rf"(`|^){re.escape(name)}(?![\w-])", MANUAL, re.MULTILINE)] == []


def test_the_options_page_says_what_the_help_says():
    page = Path(ROOT, "docs/options.md").read_text(encoding="utf-8")
    assert [name for name, field in Config.model_fields.items() if (field.description or name) not in page] == []
