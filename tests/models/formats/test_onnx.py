import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

from leakaudit.core.errors import ModelError
from leakaudit.models.files import sniff
from leakaudit.models.live import open_live
from leakaudit.models.options import FileOptions
from tests.models.kit import NUMBERS, encoded, opened, people

RNG = np.random.default_rng(0)
PIXELS = pd.DataFrame(RNG.random((300, 24), dtype=np.float32)).rename(columns=str)


def network(outputs=3, last=None, batch="N"):
    """A 1×1 convolution over images of 2×3×4, then a dense layer; and its logits for PIXELS."""
    kernel = np.array([1, -2], np.float32).reshape(1, 2, 1, 1)
    weights = RNG.normal(size=(12, outputs)).astype(np.float32)
    nodes = [
        helper.make_node("Conv", ["image", "kernel"], ["mixed"]),
        helper.make_node("Flatten", ["mixed"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["logits"]),
        helper.make_node(last or "Identity", ["logits"], ["out"]),
    ]
    graph = helper.make_graph(
        nodes,
        "network",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [batch, 2, 3, 4])],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, [batch, outputs])],
        [numpy_helper.from_array(kernel, "kernel"), numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    pixels = PIXELS.to_numpy()
    return model, (pixels[:, :12] - 2 * pixels[:, 12:]) @ weights


@pytest.mark.parametrize("batch", ["N", 1, 7])
@pytest.mark.parametrize("last", [None, "Softmax", "LogSoftmax"])
def test_a_network_on_images_gives_probabilities(tmp_path, last, batch):
    graph, logits = network(last=last, batch=batch)
    onnx.save(graph, tmp_path / "model")

    with opened(tmp_path / "model") as model:
        assert (model.description.format, model.description.inputs.width) == ("onnx", 24)
        np.testing.assert_allclose(model.predict(PIXELS), softmax(logits, axis=1), atol=1e-5)


def test_one_output_is_a_number_unless_it_is_said_to_be_a_logit():
    graph, logits = network(outputs=1)

    np.testing.assert_allclose(open_live(graph).predict(PIXELS), logits[:, 0], atol=1e-5)
    as_logit = open_live(graph, FileOptions(output="logits")).predict(PIXELS)
    np.testing.assert_allclose(as_logit[:, 1], expit(logits[:, 0]), atol=1e-5)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("classes", [("low", "mid", "high"), (7, 3, 5), ("no", "yes")])
@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(3), LogisticRegression(), KNeighborsClassifier()]
)
def test_classes_come_from_the_graph_with_or_without_zipmap(estimator, classes, zipmap):
    rows, labels = people(100, classes)
    numbers = rows[NUMBERS].to_numpy(np.float32)
    estimator.fit(numbers, labels)

    model = open_live(to_onnx(estimator, numbers, options={"zipmap": zipmap}))

    assert model.description.classes == tuple(sorted(classes))
    expected = estimator.predict_proba(numbers)
    np.testing.assert_allclose(model.predict(rows[NUMBERS]), expected, atol=1e-5)


def test_one_input_for_each_column(tmp_path):
    rows, labels = people()
    pipeline = encoded(LogisticRegression()).fit(rows, labels)
    sample = rows.astype({"age": "float32", "hours": "float32", "job": object, "region": object})
    onnx.save(to_onnx(pipeline, sample), tmp_path / "model")

    with opened(tmp_path / "model") as model:
        assert model.description.inputs.names == tuple(rows)
        assert model.description.inputs.columns["job"].kind == "text"
        np.testing.assert_allclose(model.predict(rows), pipeline.predict_proba(rows), atol=1e-5)


def test_a_regressor_answers_with_numbers():
    rows, _ = people()
    numbers = rows[NUMBERS].to_numpy(np.float32)
    ridge = Ridge().fit(numbers, rows.age)

    model = open_live(to_onnx(ridge, numbers))

    assert model.description.task == "regression"
    np.testing.assert_allclose(model.predict(rows[NUMBERS]), ridge.predict(numbers), 1e-5)


@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize("estimator", [LinearSVC(), SVC(), RidgeClassifier(), SGDClassifier()])
def test_margins_give_the_scores_that_the_estimator_does(estimator, classes):
    rows, labels = people(classes=list(classes))
    rows = (rows[NUMBERS] / 10 - 4).astype(np.float32)
    estimator.fit(rows.to_numpy(), labels)

    scores = open_live(to_onnx(estimator, rows.to_numpy())).predict(rows)

    np.testing.assert_allclose(scores, open_live(estimator).predict(rows), atol=1e-4)


def test_weights_in_another_file_are_never_read(tmp_path):
    onnx.save(network()[0], tmp_path / "model", save_as_external_data=True, size_threshold=0)

    with opened(tmp_path / "model") as model, pytest.raises(ModelError, match="external_data"):
        model.predict(PIXELS)


def test_a_truncated_graph_is_known_from_its_bytes(tmp_path):
    whole = network()[0].SerializeToString()
    for length in range(3, len(whole) - 8, 13):
        (tmp_path / "model").write_bytes(whole[:length])
        with pytest.raises(ModelError, match="cut short"):
            sniff(tmp_path / "model")
