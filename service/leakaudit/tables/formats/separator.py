"""The character between a text table's cells."""

import re
import tempfile
from functools import lru_cache
from pathlib import Path

from leakaudit.core.errors import TableError
from leakaudit.tables.job import Job
from leakaudit.tables.names import fold

SEPARATORS = ",;\t|"
SNIFFED_BYTES = 2**16
_DECIMAL_COMMA_CELL = re.compile(r"(?<![^;\t\n])-?[0-9.]++,[0-9]++(?![^;\t\n])")


def find_separator(lines: list[str], job: Job) -> str:
    text = "\n".join(line.rstrip("\r\n") for line in lines)
    if all(";" in line or "\t" in line for line in lines[len(lines) // 2 :]):
        text = _DECIMAL_COMMA_CELL.sub("a", text)
    # Only the punctuation matters, so no one's values are written to the sniffer's file.
    shape = re.sub(r'[^,;\t|"\n]+', "a", text)
    seen = [mark for mark in SEPARATORS if shape.count(mark) >= len(lines) / 4]
    if not seen:
        return "," if lines and fold(lines[0]) in job.known_names else " "
    # With nothing to choose between, spare the sniffer's start-up.
    return (
        seen[0] if len(seen) == 1 else _sniff(shape[: shape.find("\n", SNIFFED_BYTES) + 1 or None])
    )


@lru_cache(maxsize=4)  # a file's first lines are looked at more than once
def _sniff(shape: str) -> str:
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as db:
        sample = Path(folder, "sample.csv")
        sample.write_text(shape)
        query = "SELECT Delimiter FROM sniff_csv(?, quote = '\"', ignore_errors = true)"
        try:
            return str(db.execute(query, [str(sample)]).fetchall()[0][0])
        except duckdb.Error:
            raise TableError(
                "unreadable_table", "The table's separator is unclear. Set `table.separator`."
            ) from None
