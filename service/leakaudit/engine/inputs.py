"""Opening an audit's three inputs."""

import pandas as pd

from leakaudit.core.errors import LimitError, RequestError
from leakaudit.core.limits import Limits
from leakaudit.core.model import Inputs, Model
from leakaudit.engine.crew import Crew
from leakaudit.engine.request import Options
from leakaudit.engine.runtime import File, Runtime
from leakaudit.models.endpoint.spec import Endpoint
from leakaudit.models.saved import SavedPredictions, bystanders
from leakaudit.tables import Fitted, ReadOptions, as_table, fit_tables, read_table
from leakaudit.tables.bounds import CELL_BYTES

COPIES = 3
"""Of the tables at once: as read, as fitted, and in the pool's order."""


def open_model(source: object, options: Options, runtime: Runtime) -> Model:
    """Each kind is imported when it is met: an audit needs only one."""
    if (source is None) == (options.predictions is None):
        raise RequestError(
            "one_model", "Give either a model or the `predictions` columns that stand in for it."
        )
    if source is None:
        return SavedPredictions()
    if isinstance(source, Endpoint):
        from leakaudit.models.endpoint import open_endpoint

        return open_endpoint(source, allow=runtime.endpoint_allow)
    if isinstance(source, File):
        from leakaudit.models.files import open_file

        return open_file(
            source.path,
            options.model_file,
            limits=runtime.limits,
            cores=runtime.cores,
            trust=runtime.trust_models,
        )
    from leakaudit.models.live import open_live

    return open_live(source, options.model_file)


def read_tables(
    sources: tuple[object, object],
    stated: Inputs,
    options: Options,
    runtime: Runtime,
    crew: Crew,
) -> Fitted:
    label = [] if options.label is None else [options.label]
    wanted = [*(options.features or ()), *label, *options.side_columns]

    def read(source: object, how: ReadOptions) -> pd.DataFrame:
        if not isinstance(source, File):
            return as_table(source)
        return read_table(
            source.path,
            how,
            stated=stated,
            wanted=wanted,
            label=options.label,
            limits=runtime.limits,
        )

    ways = options.table, options.holdout_table or options.table
    reading = [crew.submit(read, source, how) for source, how in zip(sources, ways, strict=True)]
    candidates, holdout = map(crew.result, reading)
    _check_memory((candidates, holdout), runtime.limits)
    unused = bystanders(candidates, options.predictions) if options.predictions else []
    return fit_tables(
        candidates,
        holdout,
        stated=stated,
        features=options.features,
        label=options.label,
        others=options.side_columns,
        not_features=[*options.never_features, *unused],
    )


def _check_memory(tables: tuple[pd.DataFrame, ...], limits: Limits) -> None:
    needed = COPIES * CELL_BYTES * sum(table.size for table in tables)
    if needed > limits.max_memory_bytes:
        raise LimitError(
            "limit_exceeded",
            f"Auditing these tables takes about {needed:,} bytes of memory, over the limit "
            f"max_memory_bytes of {limits.max_memory_bytes:,}. Drop the columns that the model "
            "does not read, use a smaller holdout, or raise the limit.",
        )
