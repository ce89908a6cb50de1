"""Options that settle what a table's file leaves open."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from leakaudit.core.schema import Strict, Value


class ReadOptions(Strict):
    """Each is worked out from the file and the model unless it is set."""

    separator: Annotated[str, Field(pattern=r"^[\t !#-~]$")] | None = None
    """The character between cells. A space stands for any run of spaces."""
    encoding: str | None = None
    """Of a text file, such as `cp1252`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other of the two may then group thousands."""
    skip_rows: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """Lines above the header, or above the first row where there is no header."""
    header: bool | None = None
    """Whether a row names the columns. Without one they are named "0", "1", …"""
    columns: Annotated[list[str], Field(min_length=1)] | None = None
    """A name for every column, in the file's order, in place of any that it has."""
    sheet: str | None = None
    """The sheet of a workbook."""
    missing: list[str] | None = None
    """Text that stands for a missing value, besides an empty cell. Default: as in pandas."""
    text_columns: list[str] = []
    """Columns to keep as text even where they hold only digits."""
    categories: dict[str, list[Value]] = {}
    """A column's categories in the order of training, for a model that stores only codes."""
    trim: bool = True
    """Remove spaces around the cells of a text file or workbook."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError("name a text encoding, such as utf-8 or cp1252") from None
        return name
