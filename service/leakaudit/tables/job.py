"""One reading of one file: what is known beforehand, and what the reader should be told after."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from leakaudit.core.model import Column, Inputs
from leakaudit.core.results import Notice
from leakaudit.tables.names import Names, fold
from leakaudit.tables.options import ReadOptions

PANDAS_MISSING = frozenset(
    {"NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "NULL", "null", "None"}
    | {"NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
"""What `pandas.read_csv` takes for missing, and so what most models were trained to."""


@dataclass
class Job:
    options: ReadOptions
    stated: Inputs
    wanted: Sequence[str] = ()
    label: str | None = None
    own_numbers: bool = False
    """The numbers were written out by leakaudit, with points whatever the options say."""
    notices: list[Notice] = field(default_factory=list)

    @cached_property
    def known_names(self) -> set[str]:
        names = [*(self.stated.names or ()), *self.wanted, *(self.options.columns or ())]
        return {fold(name) for name in [*names, self.label] if name}

    @cached_property
    def missing(self) -> frozenset[str]:
        given = self.options.missing
        return (PANDAS_MISSING if given is None else frozenset(given)) | {""}

    @cached_property
    def _stated_names(self) -> Names:
        return Names(self.stated.columns if self.stated.names else ())

    @cached_property
    def _text_names(self) -> Names:
        return Names({*self.options.text_columns, *self.options.categories})

    def column(self, name: str) -> Column | None:
        """What the model or the options say of a column."""
        if (stated := self._stated_names.find(name)) is not None:
            return self.stated.columns[stated]
        return None if self._text_names.find(name) is None else Column(kind="text")

    def unused(self, names: Sequence[str]) -> set[str]:
        """Those of a table's columns that neither the model nor the request will read."""
        present = Names(names)
        inputs = set(map(present.find, self.stated.names or ()))
        if not inputs or None in inputs:  # the inputs may yet be paired by position
            return set()
        asked = [present.find(name) for name in [*self.wanted, self.label] if name]
        return set(names) - inputs - set(asked)

    def is_text(self, name: str) -> bool:
        column = self.column(name)
        if column and column.categories:
            return any(isinstance(value, str) for value in column.categories)
        return column is not None and column.kind == "text"

    def words(self, name: str) -> frozenset[str]:
        """The cells of a text column that mean just what they say, such as a category "NA"."""
        column = self.column(name)
        if column and column.categories:
            return _words_of([column])
        is_label = self.label is not None and fold(name) == fold(self.label)
        if (column or is_label) and self.options.missing is None:
            return PANDAS_MISSING
        return self._words_by_position

    @cached_property
    def _words_by_position(self) -> frozenset[str]:
        return _words_of([] if self.stated.names else list(self.stated.columns.values()))

    def quiet(self) -> "Job":
        """A copy for a first look, whose notices are not kept."""
        return replace(self, notices=[])

    def notify(self, code: str, message: str) -> None:
        self.notices.append(Notice(code, message))


def _words_of(columns: list[Column]) -> frozenset[str]:
    return frozenset(
        value for column in columns for value in column.categories or () if isinstance(value, str)
    )
