"""An audit's steps. HTTP, the command line and Python all run these."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

from leakaudit.core import references
from leakaudit.core.arrays import Array
from leakaudit.core.errors import Cancelled
from leakaudit.core.evidence import Evidence
from leakaudit.core.model import Model
from leakaudit.core.schema import Task
from leakaudit.engine.attacks import Attacks
from leakaudit.engine.case import Case, build_case, settle_task
from leakaudit.engine.control import Control, control_for
from leakaudit.engine.crew import Crew
from leakaudit.engine.inputs import open_model, read_tables
from leakaudit.engine.outcome import Outcome, conclude
from leakaudit.engine.pooling import Pooled, pool_tables
from leakaudit.engine.precheck import precheck
from leakaudit.engine.provenance import provenance
from leakaudit.engine.report import Plan
from leakaudit.engine.request import Options
from leakaudit.engine.runtime import Runtime
from leakaudit.engine.selection import Selection, describe_plan, select
from leakaudit.models.aligned import flatten
from leakaudit.models.endpoint.spec import Endpoint
from leakaudit.models.saved import saved_answers

PREPARED, ATTACKED = 0.15, 0.95


@dataclass(frozen=True)
class Preview:
    plan: Plan
    skipped: dict[str, str]
    queries: int
    """Rows that the model will be asked about, not counting adversaries that search."""


class Audit:
    """Any step may be the first: each does, or loads from a checkpoint, whatever it needs.

    The model is a `File`, an `Endpoint`, a live object, or None for saved predictions; a table
    is a `File`, a DataFrame or an array.
    """

    def __init__(
        self, model: object, candidates: object, holdout: object, options: Options, runtime: Runtime
    ) -> None:
        precheck(options)
        self._source, self._tables = model, (candidates, holdout)
        self._options, self._runtime = options, runtime
        self._crew = Crew(runtime)
        self._model: Model | None = None
        self._prepared: tuple[Case, Evidence, Selection] | None = None
        self._trained: dict[int, Mapping[str, Array]] = {}
        self._controls: dict[Task, Future[Control]] = {}
        self._declared = options.classes or (model.classes if isinstance(model, Endpoint) else None)
        self._preparing = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._crew.close()
        if self._model is not None:
            self._model.close()

    def preview(self) -> Preview:
        """The plan, as far as it is known without asking the model anything."""
        with self._step():
            case = self._case(lambda model, tables: None)
        selection = select(case)
        varied = case.tables.input_attributes
        variants = sum(len(each.values) - each.exact.mean() for each in varied)
        queries = round(len(case.pool) * (1 + variants * selection.needs_variants))
        return Preview(
            describe_plan(case, selection),
            {each.adversary.name: each.why.reason for each in selection.omissions},
            0 if self._options.predictions else queries,
        )

    def plan(self) -> Plan:
        with self._step():
            case, _, selection = self._prepare()
        return describe_plan(case, selection)

    def train_reference(self, index: int) -> None:
        with self._step():
            evidence = self._prepare()[1]
            self._crew.run(partial(self._reference, evidence, index))

    def finish(self) -> Outcome:
        plan = self.plan()
        with self._step():
            case, evidence, selection = self._prepare()
            findings = Attacks(case, evidence, selection, self._crew).run(
                [partial(self._reference, evidence, index) for index in range(plan.references)],
                self._control(case.tables, case.task),
                lambda share, stage: self._runtime.progress(
                    PREPARED + share * (ATTACKED - PREPARED), stage
                ),
            )
            self._runtime.progress(ATTACKED, "Judging")
            origin = partial(provenance, case, self._source, *self._tables)
            return self._crew.run(lambda: conclude(case, evidence, findings, plan, origin))

    @contextmanager
    def _step(self) -> Iterator[None]:
        """A step that is interrupted takes the model's processes and the other threads with it."""
        try:
            yield
        except BaseException:
            if self._crew.interruption():
                self.close()
            raise

    def _prepare(self) -> tuple[Case, Evidence, Selection]:
        with self._preparing:
            if self._prepared is None:
                case = self._case(self._answers)
                self._prepared = case, self._evidence(case), select(case)
            return self._prepared

    def _case(self, answer: Callable[[Model, Pooled], Array | None]) -> Case:
        options, runtime, crew = self._options, self._runtime, self._crew
        runtime.progress(0.0, "Opening the model")
        model = crew.run(self._open)
        stated = crew.run(lambda: model.description.inputs)
        runtime.progress(0.03, "Reading the tables")
        fitted = read_tables(self._tables, stated, options, runtime, crew)
        tables = crew.run(partial(pool_tables, fitted, options))
        del fitted
        runtime.progress(0.06, "Asking the model")
        answers = crew.run(lambda: answer(model, tables))
        return build_case(model, tables, answers, options, self._declared, runtime.limits)

    def _open(self) -> Model:
        if self._model is None:
            self._model = open_model(self._source, self._options, self._runtime)
        if self._crew.halted.is_set():  # closed while the model was loading
            self._model.close()
            raise Cancelled
        return self._model

    def _answers(self, model: Model, tables: Pooled) -> Array:
        if tables.saved is not None:
            return flatten(saved_answers(tables.saved))

        def predict() -> dict[str, Array]:
            options, limits = self._options, self._runtime.limits
            likely = settle_task(
                model.description, tables.labels, None, options, self._declared, limits
            )
            self._control(tables, likely)  # an endpoint leaves the cores idle meanwhile
            return {"answers": flatten(model.predict(tables.rows))}

        return self._kept("predictions", predict)["answers"]

    def _control(self, tables: Pooled, task: Task) -> Future[Control]:
        if task not in self._controls:
            self._controls[task] = self._crew.submit(control_for, tables, task, self._options)
        return self._controls[task]

    def _evidence(self, case: Case) -> Evidence:
        assert case.predictions is not None
        return Evidence(
            case.pool,
            case.model,
            case.predictions,
            case.truth.members,
            release=case.release,
            hard=case.hard,
            tactics=self._options,
            attributes=case.tables.input_attributes,
            training_size=case.training_size,
            stop=self._crew.halted,
        )

    def _reference(self, evidence: Evidence, index: int) -> Mapping[str, Array]:
        if index not in self._trained:
            train = partial(references.train, evidence, index)
            self._trained[index] = self._kept(f"reference-{index}", train)
        return self._trained[index]

    def _kept(self, key: str, compute: Callable[[], Mapping[str, Array]]) -> Mapping[str, Array]:
        checkpoints = self._runtime.checkpoints
        if checkpoints is None:
            return compute()
        arrays = checkpoints.load(key)
        if arrays is None:
            arrays = compute()
            if self._crew.halted.is_set():  # a failure caused by closing is not a result
                raise Cancelled
            checkpoints.save(key, arrays)
        return arrays
