"""What can go wrong with stored things."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import obstore.exceptions
from sqlalchemy import exc

from leakaudit.core.errors import AuditError

OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NotFound(AuditError):
    """Says the same of another project's things as of those that never were."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"{kind}_not_found", f"This project has no {kind} with that id.")


class Conflict(AuditError):
    pass


class QueueFull(AuditError):
    pass


class Unexpected(AuditError):
    def __init__(self) -> None:
        super().__init__(
            "internal_error",
            "leakaudit met a fault of its own. The service's log has the place, under this "
            "request's or audit's id.",
        )


class StorageError(AuditError):
    @property
    def cause(self) -> str:
        """For the operator, not for callers."""
        return str(getattr(self.__cause__, "orig", self.__cause__)).partition("\n")[0]


class StorageFull(StorageError):
    def __init__(self) -> None:
        super().__init__(
            "storage_full",
            "The service's disk is full. Delete models, tables or audits, or ask the operator "
            "for more space, then try again.",
        )


class Outage(StorageError):
    def __init__(self, part: str) -> None:
        super().__init__("unavailable", f"The service cannot reach its {part}. Try again shortly.")


@contextmanager
def explaining_outages() -> Iterator[None]:
    """Turn what the disk, database and object store raise into `StorageFull` or `Outage`."""
    try:
        yield
    except OSError as error:
        if error.errno in OUT_OF_SPACE:
            raise StorageFull from error
        raise
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", None)
        sqlite_full = getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        if sqlite_full or getattr(cause, "sqlstate", None) == "53100":
            raise StorageFull from error
        raise Outage("database") from error
    except obstore.exceptions.BaseError as error:
        raise Outage("object store") from error
