"""How figures and users' words are written, the same in every form of the report."""

import re
from collections.abc import Iterable

from leakaudit.core.results import Estimate
from leakaudit.engine.request import Options

FIELD = re.compile(rf'`((?:{"|".join(Options.model_fields)})\b[\w.: "]*)`')
"""A field of the request as messages name it, in backticks. Any other backtick is a user's."""

# Control characters, the marks that reorder text or break lines, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """One line in which characters that would steer a terminal or a page are spelt out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def percent(rate: float) -> str:
    """A measured rate. One too small for a single decimal gets a second."""
    digits = 2 if 0.00005 <= abs(rate) < 0.001 else 1
    return f"{100 * rate:z.{digits}f}%".replace("-", "−")


def setting(rate: float) -> str:
    """A rate that somebody chose, such as a limit, without padding zeros."""
    return f"{100 * rate:g}%"


def number(value: float) -> str:
    """Three significant digits, or the nearest whole number from a hundred to ten million."""
    whole = isinstance(value, int) or 100 <= abs(value) < 1e7
    return (f"{value:,.0f}" if whole else f"{value:z.3g}").replace("-", "−")


def percent_range(estimate: Estimate) -> str:
    return f"{percent(estimate.low)} to {percent(estimate.high)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str], most: int = 5) -> str:
    """Quoted names as a phrase: “a”, “b” and “c”."""
    quoted = [f"“{name}”" for name in dict.fromkeys(names)]
    *first, last = quoted if len(quoted) <= most else [*quoted[:most], "others"]
    return f"{', '.join(first)} and {last}" if first else last
