"""The most that one audit may ask of a machine."""

from pydantic import PositiveFloat, PositiveInt

from leakaudit.core.schema import Strict

GIB = 2**30


class Limits(Strict):
    max_decompressed_bytes: PositiveInt = 16 * GIB
    """Size of a table or model once it is unpacked."""
    max_rows: PositiveInt = 20_000_000
    """Rows in one table."""
    max_columns: PositiveInt = 50_000
    max_classes: PositiveInt = 2_000
    max_audit_seconds: PositiveFloat = 6 * 3600
    max_call_seconds: PositiveFloat = 3600
    """Time for one call into a model file: a batch of predictions, or one retraining."""
    max_memory_bytes: PositiveInt = 16 * GIB
    """Memory of each process that opens a model file, and of an audit's copies of its tables."""
