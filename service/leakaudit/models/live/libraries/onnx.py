"""ONNX graphs, run by onnxruntime."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import pandas as pd
from scipy.special import expit, softmax

from leakaudit.core.arrays import Array
from leakaudit.core.errors import ModelError
from leakaudit.core.model import Column, Description, Inputs
from leakaudit.models.live.libraries.onnx_graph import outputs, without_zipmap
from leakaudit.models.live.predictor import Predictor, from_margins, with_complement
from leakaudit.models.options import FileOptions
from leakaudit.tables.names import positions

# Unless told before it is imported, onnxruntime reports its use over the network.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

_PROBES, _SLACK = 16, 1e-2
_BATCH = 256
"""Rows of an image-shaped input in one run; a network's activations dwarf its input."""


@dataclass(frozen=True)
class _Feed:
    name: str
    dtype: np.dtype[Any]
    batch: int | None
    """The only batch size that it takes, if it was exported with a fixed one."""
    shape: tuple[int, ...]
    """Of one row; -1 where the graph leaves it open."""

    @property
    def width(self) -> int | None:
        return None if -1 in self.shape else math.prod(self.shape)

    def made_up(self, rng: np.random.Generator) -> Array:
        shape = (_PROBES, *(abs(size) for size in self.shape))
        if self.dtype.kind != "f":
            return np.full(shape, "" if self.dtype.kind == "O" else 0, self.dtype)
        scales = np.geomspace(0.1, 100, _PROBES).reshape(-1, *[1] * len(self.shape))
        return (rng.normal(size=shape) * scales).astype(self.dtype)

    def tensor(self, rows: pd.DataFrame) -> Array:
        if self.dtype.kind == "O":
            rows = rows.astype("str").fillna("")  # what converters take for missing text
        elif self.dtype.kind != "f" and (rows.isna().any(axis=None) or (rows % 1).any(axis=None)):
            raise ValueError(f"the input {self.name!r} takes only whole numbers, none missing")
        return np.ascontiguousarray(rows.to_numpy(self.dtype).reshape(len(rows), *self.shape))


