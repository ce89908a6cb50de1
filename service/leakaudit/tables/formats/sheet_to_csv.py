"""A program that prints a workbook's table as CSV, after a line of JSON about its sheets.

calamine lays a sheet out in full, and aborts when it cannot: a tiny file with cells far apart,
or one long text shared by all of them, asks for gigabytes. So it runs here, in a process of its
own with capped memory.
"""

import csv
import datetime
import json
import resource
import sys
from contextlib import suppress
from itertools import islice

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

OWN_BYTES = 2**28


def main(path: str, sheet: str | None, rows: int | None, max_rows: int, max_bytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # a lower cap is already in force, or the system has none
        resource.setrlimit(resource.RLIMIT_AS, (max_bytes + OWN_BYTES,) * 2)
    with open(path, "rb") as file:  # noqa: PTH123 (pathlib is slow to import)
        book = CalamineWorkbook.from_filelike(file)
    names = [
        about.name
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet
        and (about.visible == SheetVisibleEnum.Visible or about.name == sheet)
    ]
    sheets = [
        book.get_sheet_by_name(name, load_merged_cells=False)
        for name in names
        if sheet in (None, name)
    ]
    chosen = _the_table(sheets)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as out:
        print(json.dumps([names, chosen and chosen.name, chosen and chosen.height]), file=out)
        if chosen and 0 < chosen.height <= max_rows:
            csv.writer(out).writerows(map(_spelt, row) for row in islice(chosen.iter_rows(), rows))


def _the_table(sheets: list[CalamineSheet]) -> CalamineSheet | None:
    """The widest sheet, since notes are narrow; None if two could be meant."""
    tables = [sheet for sheet in sheets if sheet.height > 1] or sheets[:1]
    width = max((sheet.width for sheet in tables), default=0)
    rivals = [sheet for sheet in tables if sheet.width >= width - 1]
    return rivals[0] if len(rivals) == 1 else None


def _spelt(cell: object) -> object:
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
    if type(cell) is datetime.datetime and cell.time() == datetime.time():
        return cell.date()
    return cell


if __name__ == "__main__":
    main(**json.load(sys.stdin))
