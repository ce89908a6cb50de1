"""Bytes as UTF-8, and the character between cells."""

import codecs
import re
import tempfile
from pathlib import Path

from leakaudit.core.errors import TableError
from leakaudit.tables.job import Job

SEPARATORS = ",;\t|"
SNIFFED_BYTES = 2**16


def as_utf8(data: bytes, job: Job, *, cut: bool = False) -> bytes:
    """`cut` says that `data` is the start of a file, and may end inside a character."""
    encoding = job.options.encoding
    if encoding is None and data.isascii():
        return data
    if encoding is None:
        import charset_normalizer

        guess = charset_normalizer.from_bytes(_whole_lines(data) if cut else data).best()
        if guess is None:
            raise not_a_table()
        encoding = guess.encoding
        if not cut and not encoding.startswith("utf"):
            job.notify(
                "encoding_guessed",
                f"The text is not UTF-8 and was read as {encoding}. If that is wrong, set "
                "`table.encoding`.",
            )
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(data, final=not cut)
    except UnicodeError:
        raise TableError(
            "unreadable_table", f"The table is not {encoding} text. Set `table.encoding`."
        ) from None
    return text.removeprefix("\ufeff").encode()


def _whole_lines(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data
    return data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1] or data


def not_a_table() -> TableError:
    return TableError(
        "unreadable_table",
        "The file is not a table that can be read. Save it as CSV, Parquet, JSON Lines, XLSX or "
        "NPZ; if it is text in UTF-16, set `table.encoding`.",
    )


def find_separator(lines: list[str]) -> str:
    # Only the punctuation matters, so no one's values are written to the sniffer's file.
    shape = re.sub(r'[^,;\t|"\n]+', "a", "\n".join(line.rstrip("\r\n") for line in lines))
    seen = [mark for mark in SEPARATORS if shape.count(mark) >= len(lines) / 4]
    if len(seen) < 2:  # nothing to choose between, so spare the sniffer's start-up
        return seen[0] if seen else " "
    import duckdb

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as db:
        sample = Path(folder, "sample.csv")
        sample.write_text(shape[: shape.find("\n", SNIFFED_BYTES) + 1 or None])
        query = "SELECT Delimiter FROM sniff_csv(?, quote = '\"', ignore_errors = true)"
        try:
            return str(db.execute(query, [str(sample)]).fetchall()[0][0])
        except duckdb.Error:
            raise TableError(
                "unreadable_table", "The table's separator is unclear. Set `table.separator`."
            ) from None