class _Graph(Predictor):
    def __init__(self, model: onnx.ModelProto, options: FileOptions) -> None:
        if any(map(onnx.external_data_helper.uses_external_data, _tensors(model))):
            raise ModelError(
                "model_unsupported",
                "The ONNX file keeps its weights in another file. Export it with "
                "external_data=False, or join them: onnx.save(onnx.load(path), new_path).",
            )
        model = without_zipmap(model)
        self._outputs = outputs(model)
        self._feeds = _feeds(model)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        settings.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), settings, providers=["CPUExecutionProvider"]
        )
        self._logits, self._reversed = self._probe()
        if options.output:
            self._logits = options.output == "logits"
        self.description = Description(
            format="onnx",
            access="file",
            estimator=f"ONNX graph from {model.producer_name or 'an unknown exporter'}",
            task="classification" if options.output else self._outputs.task,
            inputs=_inputs(self._feeds),
            classes=self._outputs.classes,
            versions={"onnxruntime": onnxruntime.__version__},
        )

    def convert(self, rows: pd.DataFrame) -> dict[str, Array]:
        tensors, start = {}, 0
        for feed in self._feeds:
            stop = start + (feed.width or rows.shape[1])
            tensors[feed.name], start = feed.tensor(rows.iloc[:, start:stop]), stop
        return tensors

    def answer(self, converted: dict[str, Array]) -> Array:
        output = self._run(self._outputs.answer, converted)
        lone = output.shape[1] == 1
        if output.dtype.kind != "f" or (lone and self.description.task != "classification"):
            return output
        scores = output[:, ::-1].astype(float) if self._reversed else output.astype(float)
        if self._logits and self._outputs.classes:
            # A converted classifier's margins: for two classes, one number and its negative.
            margins = np.diff(scores) / 2 if scores.shape[1] == 2 else scores
            return from_margins(margins[:, 0] if margins.shape[1] == 1 else margins)
        if lone:
            return with_complement(expit(scores[:, 0]) if self._logits else scores[:, 0])
        if self._logits:
            return np.asarray(softmax(scores, axis=1))
        if self._outputs.last_operator == "Sigmoid":  # one for each class, so they need not add up
            return np.asarray(scores / np.maximum(scores.sum(axis=1, keepdims=True), 1e-300))
        return scores

    def _probe(self) -> tuple[bool, bool]:
        """Whether the scores are logits, and whether they contradict the graph's own labels.

        Made-up rows settle this once, so that a row's answer never depends on its batch.
        """
        found = self._outputs
        if found.last_operator in ("Softmax", "Sigmoid", ""):
            return False, False
        rng = np.random.default_rng(0)
        try:
            rows = {feed.name: feed.made_up(rng) for feed in self._feeds}
            scores = self._run(found.answer, rows)
            labels = self._run(found.label, rows)[:, 0] if found.label else None
        except Exception:  # a graph may reject made-up rows; real ones will show any other fault
            return found.label is None, False
        sums = scores.sum(axis=1) if scores.shape[1] > 1 else np.ones(1)
        logits = (
            (scores < -_SLACK).any()
            or (scores > 1 + _SLACK).any()
            or (abs(sums - 1) > _SLACK).any()
        )
        if not logits or labels is None or len(found.classes or ()) != 2 or scores.shape[1] != 2:
            return bool(logits), False
        # skl2onnx writes a two-class SVC's margins the wrong way round.
        return True, bool((np.array(found.classes)[scores.argmin(axis=1)] == labels).all())

    def _run(self, name: str, converted: dict[str, Array]) -> Array:
        first = self._feeds[0]
        count = len(converted[first.name])
        size = first.batch or (_BATCH if len(first.shape) > 1 else count)
        pieces = []
        for start in range(0, count, size):
            # A graph with a fixed batch size gets its last batch filled with repeats.
            wanted = np.arange(start, min(start + size, count))
            sent = np.resize(wanted, size) if first.batch else wanted
            batch = {name: tensor[sent] for name, tensor in converted.items()}
            (output,) = self._session.run([name], batch)
            pieces.append(output.reshape(len(sent), -1)[: len(wanted)])
        return np.concatenate(pieces)


def adopt(thing: Any, options: FileOptions) -> Predictor:
    return _Graph(thing, options)


def _tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    constants = (attribute.t for node in model.graph.node for attribute in node.attribute)
    return [*model.graph.initializer, *constants]


def _feeds(model: onnx.ModelProto) -> list[_Feed]:
    weights = {tensor.name for tensor in model.graph.initializer}
    feeds = []
    for value in model.graph.input:
        if value.name not in weights:
            tensor = value.type.tensor_type
            batch, *shape = [size.dim_value for size in tensor.shape.dim] or [0, 0]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            open_shape = tuple(size if size > 0 else -1 for size in shape)
            feeds.append(_Feed(value.name, dtype, batch if batch > 0 else None, open_shape))
    if not feeds or any(feed.shape.count(-1) > (len(feeds) == 1) for feed in feeds):
        raise ModelError(
            "model_unsupported",
            "The ONNX graph does not say what shape one row has. Export it with the batch as its "
            "only dynamic dimension.",
        )
    return feeds


def _inputs(feeds: list[_Feed]) -> Inputs:
    if feeds[0].width is None:
        return Inputs()
    kinds = [
        Column(kind="text" if feed.dtype.kind == "O" else "number")
        for feed in feeds
        for _ in range(min(feed.width or 0, 2**20))
    ]
    is_named = len(feeds) > 1 and len(kinds) == len(feeds)
    names = [feed.name for feed in feeds] if is_named else positions(len(kinds))
    return Inputs(
        names=tuple(names) if is_named else None,
        width=len(kinds),
        columns=dict(zip(names, kinds, strict=True)),
    )
