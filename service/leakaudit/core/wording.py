"""How figures, names and users' words are written, the same in every message and report."""

import re
from collections.abc import Iterable

from leakaudit.core.results import Estimate

LONGEST_NAME = 60
# Control characters, the marks that reorder text or break lines, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line in which characters that would steer a terminal or a page are spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def percent(rate: float) -> str:
    """A measured rate. One too small for a single decimal gets a second."""
    digits = 2 if 0.00005 <= abs(rate) < 0.001 else 1
    return f"{100 * rate:z.{digits}f}%".replace("-", "−")


def percent_range(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def setting(rate: float) -> str:
    """A rate that somebody chose, such as a limit, without padding zeros."""
    return f"{100 * rate:g}%"


def in_a_hundred(rate: float) -> str:
    """A rate for a reader who is no statistician."""
    if 0 < rate <= 0.005:
        return f"1 in {round(1 / rate):,}"
    return f"{round(100 * rate)} in 100"


def number(value: float) -> str:
    """Three significant digits, or the nearest whole number from a hundred to ten million."""
    whole = isinstance(value, int) or 100 <= abs(value) < 1e7
    return (f"{value:,.0f}" if whole else f"{value:z.3g}").replace("-", "−")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Iterable[str], most: int = 20, joint: str = "and") -> str:
    """Each word once, as in "a, b and c" or "a, b and 7 more"."""
    shown = list(dict.fromkeys(words))
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(names: Iterable[str], most: int = 20, joint: str = "and") -> str:
    """Users' names as a message lists them."""
    return listed((repr(str(name)[:LONGEST_NAME]) for name in names), most, joint)
