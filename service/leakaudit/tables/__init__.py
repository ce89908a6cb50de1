"""Reading tables and fitting them to a model's inputs."""

from leakaudit.tables.fitting import Fitted, fit_tables
from leakaudit.tables.names import find_column, require_column
from leakaudit.tables.options import ReadOptions
from leakaudit.tables.reading import as_table, read_header, read_table
from leakaudit.tables.values import distinct_classes, match_classes

__all__ = [
    "Fitted",
    "ReadOptions",
    "as_table",
    "distinct_classes",
    "find_column",
    "fit_tables",
    "match_classes",
    "read_header",
    "read_table",
    "require_column",
]
