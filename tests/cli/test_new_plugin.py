import tomllib
from pathlib import Path

import pytest

from support import run


@pytest.mark.parametrize(
    ("name", "module", "key"), [("fairaudit-acme-bank", "fairaudit_acme_bank", "acme_bank"), ("a_1", "a_1", "a_1")]
)
def test_the_package_is_named_throughout_and_asks_no_index_for_fairaudit(name, module, key):
    outcome = run("new-plugin", name)
    assert (outcome.exit_code, f"pytest {name}" in outcome.stdout) == (0, True)
    project = tomllib.loads(Path(name, "pyproject.toml").read_text())["project"]
    assert (project["name"], project["dependencies"]) == (name, [])
    assert project["entry-points"]["fairaudit"] == {key: module}
    sources = list(Path(name).rglob("*.py"))
    assert Path(name, module, "__init__.py") in sources
    for source in sources:
        compile(source.read_text(), source, "exec")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "cannot name a package") for name in ["", "My Plugin", "../up", "a/b", "1st", "a--b", "a-", "a" * 41]),
        *((name, "Python or fairaudit uses") for name in ["class", "json", "fairaudit-framework"]),
        *((name, "already installed") for name in ["numpy", "fairaudit", "fairaudit-plugins"]),
        *((name, "is taken") for name in ["adult", "fairaudit-reweighing", "group-rates", "fair_tree", "all"]),
        ("fairaudit-2", "cannot name a plugin"),
    ],
)
def test_a_name_that_would_not_work_is_refused(name, cause):
    outcome = run("new-plugin", name)
    assert (outcome.exit_code, list(Path().iterdir())) == (2, [])
    assert cause in " ".join(outcome.stderr.split())


def test_nothing_is_overwritten():
    run("new-plugin", "acme")
    Path("acme/README.md").write_text("mine")
    outcome = run("new-plugin", "acme")
    assert (outcome.exit_code, Path("acme/README.md").read_text()) == (2, "mine")
    assert "already exists" in outcome.stderr
