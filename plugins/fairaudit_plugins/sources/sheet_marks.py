"""What a sheet says about its rows and cells that calamine does not tell."""

from dataclasses import dataclass, field

#: A cell's row and column, each from 0.
Place = tuple[int, int]


@dataclass
class SheetMarks:
    #: The cells that hold something, and how far down and across they reach.
    filled: int = 0
    height: int = 0
    width: int = 0
    hidden_rows: set[int] = field(default_factory=set)
    #: For each column with a formula whose result was never saved, the last row that has one.
    uncalculated: dict[int, int] = field(default_factory=dict)
    #: Each merged range's first and last cell, for the format whose ranges calamine does not give.
    merges: list[tuple[Place, Place]] = field(default_factory=list)

    @property
    def empty(self) -> int:
        return self.height * self.width - self.filled
