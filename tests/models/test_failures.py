import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from leakaudit.core.errors import ModelError
from leakaudit.models.failures import summary
from leakaudit.models.live import open_live
from tests.models.kit import encoded, people

ROW = pd.DataFrame({"name": ["Ada O'Hara"], "income": [51234.5]})


@pytest.mark.parametrize(
    "message",
    [
        'could not convert string to float: "Ada O\'Hara"',
        'Found unknown categories ["Ada O\'Hara"] in column 0',
        "no rate for ADA O'HARA, who earns 51234.5",
        "Expected 2D array, got:\narray=[51234.5]",
        "bad value 5.12345e+04",
    ],
)
def test_a_rows_values_are_blanked(message):
    text = summary(ValueError(message), ROW).lower()

    assert text.startswith(f"valueerror: {message.split()[0].lower()}")
    assert not any(value in text for value in ("ada", "hara", "123"))


def test_column_names_stay():
    assert summary(KeyError("income"), ROW) == "KeyError: 'income'"


def test_native_traces_go():
    native = "[12:00:01] /src/common/json.cc:409: Unknown construct\nStack trace:\n [bt] (0) lib.so"
    assert summary(RuntimeError(native)) == "RuntimeError: Unknown construct"


def test_a_models_own_complaint_reaches_the_user_without_the_value():
    rows, labels = people()
    model = open_live(encoded(LogisticRegression()).fit(rows, labels))

    with pytest.raises(ModelError, match="unknown categories") as caught:
        model.predict(rows.assign(job="astronaut"))

    assert "astronaut" not in str(caught.value)
    assert caught.value.__suppress_context__
