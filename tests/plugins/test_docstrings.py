"""The docstrings of the classes that an estimator's user touches are complete, true to the code, and in one form."""

import doctest
import inspect
import re
from importlib import import_module

import pytest
from sklearn.base import BaseEstimator

from fairaudit.preprocessing import Encoder
from support import ROOT


def exported_classes():
    for stub in sorted(ROOT.glob("plugins/fairaudit_plugins/*/__init__.pyi")):
        plugin = import_module(f"fairaudit_plugins.{stub.parent.name}")
        yield from filter(inspect.isclass, (getattr(plugin, name) for name in plugin.__all__))


pytestmark = pytest.mark.parametrize("cls", [Encoder, *exported_classes()], ids=lambda cls: cls.__name__)


def sections(cls):
    """The text under each heading, in order. What comes before the first heading is under ''."""
    opening, *rest = re.split(r"\n\n(\w+):\n", inspect.cleandoc(cls.__doc__ or ""))
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def described(cls, heading):
    """The names in a section, whose entries must be `    name: Sentence.`, continued at 8 spaces."""
    entries = re.sub(r"\n {8}(?=\S)", " ", sections(cls).get(heading, "")).splitlines()
    assert [entry for entry in entries if not re.fullmatch(r" {4}\w+: \S.*\.", entry)] == []
    return [entry.partition(":")[0].strip() for entry in entries]


def test_a_one_line_summary_is_followed_by_the_sections_in_order(cls):
    opening, *_ = sections(cls)[""].split("\n\n")
    assert re.fullmatch(r".+\.", opening)
    fitted = ["Attributes"] if issubclass(cls, BaseEstimator) else []
    assert list(sections(cls)) == ["", "Parameters", *fitted, "Example"]


def test_every_parameter_is_described(cls):
    assert described(cls, "Parameters") == list(inspect.signature(cls).parameters)


def test_the_example_runs_and_leaves_the_attributes_that_are_described(cls):
    example = doctest.DocTestParser().get_doctest(sections(cls)["Example"], {}, cls.__name__, None, None)
    output = []
    outcome = doctest.DocTestRunner(verbose=False).run(example, out=output.append, clear_globs=False)
    assert not outcome.failed, "".join(output)
    (instance,) = [value for value in example.globs.values() if type(value) is cls]
    assert [name for name in described(cls, "Attributes") if not hasattr(instance, name)] == []
