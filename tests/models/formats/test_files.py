import bz2
import gzip
import io
import json
import pickle
import sys
import zipfile
import zlib

import joblib
import numpy as np
import pytest
import sklearn
import skops.io
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from xgboost import XGBClassifier

from leakaudit.core.errors import AuditError, LimitError, ModelError
from leakaudit.core.limits import Limits
from leakaudit.models import formats
from leakaudit.models.files import sniff
from leakaudit.models.live import open_live
from tests.models.kit import NUMBERS, codes, encoded, halves, notices, opened, people

ROWS, LABELS = people()
FOREST = encoded(RandomForestClassifier(5, n_jobs=-1, random_state=0)).fit(ROWS, LABELS)


def zipped(entries):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return content.getvalue()


def dumped(thing, compress=0):
    content = io.BytesIO()
    joblib.dump(thing, content, compress=compress)
    return content.getvalue()


def mlflow_folder(flavours, files, folder="model/", **more):
    entries = {"MLmodel": yaml.safe_dump({"flavors": flavours, **more}), **files}
    return zipped({folder + name: data for name, data in entries.items()})


def as_saved_by(version, thing, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", version)
        return dumped(thing)


FILES = {
    "joblib": lambda: dumped(FOREST),
    **{
        f"joblib {method}": lambda method=method: dumped(FOREST, (method, 1))
        for method in ("zlib", "gzip", "bz2", "xz", "lzma")
    },
    "pickle": lambda: pickle.dumps(FOREST),
    "pickle 2": lambda: pickle.dumps(FOREST, protocol=2),
    "skops": lambda: skops.io.dumps(FOREST),
    "mlflow": lambda: mlflow_folder(
        {"sklearn": {"pickled_model": "model.pkl"}}, {"model.pkl": pickle.dumps(FOREST)}
    ),
    "mlflow skops": lambda: mlflow_folder(
        {"sklearn": {"pickled_model": "m.skops"}}, {"m.skops": skops.io.dumps(FOREST)}, folder=""
    ),
}


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "upload").write_bytes(content)
        return tmp_path / "upload"

    return write


@pytest.mark.parametrize("kind", FILES)
def test_a_file_answers_as_the_object_that_was_saved(file, kind):
    path, live = file(FILES[kind]()), open_live(FOREST)
    question = (ROWS, codes(LABELS), halves(300), 3)

    with opened(path) as model:
        assert model.description == live.description.model_copy(update={"format": sniff(path)})
        np.testing.assert_array_equal(model.predict(ROWS), live.predict(ROWS))
        np.testing.assert_array_equal(model.retrain(*question), live.retrain(*question))
    assert sniff(path) == kind.split()[0]


