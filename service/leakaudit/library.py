"""`leakaudit.audit()`: the same audit as the service runs, in the caller's own process."""

import hashlib
import html
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PrivateAttr

from leakaudit.core.errors import RequestError
from leakaudit.core.limits import Limits
from leakaudit.engine import report as schema
from leakaudit.engine.audit import Audit
from leakaudit.engine.request import Options, parse
from leakaudit.engine.runtime import File, Runtime, usable_cores
from leakaudit.models.endpoint.spec import Endpoint
from leakaudit.tables import as_table

LABEL_COLUMN = "label"


class Report(schema.Report):
    """The report, with each row's scores. It shows as a page in a notebook."""

    _records: pd.DataFrame = PrivateAttr()

    @property
    def records(self) -> pd.DataFrame:
        """`set`, `row`, a score for each membership adversary, `p_value` and `exposed`."""
        return self._records

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as .json, .html or .md."""
        from leakaudit.report.files import save

        save(self, Path(path))

    def __repr__(self) -> str:
        return f"<Report {self.verdict}: {self.reasons[0]}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from leakaudit.report import render_html

        # A frame keeps the report's styles and the notebook's apart.
        return (
            f'<iframe sandbox title="leakaudit report" srcdoc="{html.escape(render_html(self))}" '
            'style="width:100%;height:52rem;border:0"></iframe>'
        )


def audit(
    model: object,
    candidates: object,
    holdout: object,
    label: object = None,
    *,
    cores: int | None = None,
    trust_models: bool = False,
    progress: Callable[[float, str], None] | None = None,
    **options: Any,
) -> Report:
    """Audit a model against the rows it was trained on and rows it never saw.

    `model` is a fitted estimator, a booster or any callable; the path of a model file, which is
    opened in the sandbox; an endpoint's URL or `Endpoint`; or None, with `predictions=[columns]`.
    Each table is a DataFrame, an array, a file's path, or a pair `(X, y)`. `label` is a column's
    name, or its position in an array. `options` are the other fields of an audit request.
    """
    if isinstance(candidates, tuple) and isinstance(holdout, tuple):
        label = LABEL_COLUMN if label is None else label
        candidates, holdout = (_joined(pair, str(label)) for pair in (candidates, holdout))
    elif isinstance(label, int) and isinstance(candidates, np.ndarray):
        label %= candidates.shape[-1]
    request = parse(Options, {**options, "label": None if label is None else str(label)})
    with local_audit(
        model, candidates, holdout, request, cores=cores, trust=trust_models, progress=progress
    ) as steps:
        outcome = steps.finish()
    report = Report(**dict(outcome.report))
    report._records = outcome.records
    return report


def local_audit(
    model: object,
    candidates: object,
    holdout: object,
    options: Options,
    *,
    cores: int | None = None,
    trust: bool = False,
    progress: Callable[[float, str], None] | None = None,
) -> Audit:
    if isinstance(model, str) and model.lower().startswith(("http://", "https://")):
        model = parse(Endpoint, {"url": model})
    runtime = Runtime(
        limits=_limits(),
        cores=cores if cores and cores > 0 else usable_cores(),
        trust_models=trust,
        endpoint_allow=(model.own_pattern(),) if isinstance(model, Endpoint) else (),
        progress=progress or Runtime.progress,
    )
    return Audit(_source(model), _source(candidates), _source(holdout), options, runtime)


def _limits() -> Limits:
    """From the variables that the service reads, whose other settings have no say here."""
    given = {name: os.environ.get(f"LEAKAUDIT_{name.upper()}") for name in Limits.model_fields}
    return parse(Limits, {name: value for name, value in given.items() if value})


def _source(given: object) -> object:
    if not isinstance(given, str | os.PathLike):
        return given
    path = Path(given)
    try:
        with path.open("rb") as file:
            return File(path, path.name, hashlib.file_digest(file, "sha256").hexdigest())
    except OSError as error:
        raise RequestError("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None


def _joined(pair: tuple[object, ...], name: str) -> pd.DataFrame:
    features, labels = pair
    table, column = as_table(features), np.ravel(np.asarray(labels))
    if name in table or len(column) != len(table):
        raise RequestError(
            "bad_labels",
            f"A pair (X, y) needs one label for each row, and no column {name!r} in X; "
            "`label` gives y another name.",
        )
    return pd.concat([table, pd.Series(column, table.index, name=name)], axis=1)
