"""The Model protocol over sandbox children. Every answer is checked against what was asked."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.core import equations
from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.errors import LimitError
from leakaudit.core.matches import Matches
from leakaudit.core.model import Description, Model
from leakaudit.core.results import Notice, Skipped
from leakaudit.models.chunks import chunks
from leakaudit.models.formats.format import Format
from leakaudit.models.sandbox.children import Children
from leakaudit.models.sandbox.launcher import SERVER
from leakaudit.models.sandbox.wire import Opening, Reply, bad_reply, printable

_FLOAT_BYTES = 8
_LABEL_BYTES = 4096
_EQUATIONS_SLACK = 2**28


class SandboxedModel(Model):
    def __init__(self, path: Path, format: Format, opening: Opening, cores: int) -> None:
        self._children = Children(path, [format.module] if format.module else [], opening, cores)
        self._format, self._limits, self._cores = format.name, opening.limits, cores
        self._description: Description | None = None

    @property
    def description(self) -> Description:
        if self._description is None:
            stated = self._children.describe()
            width = max(stated.inputs.width or 0, len(stated.inputs.names or ()))
            self._within("max_classes", len(stated.classes or ()), "classes")
            self._within("max_columns", width, "input columns")
            if not 0 < (stated.training_size or 1) < 2**53:
                raise bad_reply("an impossible training size")
            SERVER.preload(list(stated.versions))
            warnings = (
                Notice(printable(n.code), printable(n.message)) for n in stated.warnings[:20]
            )
            self._description = stated.model_copy(
                update={
                    "format": self._format,
                    "access": "file",
                    "estimator": stated.estimator and printable(stated.estimator),
                    "warnings": tuple(warnings),
                }
            )
        return self._description

    def predict(self, rows: pd.DataFrame) -> Array:
        widest = len(self.description.classes or ()) or self._limits.max_classes

        def ask(chunk: pd.DataFrame) -> Array:
            most = max(1, len(chunk)) * max(_LABEL_BYTES, _FLOAT_BYTES * widest)
            output = self._children.call("predict", chunk, most_bytes=most).arrays.get("result")
            if output is None or output.shape[:1] != (len(chunk),):
                raise bad_reply("the wrong number of predictions")
            self._within("max_classes", output[:1].size, "outputs")
            return output

        first, *others = pieces = chunks(rows)
        if not others:
            return ask(first)
        with ThreadPoolExecutor(self._cores) as threads:
            outputs = list(threads.map(ask, pieces))
        if len({(output.shape[1:], output.dtype.kind) for output in outputs}) > 1:
            raise bad_reply("predictions of changing shape")
        return np.concatenate(outputs)

    def retrain(
        self, rows: pd.DataFrame, labels: Array, inside: Bools, seed: int
    ) -> Floats | Skipped:
        if self.description.recipe is None:
            return super().retrain(rows, labels, inside, seed)
        classifies = self.description.task == "classification"
        shape = (len(rows), int(labels.max()) + 1) if classifies else (len(rows),)
        return self._floats(shape, "retrain", rows, labels, inside, seed)

    def equations(self, rows: pd.DataFrame, labels: Array) -> equations.Equations | Skipped:
        most = equations.MAX_BYTES + _EQUATIONS_SLACK
        reply = self._children.call("equations", rows, labels, most_bytes=most, keep=True)
        return _skipped(reply) or equations.Equations.from_arrays(reply.arrays, len(rows))

    def stored_rows(self, rows: pd.DataFrame) -> Matches | Skipped:
        most = Matches.most_bytes(len(rows))
        reply = self._children.call("stored_rows", rows, most_bytes=most, keep=True)
        return _skipped(reply) or Matches.from_arrays(reply.arrays, len(rows))

    def slopes(self, rows: pd.DataFrame, columns: Sequence[str]) -> Floats | Skipped:
        return self._floats((None, len(columns)), "slopes", rows, list(columns))

    def close(self) -> None:
        self._children.close()

    def _floats(
        self, shape: tuple[int | None, ...], method: str, rows: pd.DataFrame, *arguments: Any
    ) -> Floats | Skipped:
        """None in `shape` stands for any number of outputs."""
        most = _FLOAT_BYTES * int(np.prod([size or self._limits.max_classes for size in shape]))
        reply = self._children.call(method, rows, *arguments, most_bytes=most, keep=True)
        if skipped := _skipped(reply):
            return skipped
        found = reply.arrays.get("result")
        if (
            found is None
            or found.dtype.kind == "U"
            or found.ndim != len(shape)
            or any(size not in (None, got) for size, got in zip(shape, found.shape, strict=True))
        ):
            raise bad_reply("an array of the wrong shape")
        return found.astype(float, copy=False)

    def _within(self, limit: str, count: int, what: str) -> None:
        if count > (most := getattr(self._limits, limit)):
            detail = f"The model has {count:,} {what}, and the limit {limit} is {most:,}."
            raise LimitError("too_large", detail)


def _skipped(reply: Reply) -> Skipped | None:
    header = reply.header
    return None if header.skipped is None else Skipped(header.skipped, header.blocks_pass)
