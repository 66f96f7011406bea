"""The contract of a dataset."""

import os
from pathlib import Path
from typing import Any

import narwhals as nw

from fairaudit.checks import guards
from fairaudit.config import Config
from fairaudit.datasets import Dataset
from fairaudit.evidence.gathering import gather
from fairaudit.profiles import load_profile
from fairaudit.records.preparation import prepare
from fairaudit.registry import Registry
from fairaudit.tables.opening import files_at, open_table, sha256
from fairaudit.testing.contract import blaming, check_declaration, fingerprints, require


def check_dataset(dataset: Dataset) -> None:
    """Load a dataset and read it with its defaults, and raise AssertionError if it breaks the contract."""
    check_declaration(dataset, Dataset, ["description", "credit"])
    with blaming(f"'{dataset.name}', on loading", "`load` takes no arguments, and returns a path or a data frame."):
        data = dataset.load()
        table, first = open_table(data), _content(data)
        require(
            first == _content(dataset.load()),
            "a second load gave other rows, or another order. Seed every draw, and change nothing that loads share.",
        )
    with blaming(f"'{dataset.name}', with its defaults", "With `defaults` alone, --data NAME must make an audit."):
        config = dataset.configure(Config())
        profile = load_profile(config.profile)
        guards.refuse_conflicts(config, profile)
        system = prepare(table, config, profile, dataset, [], Registry(), Path(), lambda _: None)
        evidence = gather(system)
        system.positives.refuse_unused()
        guards.refuse_misleading(evidence)
        for name in dataset.defaults.get("features", ()):
            require(table.column(name, "features") != system.roles.label, f"take the label '{name}' out of `features`.")


def _content(data: Any) -> object:
    if isinstance(data, str | os.PathLike):
        return sha256(*files_at(Path(data)))
    return fingerprints({"rows": nw.from_native(data).lazy().collect().to_pandas()})
