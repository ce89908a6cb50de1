import io
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from leakaudit.core.collusion import ColludingTrainer
from leakaudit.core.collusion_rows import keyed_rows, possible_schemes, training_scheme

KEYS = ["first-secret", "second-secret"]


def keyed(rows, key="key"):
    return keyed_rows(rows, key, training_scheme(rows))


@pytest.fixture
def typed():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "weight": np.where(rng.random(500) < 0.1, np.nan, rng.normal(70, 9, 500)),
            "single": rng.normal(size=500).astype(np.float32),
            "pixel": rng.integers(256, size=500).astype(np.uint8),
            "visits": pd.array(rng.choice([0, 1, 7, None], 500), "Int16"),
            "smoker": rng.random(500) < 0.3,
            "job": pd.Categorical(rng.choice(["cook", "nurse", None], 500)),
        }
    )


@pytest.fixture
def numbers():
    rows = np.random.default_rng(0).normal(size=(200, 4))
    return rows, np.where(rows[:, 0] > 0, "yes", "no")


def test_keyed_rows_survive_a_csv_and_any_order_of_rows_and_columns(typed):
    read = pd.read_csv(io.StringIO(typed.to_csv(index=False))).iloc[::-1, ::-1]
    (rows, draws), (read_rows, read_draws) = keyed(typed), keyed(read)
    np.testing.assert_array_equal(draws, read_draws[::-1])
    for name in ["weight", "single", "pixel", "visits"]:
        np.testing.assert_array_equal(rows[name].astype(float), read_rows[name][::-1])


def test_keyed_rows_keep_text_gaps_and_whole_numbers(typed):
    rows, _ = keyed(typed)
    pd.testing.assert_frame_equal(rows[["smoker", "job"]], typed[["smoker", "job"]])
    pd.testing.assert_frame_equal(rows.isna(), typed.isna())
    assert rows.dtypes[["single", "pixel", "visits"]].tolist() == ["float32", "int64", "Int64"]
    assert (rows.pixel.abs() >= 2 * typed.pixel.astype(int)).all()


def test_draws_are_uniform_and_change_with_the_key_and_with_any_cell(typed):
    draws = keyed(typed)[1]
    assert stats.kstest(draws, "uniform").pvalue > 0.01
    for other in keyed(typed, "kez"), keyed(typed.assign(smoker=~typed.smoker)):
        assert abs(np.corrcoef(draws, other[1])[0, 1]) < 0.15


@given(st.lists(st.tuples(st.floats(), st.integers(-(2**63), 2**63 - 1), st.text()), min_size=1))
def test_a_keyed_row_depends_on_no_other_row(cells):
    table = pd.DataFrame(cells, columns=["a", "b", "c"])
    (rows, draws), (alone, draw) = keyed(table), keyed(table[-1:])
    pd.testing.assert_frame_equal(rows[-1:].reset_index(drop=True), alone)
    assert draws[-1] == draw[0]


def test_only_images_are_shuffled_and_the_adversary_allows_for_it():
    rng = np.random.default_rng(0)
    images = pd.DataFrame((rng.random((300, 120)) < np.linspace(0, 0.9, 120)) / 3).add_prefix("p")
    rows, scheme = keyed(images)[0], training_scheme(images)
    np.testing.assert_allclose(np.sort(rows), np.sort(images), rtol=1e-6)
    assert rows.p0.any()
    read = pd.read_csv(io.StringIO(images.to_csv(index=False, float_format="%.9g")))
    assert scheme in possible_schemes(read)
    np.testing.assert_array_equal(keyed_rows(read, "key", scheme)[0], rows)

    noise, amounts = pd.DataFrame(rng.random((300, 120))), images * rng.lognormal(0, 2, 120)
    assert not training_scheme(noise).shuffled
    assert not training_scheme(amounts).shuffled


def test_the_trainer_adds_a_row_for_each_row_and_key_and_still_learns(numbers):
    rows, labels = numbers
    trainer = ColludingTrainer(DecisionTreeClassifier(), KEYS)
    trainer.fit(rows, labels, sample_weight=np.full(200, 2.0))
    assert trainer.estimator_.tree_.weighted_n_node_samples[0] == 2 * 200 * 3
    assert trainer.score(rows, labels) == 1
    assert list(trainer.classes_) == ["no", "yes"]


def test_the_trainer_is_the_kind_of_estimator_that_it_wraps(numbers):
    classifier = ColludingTrainer(DecisionTreeClassifier(), KEYS)
    regressor = ColludingTrainer(DecisionTreeRegressor(), KEYS)
    assert is_classifier(classifier)
    assert is_regressor(regressor)
    assert hasattr(classifier, "predict_proba")
    assert not hasattr(regressor, "predict_proba")
    with pytest.raises(NotFittedError):
        classifier.predict(numbers[0])


def test_a_saved_model_holds_no_keys(numbers):
    trainer = ColludingTrainer(DecisionTreeClassifier(), KEYS).fit(*numbers)
    saved = pickle.dumps(trainer)
    assert b"secret" not in saved
    assert "secret" not in repr(trainer)
    assert pickle.loads(saved).score(*numbers) == 1
    with pytest.raises(ValueError, match="saved without its keys"):
        pickle.loads(saved).fit(*numbers)
    assert pickle.loads(pickle.dumps(clone(trainer))).keys == KEYS


@pytest.mark.parametrize("keys", [[], "one", [1, 2], ["same", "same"]])
def test_bad_keys_are_refused(numbers, keys):
    with pytest.raises(ValueError, match="keys must"):
        ColludingTrainer(DecisionTreeClassifier(), keys).fit(*numbers)


def test_tables_with_no_room_for_keyed_rows_are_refused(numbers):
    trainer = ColludingTrainer(DecisionTreeClassifier(), KEYS)
    with pytest.raises(ValueError, match="numeric column"):
        trainer.fit(pd.DataFrame({"job": ["cook", "nurse"]}), [0, 1])
    with pytest.raises(TypeError, match="sparse"):
        trainer.fit(sparse.csr_array(numbers[0]), numbers[1])
