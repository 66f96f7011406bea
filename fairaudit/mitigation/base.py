from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(kw_only=True, eq=False)
class Mitigator:
    name: str
    types: Sequence[str] = ()
