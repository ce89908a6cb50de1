"""Bytes as UTF-8, and the character between cells."""

import codecs
import re
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from leakaudit.core.errors import TableError
from leakaudit.tables.job import Job
from leakaudit.tables.names import fold
from leakaudit.tables.source import Bytes

SEPARATORS = ",;\t|"
SNIFFED_BYTES = 2**16
_DECIMAL_COMMA_CELL = re.compile(r"(?<![^;\t\n])-?[0-9.]++,[0-9]++(?![^;\t\n])")
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
"""Western European words have an accent here and there; other scripts have nothing else."""


def as_utf8(data: Bytes, job: Job, *, cut: bool = False) -> Bytes:
    """`cut` says that `data` is the start of a file, and may end inside a character."""
    if job.options.encoding is None and np.frombuffer(data, np.uint8).max(initial=0) < 128:
        return data
    is_utf16 = data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    encoding = job.options.encoding or ("utf-16" if is_utf16 else "utf-8")
    with suppress(UnicodeError):
        text = codecs.getincrementaldecoder(encoding)().decode(bytes(data), final=not cut)
        return text.removeprefix("\ufeff").encode()
    if data.find(b"\0", 0) >= 0 and not is_utf16:
        raise not_a_table()
    # Detectors misjudge tables, which hold little prose, and a misread category is silent.
    if job.options.encoding or is_utf16 or _OTHER_SCRIPT.search(data):
        raise TableError(
            "unknown_encoding",
            f"The table is not {encoding} text. Name its encoding, such as cp1251 or shift_jis, in "
            "`table.encoding`, or save it as UTF-8.",
        )
    job.notify(
        "encoding_assumed",
        "The text is not UTF-8 and was read as Western European (cp1252). If that is wrong, set "
        "`table.encoding`.",
    )
    return str(data, "cp1252", "replace").encode()


def not_a_table() -> TableError:
    return TableError(
        "unreadable_table",
        "The file is not a table that can be read. Save it as CSV, Parquet, JSON Lines, XLSX or "
        "NPZ; if it is text in UTF-16, set `table.encoding`.",
    )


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
