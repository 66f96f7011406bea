"""The system under audit, and the records of what it decided."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fairaudit.config import Config
from fairaudit.profiles import Profile
from fairaudit.records.positives import Positives
from fairaudit.records.roles import Roles
from fairaudit.tables.table import DataTable

if TYPE_CHECKING:
    from fairaudit.evidence.tally import Tally
    from fairaudit.models.model import Model
    from fairaudit.records.split import Split


@dataclass(eq=False)
class System:
    """`records` has a column for each role, with a model's output as 'decision' and 'score'."""

    records: DataTable
    roles: Roles
    config: Config
    positives: Positives
    profile: Profile = field(default_factory=Profile)
    features: list[str] = field(default_factory=list)
    #: What tells one person from another, for a mitigator's random draw: the --id column, or the whole row.
    identity: list[str] = field(default_factory=list)
    #: The columns that tell a person's group: the sensitive ones, and any that they were made from.
    protected: list[str] = field(default_factory=list)
    #: The rows and the people that each --exclude left out, and what else was done to the table.
    excluded: dict[str, tuple[float, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The features whose cells are lists or records, which only the user's own model can read.
    nested: list[str] = field(default_factory=list)
    #: Whether spaces around a text file's values were removed before a model saw them.
    stripped: bool = False
    model: Model | None = None
    #: For a reference model: its split, and the tally of all the rows, of which `records` is the held-out part.
    split: Split | None = None
    whole: Tally | None = None
