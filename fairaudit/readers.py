"""What sources and model loaders have in common: each says which inputs are its own."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from fairaudit.config import Options

AnyReader = TypeVar("AnyReader", bound="Reader")


@dataclass(frozen=True, kw_only=True, eq=False)
class Reader:
    """What a `Source` and a `ModelLoader` both have.

    Attributes:
        name: What `--disable` and `--require` call it.
        meaning: One line for `fairaudit plugins`.
        suffixes: The endings of the files that it reads, such as ".csv.gz", in any letter case.
        accepts: Says whether it reads something that no suffix can tell, such as a URL or an object.
        last_resort: Whether it is asked only after all the others, because it accepts almost anything.
        options: Its own options, if it has any.
    """

    name: str
    meaning: str
    suffixes: Sequence[str] = ()
    accepts: Callable[[Any], bool] | None = None
    last_resort: bool = False
    options: type[Options] | None = None


def as_path(given: Any) -> Path | None:
    return Path(given).expanduser() if isinstance(given, str | os.PathLike) else None


def choose(readers: Iterable[AnyReader], given: Any) -> AnyReader | None:
    """The one with the longest suffix that fits, or else the first that accepts it. Built-in ones win a tie."""
    path = as_path(given)
    name = path.name.lower() if path and os.path.isfile(path) else ""  # noqa: PTH113 (a long URL makes Path raise)

    def rank(reader: Reader) -> tuple[bool, int]:
        return reader.last_resort, -max((len(end) for end in reader.suffixes if name.endswith(end.lower())), default=0)

    for reader in sorted(readers, key=rank):
        # One that expects text may raise at an object, which is then not its own.
        with suppress(Exception):
            if rank(reader)[1] or (reader.accepts and reader.accepts(given)):
                return reader
    return None
