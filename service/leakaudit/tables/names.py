"""Column names: finding them, and saying when they are not there."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from leakaudit.core.errors import TableError
from leakaudit.core.wording import quoted

UNNAMED = "Unnamed: "


def fold(name: str) -> str:
    """A name without its letter case, its padding or the way its words are joined."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(folded.replace("_", " ").split())


def _exported(name: str) -> str:
    """A name as LightGBM and ONNX converters store it, with `_` for each other sign."""
    return re.sub(r"\W", "_", name.strip().casefold()).lstrip("_")


def _is_plain(name: str) -> bool:
    return re.fullmatch(r"\w+", name) is not None


_SPELLINGS: tuple[Callable[[str], str], ...] = (str, str.strip, fold, _exported)


class Names:
    """A table's column names, indexed so that finding all of a wide model's takes linear time."""

    def __init__(self, columns: Iterable[str]) -> None:
        self.columns = list(columns)
        self._indexes: dict[Callable[[str], str], dict[str, list[str]]] = {}

    def find(self, name: str) -> str | None:
        """The column that `name` means, unless several fit it equally well."""
        alike = self._closest(name)
        return alike[0] if len(alike) == 1 else None

    def _closest(self, name: str) -> list[str]:
        for spelling in _SPELLINGS if self.columns else ():
            alike = self._index(spelling).get(spelling(name), [])
            if spelling is _exported:  # "age<30" is not "age>30"
                alike = [column for column in alike if _is_plain(name) or _is_plain(column)]
            if alike:
                return alike
        return []

    def _index(self, spelling: Callable[[str], str]) -> dict[str, list[str]]:
        if spelling not in self._indexes:
            index = defaultdict(list)
            for column in self.columns:
                index[spelling(column)].append(column)
            self._indexes[spelling] = index
        return self._indexes[spelling]

    def require(self, names: Sequence[str], *, table: str, role: str) -> list[str]:
        found = {name: column for name in names if (column := self.find(name)) is not None}
        absent = [name for name in names if name not in found]
        if absent:
            raise TableError(
                "missing_column",
                f"The {table} table has no column {quoted(absent)} ({role}). "
                + self._advice(absent[0], "holdout_table" if table == "holdout" else "table"),
            )
        return [found[name] for name in names]

    def _advice(self, name: str, option: str) -> str:
        if are_positions(self.columns):
            return (
                f"It has no header row, so its columns are named 0 to {len(self.columns) - 1}: "
                f"give their names, in order, in `{option}.columns`."
            )
        if len(self.columns) == 1:
            return f"It was read as a single column: set `{option}.separator`."
        close = self._closest(name) or difflib.get_close_matches(name, self.columns, n=1)
        guess = f"Did you mean {quoted(close, joint='or')}? " if close else ""
        return (
            f"{guess}Its columns are {quoted(self.columns)}. Correct the name, or if that is not "
            f"its header, set `{option}.skip_rows`, `{option}.columns` or `{option}.sheet`."
        )


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column that `name` means, whatever its letter case or padding."""
    return Names(columns).find(name)


def require_column(name: str, columns: Iterable[str], *, table: str, role: str) -> str:
    """As `find_column`, or an error that gives the `table`, the column's `role` and the way out."""
    return Names(columns).require([name], table=table, role=role)[0]


def positions(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(position) for position in range(count)]


def are_positions(names: Collection[str]) -> bool:
    """Whether the names only number the columns, as they do for an array."""
    return len(names) > 0 and list(names) == positions(len(names))


def distinct_names(cells: Iterable[str]) -> list[str]:
    """Blank and repeated names as pandas spells them, since a model may have learnt those."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(cells):
        name = stem = cell if cell.strip() else f"{UNNAMED}{position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return list(names)


def column_names(found: Sequence[str], given: Sequence[str] | None, *, trim: bool) -> list[str]:
    if given is not None and len(given) != len(found):
        raise TableError(
            "wrong_column_count",
            f"`table.columns` has {len(given)} names, but the table has {len(found)} columns. "
            "Name every column, the label too, or set `table.separator`.",
        )
    return distinct_names(given or (name.strip() if trim else name for name in found))


def empty_table() -> TableError:
    return TableError("empty_table", "The table has no rows. Export it again with its rows.")
