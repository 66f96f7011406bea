"""Numbers as people read them, the same in sentences, tables and the terminal."""

import math

from fairaudit.schema import Unit


def number(value: float | None, unit: Unit = "number", *, bare: bool = False, digits: int = 0) -> str:
    """`bare` leaves out the unit's sign, and `digits` adds decimals."""
    if value is None or math.isnan(value):
        return "undefined"
    if unit == "yes-no":
        return "Yes" if value else "No"
    if unit == "p-value":
        return "< 0.0001" if value < 0.0001 else f"{value:.4f}"
    if unit == "people":
        text = f"{value:z,.1f}".removesuffix(".0")
    elif unit in ("share", "points"):
        # A rare event must not round to none, nor a near-certain one to all.
        edge = min(abs(value), abs(1 - value))
        digits += min(max(1, -math.floor(math.log10(edge * 100))), 4) if edge and unit == "share" else 1
        text = f"{value * 100:z.{digits}f}" + ("" if bare else "%" if unit == "share" else " points")
    elif unit == "ratio":
        text = f"{value:z,.{2 + digits}f}"
    elif value and not 1e-4 <= abs(value) < 1e12:
        text = f"{value:.{2 + digits}e}" if abs(value) > 1e-12 else "0.000"
    else:
        decimals = 3 if abs(value) >= 0.01 or not value else 5
        text = f"{value:z,.{max(decimals - max(len(str(int(abs(value)))) - 1, 0), 0) + digits}f}"
    return text.replace("-", "−")


def beside_limit(value: float | None, unit: Unit, *limits: float | None) -> str:
    """With the decimals that it takes to tell the value from a limit: 0.799 is not shown as 0.80."""
    for digits in range(4):
        text = number(value, unit, digits=digits)
        near = [limit for limit in limits if limit is not None and number(limit, unit, digits=digits) == text]
        if value is None or not near or math.isclose(value, near[0], abs_tol=1e-12):
            break
    return text


def distinct(first: float, second: float) -> tuple[str, str]:
    """Two shares in whole percentages, unless they are too small or too close for that."""
    if all(0.095 <= share < 0.995 or share in (0, 1) for share in (first, second)) and abs(first - second) >= 0.02:
        return f"{first:.0%}", f"{second:.0%}"
    return number(first, "share"), number(second, "share")


def p_value(value: float | None) -> str:
    if value is None:
        return ""
    return "< 0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def series(names: list[str], most: int = 4) -> str:
    """'a, b and c', or 'a, b and 7 more'."""
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)
