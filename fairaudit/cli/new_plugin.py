"""The command that starts a plugin's package."""

import keyword
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

import click

from fairaudit.errors import InputError


@click.command()
@click.argument("name")
def new_plugin(name: str) -> None:
    """Write a package with a metric, a mitigator, a dataset and their tests, in the new folder NAME."""
    import fairaudit_templates
    from fairaudit.report.files import write_files

    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 40:
        raise InputError(
            f"'{name}' cannot name a package. Use up to 40 small letters, digits and single hyphens, starting with a "
            "letter, for example: fairaudit new-plugin fairaudit-acme"
        )
    if Path(name).exists() or Path(name).is_symlink():
        raise InputError(f"{name} already exists. Remove it, or choose another name.")
    module = name.replace("-", "_")
    key = module.removeprefix("fairaudit_")
    _refuse_taken(name, module, key)
    short = key.replace("_", "-")
    words = {"package": name, "module": module, "key": key, "name": short, "title": key.replace("_", " ").capitalize()}
    skeleton, files = Path(fairaudit_templates.__file__).with_name("plugin"), {}
    for file in sorted(skeleton.rglob("*.in")):
        path = file.relative_to(skeleton).with_suffix("").as_posix().replace("module/", f"{module}/")
        files[path] = Template(file.read_text(encoding="utf-8")).substitute(words).encode()
    write_files(Path(name), files)
    click.echo(
        f"Wrote {name}. Install it beside fairaudit, test it, and see it in a report:\n\n"
        f"  pip install --editable './{name}[test]'\n"
        f"  pytest {name}\n"
        f"  fairaudit run --data {short} --model logistic --mitigate {short}"
    )


def _refuse_taken(name: str, module: str, key: str) -> None:
    from fairaudit.registry import Registry

    if keyword.iskeyword(module) or module in sys.stdlib_module_names or module == "fairaudit_framework":
        raise InputError(f"'{name}' is a name that Python or fairaudit uses. Choose another.")
    if find_spec(module):
        raise InputError(f"a module '{module}' is already installed, and the two would clash. Choose another name.")
    registry = Registry()
    taken = [*(plugin.name for plugin in registry.plugins), *registry.mitigators, *registry.datasets]
    if key in [other.replace("-", "_") for other in (*taken, "all", "audited", "unmitigated")] or not key[0].isalpha():
        raise InputError(f"'{key}' is taken, or cannot name a plugin. Choose another. To see them: fairaudit plugins")
