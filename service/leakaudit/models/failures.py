"""Quoting a model's own errors without the rows or the native stack traces in them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from leakaudit.core.errors import AuditError, ModelError
from leakaudit.models.origin import LIBRARIES

_LONGEST = 300
_SOURCE_PLACE = re.compile(r"\[[\d:]+\] |\S+\.(?:cc|cpp|cu|h|hpp)(?::\d+:?|, line \d+ ?\.?)")
_TOKEN = re.compile(r"""(?<!\w)'[^']*'?|"[^"]*"?|\[[^\]]*\]?|\{[^}]*\}?|\w+""")
_WORD = re.compile(r"\w+")


def summary(error: BaseException, rows: pd.DataFrame | None = None) -> str:
    """The error's type and first line. Whatever might be a value from `rows` is blanked."""
    line = next(iter(str(error).strip().splitlines()), "")
    line = " ".join(_SOURCE_PLACE.sub("", line[: 4 * _LONGEST]).split())
    if rows is not None:
        names = set(map(str, rows.columns))
        if isinstance(error, AttributeError) and _is_of_a_library(error.obj):
            names |= {type(error.obj).__name__, str(error.name)}  # what a version gap looks like
        line = _blanked(line, rows, names)
    return f"{type(error).__name__}: {line[:_LONGEST]}".rstrip(":. ")


def _is_of_a_library(thing: object) -> bool:
    return type(thing).__module__.partition(".")[0] in LIBRARIES


def _blanked(line: str, rows: pd.DataFrame, names: set[str]) -> str:
    private: set[str] = set()
    for _, column in rows.select_dtypes(exclude=["number", "bool"]).items():
        private.update(_WORD.findall(" ".join(map(str, column.dropna().unique())).casefold()))

    def blank(match: re.Match[str]) -> str:
        token = match.group()
        if token.strip("[]{}'\"") in names and not token.isdigit():
            return token
        is_prose = token[0].isalpha() and token.casefold() not in private
        return token if is_prose else "…"

    return _TOKEN.sub(blank, line)


@contextmanager
def explained(
    code: str, problem: str, advice: str = "", rows: pd.DataFrame | None = None
) -> Iterator[None]:
    """Turn whatever a model raises into a ModelError."""
    try:
        yield
    except (AuditError, MemoryError):
        raise
    except Exception as error:
        if "bad_alloc" in str(error):
            raise MemoryError from None
        raise ModelError(code, f"{problem} ({summary(error, rows)}).{advice}") from None
