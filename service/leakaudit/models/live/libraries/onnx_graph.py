"""Reading from an ONNX graph which output holds the answer, and what kind of answer it is."""

from dataclasses import dataclass

import onnx
from onnx import TensorProto, helper, numpy_helper

from leakaudit.core.errors import ModelError
from leakaudit.core.schema import Task, Value
from leakaudit.core.wording import quoted

_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)
_CLASS_LISTS = ("classlabels_strings", "classlabels_int64s", "classlabels_ints")
_RESHAPING = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten")


@dataclass(frozen=True)
class Outputs:
    answer: str
    label: str | None
    """The output that holds the predicted class, beside the scores."""
    classes: tuple[Value, ...] | None
    task: Task | None
    """None where one number for each row might be either a logit or a regressor's answer."""
    last_operator: str


def without_zipmap(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that hands out the tensor behind a ZipMap, which would build a dict for each row."""
    zipped = {
        node.output[0]: node.input[0] for node in model.graph.node if node.op_type == "ZipMap"
    }
    if not zipped:
        return model
    plain = onnx.ModelProto()
    plain.CopyFrom(model)
    for output in plain.graph.output:
        if output.type.HasField("sequence_type") and len(zipped) == 1:
            (scores,) = zipped.values()
            output.CopyFrom(helper.make_tensor_value_info(scores, TensorProto.FLOAT, [None, None]))
    return plain


def outputs(model: onnx.ModelProto) -> Outputs:
    graph = model.graph
    made_by = {name: node for node in graph.node for name in node.output}
    scores = [out for out in graph.output if out.type.tensor_type.elem_type in _FLOATS]
    labels = [out.name for out in graph.output if out not in scores]
    classes = _classes(graph)
    if not scores:
        return Outputs(labels[0], None, classes, "classification", "")
    answer = scores[0] if len(scores) == 1 else _by_name(scores)
    last = made_by.get(answer.name, onnx.NodeProto())
    for _ in graph.node:
        if last.op_type in _RESHAPING:
            last = made_by.get(last.input[0], onnx.NodeProto())
    sizes = [size.dim_value for size in answer.type.tensor_type.shape.dim[1:]]
    task: Task | None = None
    if classes or labels:
        task = "classification"
    elif last.op_type.endswith("Regressor"):
        task = "regression"
    elif max(sizes, default=1) > 1:
        task = "classification"
    return Outputs(answer.name, labels[0] if labels else None, classes, task, last.op_type)


def _by_name(scores: list[onnx.ValueInfoProto]) -> onnx.ValueInfoProto:
    for word in ("prob", "score", "logit"):
        if len(named := [out for out in scores if word in out.name.lower()]) == 1:
            return named[0]
    raise ModelError(
        "model_unsupported",
        f"The ONNX graph has several outputs ({quoted(out.name for out in scores)}). "
        "Export it with the prediction alone, or name that output 'probabilities' or 'logits'.",
    )


def _classes(graph: onnx.GraphProto) -> tuple[Value, ...] | None:
    """Whatever names a class last wins: an ensemble's inner models only number theirs."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    after_argmax: set[str] = set()
    found = None
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.name in _CLASS_LISTS:
                found = helper.get_attribute_value(attribute)
        if node.op_type == "ArgMax" or (
            node.op_type in _RESHAPING and node.input[0] in after_argmax
        ):
            after_argmax.update(node.output)
        looks_up = (
            node.op_type in ("ArrayFeatureExtractor", "Gather") and node.input[0] in constants
        )
        if looks_up and node.input[1] in after_argmax:
            found = numpy_helper.to_array(constants[node.input[0]]).ravel().tolist()
    return tuple(v.decode() if isinstance(v, bytes) else v for v in found) if found else None
