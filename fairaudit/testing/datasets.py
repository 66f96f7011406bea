"""The contract of a dataset."""

from typing import Any

from fairaudit.config import Config
from fairaudit.datasets import Dataset
from fairaudit.registry import Registry
from fairaudit.runner.guards import refuse_misleading
from fairaudit.runner.option_guards import refuse_conflicts
from fairaudit.runner.plan import make_plan
from fairaudit.runner.steps import examine
from fairaudit.tables.sources import open_table
from fairaudit.testing.contract import blaming, check_declaration, fingerprints, require


def check_dataset(dataset: Dataset) -> None:
    """Load a dataset and read it with its defaults, and raise AssertionError if it breaks the contract."""
    check_declaration(dataset, Dataset, ["description", "credit"])
    with blaming(f"'{dataset.name}', on loading", "`load` takes no arguments, and returns a path or a data frame."):
        fault = "a second load gave other rows, or another order. Seed every draw, and change nothing that loads share."
        require(_content(dataset.load()) == _content(dataset.load()), fault)
    with blaming(f"'{dataset.name}', with its defaults", "With `defaults` alone, --data NAME must make an audit."):
        plan = make_plan(Config(), on_trial=dataset)
        refuse_conflicts(plan)
        evidence = examine(plan)
        refuse_misleading(evidence, plan.config)
        table = evidence.records.prepared.table
        for name in dataset.defaults.get("features", ()):
            is_label = table.column(name, "features") == evidence.roles.label
            require(not is_label, f"take the label '{name}' out of `features`.")


def _content(data: Any) -> object:
    table = open_table(data, Registry().sources.values(), Config())
    return table.sha256() if table.sha256 else fingerprints({"rows": table.collect(table.frame).to_pandas()})
