import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leakaudit
from leakaudit.core.errors import EndpointError
from leakaudit.models.endpoint import Endpoint
from leakaudit.models.endpoint.answers import Answers
from leakaudit.models.endpoint.protocols import NAMES
from leakaudit.models.endpoint.protocols.wire import protocol_of
from tests.models.endpoint.mock_server import Reply

ROWS = pd.DataFrame({"z": [0.1, np.nan, 1 / 3], "a": ["007", "NA", None], "m": [1, 2, 2**60]})
CELLS = [[0.1, "007", 1], [None, "NA", 2], [1 / 3, None, 2**60]]
SCORES = [[0.25, 0.75], [0.5, 0.5], [1.0, 0.0]]


def scores(rows):
    """The scores of rows given by position."""
    return [SCORES[CELLS.index(list(row))] for row in rows]


def by_name(records):
    assert all(list(record) == ["z", "a", "m"] for record in records)
    return scores(record.values() for record in records)


def mlflow(body):
    assert body["dataframe_split"]["columns"] == ["z", "a", "m"]
    return {"predictions": scores(body["dataframe_split"]["data"])}


def v2(body):
    assert body["outputs"] == [{"name": "predict_proba"}]
    assert [tensor["name"] for tensor in body["inputs"]] == ["z", "a", "m"]
    assert [tensor["datatype"] for tensor in body["inputs"]] == ["FP64", "BYTES", "INT64"]
    found = np.array(scores(zip(*(tensor["data"] for tensor in body["inputs"]), strict=True)))
    output = {"name": "predict_proba", "shape": found.shape, "data": found.ravel().tolist()}
    return {"outputs": [output]}


def tf_serving(body):
    return {"predictions": by_name(body["instances"])}


def kserve(body):
    frames = [pd.DataFrame(instance, dtype=object) for instance in body["instances"]]
    return {"predictions": by_name([frame.iloc[0].to_dict() for frame in frames])}


def positional(body):
    return {"predictions": scores(body["instances"])}


def nested(body):
    return {"result": [{"id": 1, "p": row} for row in by_name(body["in"]["rows"])]}


@pytest.mark.parametrize(
    ("server", "settings"),
    [
        (mlflow, {}),
        (v2, {"protocol": "v2"}),
        (tf_serving, {"protocol": "v1"}),
        (kserve, {"protocol": "v1"}),
        (positional, {"protocol": "v1"}),
        (by_name, {"protocol": "json"}),
        (scores, {"protocol": "json", "layout": "positional"}),
        (nested, {"protocol": "json", "request_field": "in.rows", "reply_field": "result.p"}),
    ],
)
def test_names_order_types_and_nulls_reach_a_strict_server(serve, connect, server, settings):
    def answer(call):
        try:
            return server(call.json)
        except (TypeError, ValueError):
            return Reply(status=400)

    assert connect(serve(answer).url, **settings).predict(ROWS).tolist() == SCORES


def test_categories_dates_and_nullable_columns_are_sent_as_their_values(serve, connect):
    server = serve(lambda call: {"predictions": [0, 1]})
    rows = pd.DataFrame(
        {
            "region": pd.Categorical(["B", None], ["A", "B"]),
            "seen": pd.to_datetime(["2024-01-31", None]),
            "visits": pd.array([3, None], "Int64"),
            "smoker": [True, False],
        }
    )
    connect(server.url).predict(rows)
    assert server.calls[0].json["dataframe_split"]["data"] == [
        ["B", "2024-01-31T00:00:00", 3, True],
        [None, None, None, False],
    ]


def test_infinite_feature_is_not_passed_off_as_missing(serve, connect):
    with pytest.raises(EndpointError, match="'z' hold infinite"):
        connect(serve(mlflow).url).predict(ROWS.assign(z=np.inf))


def test_v2_falls_back_to_one_tensor_and_to_the_default_output(serve, connect):
    def triton(call):
        [tensor, *more] = call.json["inputs"]
        if more or "outputs" in call.json or tensor["datatype"] != "FP32":
            return Reply(status=400)
        sums = np.reshape(tensor["data"], tensor["shape"]).sum(axis=1).tolist()
        return {"outputs": [{"name": "out", "shape": [len(sums), 1], "data": sums}]}

    rows = pd.DataFrame({"a": [1, 2, 3], "b": [0.5, 0.5, 0.5]})
    assert connect(serve(triton).url, protocol="v2").predict(rows).tolist() == [1.5, 2.5, 3.5]


def test_v2_takes_no_other_output_for_the_one_that_was_named(serve, connect):
    server = serve(lambda call: {"outputs": [{"name": "label", "shape": [3], "data": [0, 1, 1]}]})
    with pytest.raises(EndpointError, match=r"no output 'scores'.*'label'"):
        connect(server.url, protocol="v2", reply_field="scores").predict(ROWS)