@pytest.mark.parametrize("kind", FILES)
def test_a_truncated_file_is_known_without_opening_it(file, kind):
    whole = FILES[kind]()
    with pytest.raises(ModelError, match="cut short"):
        sniff(file(whole[: len(whole) // 2].rstrip(b".")))


def test_bytes_after_a_compressed_stream_cause_no_hang(file):
    assert sniff(file(dumped(FOREST, compress=1) + b"more")) == "joblib"


def test_a_pickle_cut_where_it_looks_whole_is_caught_on_loading(file):
    whole = dumped(FOREST)
    for end in (whole.index(b".") + 1, whole.rindex(b".", 0, -1) + 1):
        with opened(file(whole[:end])) as model, pytest.raises(ModelError, match="cut short"):
            model.predict(ROWS)


@pytest.mark.parametrize(
    ("content", "way_out"),
    [
        (b"", "empty"),
        (b"age,job\n31,nurse\n", "not a model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\x89HDF\r\n\x1a\n", "format='onnx'"),
        (b"binf\0\0\0?", "save_model"),
        (zipped({"archive/data.pkl": b""}), "torch.onnx.export"),
        (zipped({"notes.txt": b""}), "no MLmodel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_told_its_way_out(file, content, way_out):
    with pytest.raises(ModelError, match=way_out):
        sniff(file(content))


STARTS = [b"", b"\x80\x04", b"PK\x03\x04", b"\x1f\x8b", b"x\x9c", b"BZh", b"]\0\0", b"\x08\x08:"]
ARCHIVE = zipped({"schema.json": b"{}", "a/MLmodel": b""})


@given(
    st.builds(bytes.__add__, st.sampled_from(STARTS), st.binary())
    | st.builds(
        lambda at, noise: ARCHIVE[:at] + noise + ARCHIVE[at + len(noise) :],
        st.integers(0, len(ARCHIVE)),
        st.binary(max_size=4),
    )
)
def test_any_bytes_are_a_format_or_a_clear_refusal(content):
    try:
        outcome = formats.recognise(io.BytesIO(content), Limits()).name
    except AuditError as error:
        outcome = error.code
    refusals = {"model_unsupported", "model_truncated", "too_large"}
    assert outcome in refusals | {format.name for format in formats.FORMATS}


@pytest.mark.parametrize(
    "pack", [gzip.compress, zlib.compress, bz2.compress, lambda data: zipped({"schema.json": data})]
)
def test_a_compression_bomb_is_refused_by_the_limits_name(file, pack):
    path = file(pack(pickle.dumps(bytes(8 * 2**20))))
    limits = Limits(max_decompressed_bytes=4 * 2**20)

    with pytest.raises(LimitError, match="max_decompressed_bytes"):
        sniff(path, limits)
    with pytest.raises(LimitError, match="max_decompressed"), opened(path, limits=limits) as model:
        model.predict(ROWS)


def test_a_bomb_is_refused_before_it_has_reached_the_limit(file):
    # It is damaged after 1 GiB, so reading up to the limit would give another error.
    zeros = gzip.compress(bytes(2**24))
    path = file(gzip.compress(pickle.dumps(bytes(2**20))[:-9]) + 64 * zeros + 2**25 * b"?")

    with pytest.raises(LimitError, match="max_decompressed"), opened(path) as model:
        model.predict(ROWS)


def test_a_bomb_inside_an_mlflow_folder_is_refused_too(file):
    bomb = gzip.compress(pickle.dumps(bytes(8 * 2**20)))
    path = file(mlflow_folder({"sklearn": {"pickled_model": "m"}}, {"m": bomb}))

    limits = Limits(max_decompressed_bytes=4 * 2**20)
    with opened(path, limits=limits) as model, pytest.raises(LimitError, match="max_decompressed"):
        model.predict(ROWS)


def test_an_mlflow_signature_names_the_columns_of_a_native_booster(file):
    booster = XGBClassifier(n_estimators=2).fit(ROWS[NUMBERS].to_numpy(), codes(LABELS))
    signature = {"inputs": json.dumps([{"type": "double", "name": name} for name in NUMBERS])}
    flavours = {"python_function": {}, "xgboost": {"data": "model.ubj", "xgb_version": "3.0.0"}}
    files = {"model.ubj": bytes(booster.get_booster().save_raw())}

    with opened(file(mlflow_folder(flavours, files, signature=signature))) as model:
        assert model.description.inputs.names == ("age", "hours")
        assert "xgboost 3.0.0" in notices(model)["version_gap"]
        expected = booster.predict_proba(ROWS[NUMBERS].to_numpy())
        np.testing.assert_array_equal(model.predict(ROWS[NUMBERS]), expected)


def test_an_mlflow_model_of_another_flavour_is_sent_to_its_server(file):
    path = file(mlflow_folder({"pytorch": {}}, {}))
    with opened(path) as model, pytest.raises(ModelError, match=r"pytorch.*mlflow models serve"):
        model.predict(ROWS)


@pytest.mark.parametrize("module", ["__main__", __name__])
@pytest.mark.parametrize("dump", [dumped, skops.io.dumps])
def test_a_class_that_is_not_installed_is_named_and_never_replaced(file, monkeypatch, module, dump):
    passes_through = type("PassThrough", (FunctionTransformer,), {"__module__": module})
    monkeypatch.setattr(sys.modules[module], "PassThrough", passes_through, raising=False)
    pipeline = make_pipeline(passes_through(), LogisticRegression()).fit(ROWS[NUMBERS], LABELS)

    with opened(file(dump(pipeline))) as model, pytest.raises(ModelError) as caught:
        model.predict(ROWS[NUMBERS])

    for part in (f"{module}.PassThrough", "ONNX", "endpoint", "predictions"):
        assert part in str(caught.value)


def test_an_older_release_that_still_works_leaves_a_warning(file, monkeypatch):
    with opened(file(as_saved_by("1.2.2", FOREST, monkeypatch))) as model:
        assert f"scikit-learn 1.2.2, and {sklearn.__version__}" in notices(model)["version_gap"]
        np.testing.assert_allclose(model.predict(ROWS), FOREST.predict_proba(ROWS))


@pytest.mark.parametrize("attribute", ["_drop_idx_after_grouping", "categories_"])
def test_an_older_release_that_fails_names_both_versions(file, monkeypatch, attribute):
    pipeline = encoded(LogisticRegression()).fit(ROWS, LABELS)
    delattr(pipeline[0].named_transformers_["onehotencoder"], attribute)
    path = file(as_saved_by("1.2.2", pipeline, monkeypatch))

    with opened(path) as model, pytest.raises(ModelError) as caught:
        model.predict(ROWS)

    for part in ("1.2.2", sklearn.__version__, "ONNX", "endpoint"):
        assert part in str(caught.value)
