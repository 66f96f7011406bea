"""Where a value falls on a chart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from fairaudit.schema import Unit


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    unit: Unit

    @classmethod
    def covering(
        cls,
        values: Iterable[float | None],
        unit: Unit,
        bounds: Iterable[float | None] = (),
        steps: int = 4,
        from_zero: bool = True,
    ) -> "Axis":
        """Round ticks around all `values`, and around `bounds` as far as those do not squash the values."""
        shown = [value for value in values if value is not None] or [0.0]
        low, high = min(shown), max(shown)
        reach = (
            1 if unit in ("share", "points") else max(0.75 * (high - low), 0.3) if unit == "ratio" else 3 * (high - low)
        )
        ends = [bound for bound in bounds if bound is not None]
        low, high = (
            max(min([low, *ends]), low - (reach or math.inf)),
            min(max([high, *ends]), high + (reach or math.inf)),
        )
        if unit == "share" and from_zero:
            low = min(low, 0)
        if high - low <= 1e-12 * abs(high):
            high = low + (abs(low) / 10 or 1)
        rough = (high - low) / steps
        power = 10 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 2.5, 5, 10) if factor * power >= rough * (1 - 1e-9))
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls([index * step for index in range(first, last + 1)], unit)

    def at(self, value: float, start: float, end: float) -> float:
        """The position between `start` and `end`. A value off the axis goes to its edge."""
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(start + min(max(share, 0), 1) * (end - start), 1)

    def has(self, value: float | None) -> bool:
        return value is not None and self.ticks[0] - 1e-9 <= value <= self.ticks[-1] + 1e-9

    def label(self, tick: float) -> str:
        scale, suffix = {"share": (100.0, "%"), "points": (100.0, "")}.get(self.unit, (1.0, ""))
        largest = max(abs(self.ticks[0]), abs(self.ticks[-1]))
        if scale == 1 and tick and largest >= 1e4:
            scale, suffix = next(
                (1 / size, name) for size, name in [(1e9, "G"), (1e6, "M"), (1e3, "k")] if largest >= size
            )
        return f"{round(tick * scale, 10):zg}{suffix}".replace("-", "−")