@pytest.mark.parametrize(
    ("predictions", "expected"),
    [
        (["yes", "no", "no"], ["yes", "no", "no"]),
        ([["yes"], ["no"], ["no"]], ["yes", "no", "no"]),
        ([{"y": 1}, {"y": 0}, {"y": 0}], [1, 0, 0]),
        ([True, False, False], [True, False, False]),
        ([[0.5], [2], [-3]], [0.5, 2, -3]),
        ([{"scores": row} for row in SCORES], SCORES),
    ],
)
def test_answers_of_each_shape(serve, connect, predictions, expected):
    model = connect(serve(lambda call: {"predictions": predictions}).url)
    assert model.predict(ROWS).tolist() == expected


@pytest.mark.parametrize(("given", "classes"), [([], ("2", "1")), ([1, 2], (1, 2))])
def test_probabilities_by_class_are_aligned_by_key(serve, connect, given, classes):
    reply = [{"2": 0.75, "1": 0.25}, {"1": 0.5, "2": 0.5}, {"1": 1.0, "2": 0.0}]
    model = connect(serve(lambda call: {"predictions": reply}).url, classes=given)
    found = model.predict(ROWS)
    assert model.description.classes == classes
    assert found[:, np.argsort(classes)].tolist() == SCORES


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (b'{"predictions": [[NaN, 1], [0, 1], [0, 1]]}', "NaN or infinite"),
        (b'{"predictions": [1e999, 1, 1]}', "NaN or infinite"),
        ({"predictions": [0.5, None, 0.5]}, "null"),
        ({"predictions": [1, 0]}, "2 answers for 3 rows"),
        ({"predictions": [[1, 0], [1], [0, 1]]}, "different lengths"),
        ({"predictions": [{"label": 1, "score": 0.9}] * 3}, "reply_field"),
        ({"predictions": [{"label": label, "score": 0.99} for label in (0, 1, 0)]}, "reply_field"),
        ({"outputs": [1, 0, 1]}, "no field 'predictions'"),
        (b"<html>", "not answer in JSON"),
    ],
)
def test_doubtful_replies_are_refused(serve, connect, reply, cause):
    with pytest.raises(EndpointError, match=cause):
        connect(serve(lambda call: reply).url).predict(ROWS)


def test_a_server_may_not_change_from_scores_to_labels(serve, connect):
    server = serve(lambda call: {"predictions": [[0.5, 0.5] if call.number == 1 else "yes"]})
    with pytest.raises(EndpointError, match="differs in kind"):
        connect(server.url, batch_size=1).predict(ROWS)


KEYS = st.sampled_from(["predictions", "outputs", "data", "shape", "name", "a"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@pytest.mark.parametrize("protocol", NAMES)
@given(inner=JSON, shape=JSON)
def test_any_reply_gives_one_answer_a_row_or_a_clear_error(protocol, inner, shape):
    endpoint = Endpoint(url="https://models.test/", protocol=protocol)
    wrapped = {"predictions": [inner] * 2, "outputs": [{"data": inner, "shape": shape}]}
    for reply in (inner, wrapped):
        try:
            answers = Answers([]).read(protocol_of(endpoint).answers(endpoint, reply), 2)
        except EndpointError:
            continue
        assert len(answers) == 2
        assert answers.dtype.kind == "U" or np.isfinite(answers).all()


NEW_PROTOCOL = """
from leakaudit.models.endpoint.protocols.wire import field, lists

def forms(endpoint, rows):
    return [lambda rows: {"table": lists(rows)}]

def answers(endpoint, reply):
    return field(reply, "scored")
"""
USE_NEW_PROTOCOL = """
import json, sys, pandas
from leakaudit.models.endpoint import Endpoint, open_endpoint

model = open_endpoint(Endpoint(url=sys.argv[1], protocol="new"), allow=["127.0.0.1"])
listed = Endpoint.model_json_schema()["properties"]["protocol"]["enum"]
print(json.dumps([listed, model.predict(pandas.DataFrame({"a": [1, 2], "b": [4, 8]})).tolist()]))
"""


def test_a_new_protocol_is_one_file_and_one_line(serve, tmp_path):
    copy = shutil.copytree(leakaudit.__path__[0], tmp_path / "leakaudit")
    (copy / "models/endpoint/protocols/new.py").write_text(NEW_PROTOCOL)
    registry = copy / "models/endpoint/protocols/__init__.py"
    registry.write_text(registry.read_text().replace("NAMES = (", 'NAMES = ("new", '))
    server = serve(lambda call: {"scored": [sum(row) for row in call.json["table"]]})

    command = [sys.executable, "-c", USE_NEW_PROTOCOL, server.url]
    printed = subprocess.check_output(command, cwd=tmp_path)

    assert json.loads(printed) == [["new", *NAMES], [5, 10]]
