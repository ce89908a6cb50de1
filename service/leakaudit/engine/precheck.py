"""Faults in a request that show before any model is opened."""

from collections.abc import Sequence

from leakaudit.core.errors import RequestError
from leakaudit.core.registry import ADVERSARIES
from leakaudit.engine.request import Options
from leakaudit.tables import find_column, require_column


def precheck(
    options: Options,
    candidates_columns: Sequence[str] | None = None,
    holdout_columns: Sequence[str] | None = None,
) -> None:
    """A table's columns are None where its header is not known yet."""
    known = {adversary.name: adversary for adversary in ADVERSARIES}
    for name in options.adversaries or ():
        if name not in known:
            raise RequestError(
                "unknown_adversary",
                f"There is no adversary {name!r}. Choose from {', '.join(known)}.",
            )
        for field in ("sensitive", "robustness", "collusion"):
            if field in known[name].needs and not getattr(options, field):
                raise RequestError(
                    "missing_option", f"The adversary {name!r} needs `{field}` in the request."
                )
    if options.label is not None:
        for field, names in (
            ("features", options.features or []),
            ("sensitive", options.sensitive_columns),
        ):
            if find_column(options.label, names):
                raise RequestError(
                    "label_reused",
                    f"The label {options.label!r} is also in `{field}`. Remove it from there.",
                )
        if candidates_columns is not None:
            require_column(options.label, candidates_columns, table="candidates", role="the label")
    for table, columns in (("candidates", candidates_columns), ("holdout", holdout_columns)):
        if columns is not None:
            for name in options.side_columns:
                require_column(name, columns, table=table, role="named in the request")
