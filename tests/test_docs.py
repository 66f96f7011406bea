"""The manual's examples run, its links lead somewhere, and nothing is missing from it."""

import ast
import dataclasses
import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import fairaudit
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
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_everything_is_documented():
    registry = Registry()
    names = [
        *(option.opts[0] for option in config_options()),
        *(f"fairaudit {name}" for name in main.commands),
        *(name for name in dir(hookspecs) if name.startswith("fairaudit_")),
        *(name.removeprefix("stratified_") for name in registry.metrics),
        *registry.mitigators,
        *registry.datasets,
        *registry.sources,
        *registry.model_loaders,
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
    assert [name for name, field in Config.model_fields.items() if field.description.rstrip(".") not in page] == []


REFERENCE = runpy.run_path(str(ROOT / "docs/make_reference.py"))
PUBLIC = {name: value for module in REFERENCE["MODULES"] for name, value in REFERENCE["public"](module).items()}


def test_the_reference_is_that_of_the_docstrings():
    written = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert written == REFERENCE["reference"](), "Run: make reference"
    assert "|  |" not in written


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if inspect.isclass(value)])
def test_a_public_class_says_what_its_attributes_are(name):
    cls = PUBLIC[name]
    fields = [field.name for field in dataclasses.fields(cls) if field.repr] if dataclasses.is_dataclass(cls) else []
    fields += [*getattr(cls, "_fields", ()), *getattr(cls, "model_fields", ())]
    own = [base for base in cls.__mro__ if base.__module__.startswith("fairaudit")]
    listed = {entry for base in own for key in REFERENCE["attributes"](base) for entry in key.split(", ")}
    listed |= set(re.findall(r"`(\w+)`", REFERENCE["prose"](cls)))
    assert vars(cls)["__doc__"]
    assert [field for field in fields if field not in listed and not field.startswith("_")] == []


def test_editors_and_help_show_every_keyword_of_audit():
    stub = ast.parse((ROOT / "fairaudit/runner/api.pyi").read_text(encoding="utf-8"))
    [declared] = [node.args for node in stub.body if isinstance(node, ast.FunctionDef) and node.name == "audit"]
    expected = {"plugins", *Config.model_fields}
    assert {argument.arg for argument in [*declared.args, *declared.kwonlyargs]} == expected
    assert set(inspect.signature(fairaudit.audit).parameters) == expected
    assert f"threshold: {Config.model_fields['threshold'].description}" in fairaudit.audit.__doc__


def test_the_architecture_page_has_the_layers_that_the_imports_are_held_to():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    [layers] = [contract["layers"] for contract in contracts if contract["type"] == "layers"]
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").partition("## Layers")[2].partition("\n## ")[0]
    rows = [re.findall(r"`(\w+)(?:/|\.py)`", cell) for cell in re.findall(r"^\| (`.*?) \|", page, re.MULTILINE)]
    assert [set(row) for row in rows] == [set(layer.split(" | ")) for layer in reversed(layers)]
