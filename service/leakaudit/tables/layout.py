"""Where a table starts among the first rows of a sheet or text file."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from leakaudit.tables.job import Job
from leakaudit.tables.names import fold
from leakaudit.tables.numbers import are_plain, is_number

BODY_ROWS = 20


@dataclass(frozen=True)
class Layout:
    header: int | None
    first_row: int
    width: int


def find_layout(rows: list[list[str]], job: Job) -> Layout:
    """`rows` are the first that are not blank."""
    head = _Head([[cell.strip() for cell in row] for row in rows], job)
    header = head.find_header()
    if header is None:
        first_row = 0 if job.options.skip_rows is not None else head.first_below_titles()
        return Layout(None, first_row, head.width)
    first_row = header + 1 + head.are_units(header + 1)
    return Layout(header, first_row, len(rows[header]))


@dataclass
class _Head:
    rows: list[list[str]]
    job: Job

    @cached_property
    def body(self) -> list[list[str]]:
        """Rows far enough down to be data."""
        return self.rows[len(self.rows) // 2 :][-BODY_ROWS:]

    @cached_property
    def width(self) -> int:
        return Counter(map(len, self.body)).most_common(1)[0][0]

    @cached_property
    def numeric(self) -> list[int]:
        columns = zip(*(row for row in self.body if len(row) == self.width), strict=True)
        return [i for i, column in enumerate(columns) if self._mostly_numbers(column)]

    def _mostly_numbers(self, column: tuple[str, ...]) -> bool:
        cells = [cell for cell in column if cell not in self.job.missing]
        return are_plain(cells) or sum(map(is_number, cells)) > len(cells) / 2

    def find_header(self) -> int | None:
        options = self.job.options
        if options.header is False:
            return None
        if options.header and options.skip_rows is not None:
            return 0
        places = [0] if options.skip_rows is not None else range(len(self.rows))
        usual = max(map(_filled, self.body))
        full = [i for i in places if _filled(self.rows[i]) > usual / 2] or [0]
        above_data = []
        for place in full:
            if self._is_data(place):
                break
            above_data.append(place)
        # A header of years or wavelengths looks like data, but for a name that is expected.
        named = max(full[: len(above_data) + 1], key=self._known_names)
        if self._known_names(named):
            return named
        if above_data and (options.header or not options.columns or self.numeric):
            above_data = [i for i in above_data if len(self.rows[i]) == self.width] or above_data
            most = max(_filled(self.rows[place]) for place in above_data)
            return next(place for place in above_data if _filled(self.rows[place]) >= most - 1)
        return full[0] if options.header or self._counts_up(full[0]) else None

    def first_below_titles(self) -> int:
        def is_title(row: list[str]) -> bool:
            return _filled(row) == 1 < self.width and not any(map(is_number, row))

        return next((place for place, row in enumerate(self.rows) if not is_title(row)), 0)

    def are_units(self, place: int) -> bool:
        """Whether a row under the header has no number, but other signs, where the numbers go."""
        if place >= len(self.rows) or any(map(is_number, self.rows[place])):
            return False
        signs = [cell for cell in self._where_numbers_go(place) if cell not in self.job.missing]
        alone = len(signs) == _filled(self.rows[place])
        return len(set(signs)) > 1 or (alone and len(signs) > 1)

    def _is_data(self, place: int) -> bool:
        if self.numeric:
            cells = self._where_numbers_go(place)
            return any(map(is_number, cells)) and not any(map(self._is_word, cells))
        row = self.rows[place]
        return sum(self._recurs(place, column) for column in range(len(row))) > len(row) / 2

    def _known_names(self, place: int) -> int:
        if len(self.rows[place]) < self.width - 1:
            return 0
        is_data = self._is_data(place)
        return sum(
            fold(cell) in self.job.known_names
            and not is_number(cell)
            and not (is_data and self._recurs(place, column))
            for column, cell in enumerate(self.rows[place])
        )

    def _counts_up(self, place: int) -> bool:
        """Whether a row is 0, 1, 2, …: the header that pandas writes for an array."""
        cells = [cell for cell in self.rows[place] if is_number(cell)]
        return len(cells) > 2 and cells == [str(number) for number in range(len(cells))]

    def _where_numbers_go(self, place: int) -> list[str]:
        row = self.rows[place]
        return [row[column] for column in self.numeric] if len(row) == self.width else []

    def _recurs(self, place: int, column: int) -> bool:
        cell = self.rows[place][column]
        return any(row[column : column + 1] == [cell] for row in self.rows[place + 1 :])

    def _is_word(self, cell: str) -> bool:
        return cell not in self.job.missing and not is_number(cell) and any(map(str.isalpha, cell))


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")
