import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import LabelEncoder, StandardScaler
from xgboost import XGBClassifier

from leakaudit.core.errors import ModelError
from leakaudit.models.live import open_live
from leakaudit.models.options import FileOptions
from tests.models.kit import NUMBERS, notices, opened, people

ROWS, LABELS = people(classes=["low", "mid", "high"])
ROWS = ROWS[NUMBERS]
ENCODER = LabelEncoder().fit(LABELS)
BOOSTER = XGBClassifier(n_estimators=3).fit(ROWS.to_numpy(), ENCODER.transform(LABELS))
SCALER = StandardScaler().fit(ROWS)
LINEAR = LogisticRegression().fit(SCALER.transform(ROWS), LABELS)


@pytest.mark.parametrize("predictor", [BOOSTER, BOOSTER.get_booster()])
def test_a_bundle_names_the_columns_and_classes_of_its_one_predictor(tmp_path, predictor):
    bundle = {"clf": predictor, "le": ENCODER, "cols": NUMBERS, "auc": 0.9, "sample": ROWS}
    joblib.dump(bundle, tmp_path / "bundle")

    with opened(tmp_path / "bundle") as model:
        assert model.description.classes == ("high", "low", "mid")
        assert model.description.inputs.names == ("age", "hours")
        assert "'clf' (model), 'cols' (columns), 'le' (labels)" in notices(model)["bundle"]
        np.testing.assert_array_equal(model.predict(ROWS), BOOSTER.predict_proba(ROWS.to_numpy()))


@pytest.mark.parametrize(
    ("bundle", "options", "complaint"),
    [
        ({"a": BOOSTER, "b": LINEAR}, {}, r"'a' and 'b'.*model_file\.key"),
        ({"le": ENCODER, "cols": NUMBERS}, {}, "keys: 'le' and 'cols'.*no model"),
        ({"a": BOOSTER}, {"key": "b"}, "no key 'b'"),
        ({"m": LINEAR, "scaler": SCALER}, {}, r"'scaler'.*model_file\.preprocess"),
        ((SCALER, LINEAR), {}, r"'0'.*model_file\.preprocess"),
        ({"m": LINEAR, "encoders": {"job": ENCODER}}, {}, "'encoders'"),
        ({"m": BOOSTER, "x": NUMBERS, "y": NUMBERS[::-1]}, {}, r"model_file\.columns"),
        ({"m": BOOSTER, "x": ENCODER, "y": ENCODER}, {}, r"model_file\.label_encoder"),
    ],
)
def test_an_ambiguous_bundle_lists_its_keys_and_asks(bundle, options, complaint):
    with pytest.raises(ModelError, match=complaint):
        open_live(bundle, FileOptions(**options))


def test_options_pick_the_model_and_its_preprocessing():
    bundle = {"old": BOOSTER, "new": LINEAR, "scaler": SCALER, "le": ENCODER}

    model = open_live(bundle, FileOptions(key="new", preprocess=["scaler"]))

    np.testing.assert_allclose(model.predict(ROWS), LINEAR.predict_proba(SCALER.transform(ROWS)))
    assert "'scaler' (preprocessing)" in notices(model)["bundle"]


def test_an_encoder_of_the_classes_that_the_model_names_itself_is_no_obstacle():
    assert open_live({"m": LINEAR, "le": ENCODER}).description.classes == ("high", "low", "mid")
