"""Errors that a user can act on.

AuditError
├── RequestError    an option is wrong, or does not fit the inputs
├── TableError      a table cannot be read, or does not fit the model
├── ModelError      a model cannot be opened, or misbehaves
├── EndpointError   an endpoint is not allowed, cannot be reached, or answers badly
├── LimitError      an input is past a stated limit
└── Cancelled
"""


class AuditError(Exception):
    """`code` is stable for programs; `detail` says what to change and holds no row's values."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class RequestError(AuditError):
    pass


class TableError(AuditError):
    pass


class ModelError(AuditError):
    pass


class EndpointError(AuditError):
    pass


class LimitError(AuditError):
    pass


class Cancelled(AuditError):
    def __init__(self, code: str = "cancelled", detail: str = "The audit was cancelled.") -> None:
        super().__init__(code, detail)
