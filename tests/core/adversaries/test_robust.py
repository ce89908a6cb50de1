import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks.paper_networks import robust_network
from leakaudit.core.adversaries import bounded_loss, robust
from leakaudit.core.errors import Cancelled
from leakaudit.core.judge import Truth, judge_scores
from leakaudit.core.results import Skipped
from leakaudit.models.inspection.linear_slopes import read_slopes
from tests.evidence import evidence_of

RNG = np.random.default_rng(2020)
ROWS = pd.DataFrame(RNG.normal(size=(400, 12)) * RNG.uniform(0.5, 2, 12)).add_prefix("x")
ROWS.iloc[:2] = [[-12] * 12, [12] * 12]  # so that no other row meets the end of a range
OUTPUTS = ROWS.to_numpy() @ RNG.normal(size=(12, 4)) + RNG.normal(size=(400, 4))
MEMBERS = np.arange(400) % 2 == 0


def scored(model, labels, *, exact, rows=ROWS, hard=False, **robustness):
    evidence = evidence_of(model, rows, labels, MEMBERS, hard=hard, robustness=robustness)
    if exact:
        evidence.model.slopes = lambda rows, columns: read_slopes(model, rows, columns)
    return robust.score(evidence)


def linear(count):
    labels = OUTPUTS[:, :count].argmax(axis=1)
    return LogisticRegression().fit(ROWS[MEMBERS], labels[MEMBERS]), labels


@pytest.mark.parametrize("units", ["raw", "standardized"])
@pytest.mark.parametrize(("norm", "dual"), [("linf", 1), ("l2", 2)])
def test_a_linear_model_withstands_exactly_the_radius_that_its_margin_allows(norm, dual, units):
    model, labels = linear(4)
    scores = scored(model, labels, exact=True, radius=0.2, norm=norm, units=units)
    weights = model.coef_ * (ROWS.std(ddof=0).to_numpy() if units == "standardized" else 1)
    outputs = model.decision_function(ROWS)
    margins = outputs[np.arange(400), labels, None] - outputs
    needed = 0.2 * np.linalg.norm(weights[labels, None] - weights, dual, axis=2)
    np.testing.assert_array_equal(scores.values[2:], (margins >= needed).all(axis=1)[2:])
    assert scores.details["method"] == "exact"


@pytest.mark.parametrize("exact", [True, False])
def test_a_linear_regressors_error_grows_by_the_radius_times_its_weights(exact):
    model = Ridge().fit(ROWS[MEMBERS], OUTPUTS[MEMBERS, 0])
    scores = scored(model, OUTPUTS[:, 0], exact=exact, radius=0.1)
    errors = np.abs(model.predict(ROWS) - OUTPUTS[:, 0]) + 0.1 * np.abs(model.coef_).sum()
    expected = 1 - np.minimum(errors**2 / scores.details["bound"], 1)
    np.testing.assert_allclose(scores.values[2:], expected[2:], atol=1e-6)
    assert scores.values.mean() > 0.1


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("count", [2, 4])
def test_on_a_linear_model_the_search_reaches_the_exact_attacks_flips(count, norm, hard):
    model, labels = linear(count)
    right = model.predict(ROWS) == labels
    exact = scored(model, labels, exact=True, radius=0.3, norm=norm)
    search = scored(model, labels, exact=False, hard=hard, radius=0.3, norm=norm)
    assert np.sum(right - search.values) >= 0.95 * np.sum(right - exact.values) > 20
    assert (search.values >= exact.values).all()
    assert search.details["method"] == "search"
    assert "can miss" in search.notes[0]


@pytest.mark.parametrize("model", [Ridge(), LogisticRegression()])
def test_at_radius_zero_it_is_the_bounded_loss_adversary(model):
    labels = OUTPUTS.argmax(axis=1)
    model.fit(ROWS[MEMBERS], labels[MEMBERS])
    plain = bounded_loss.score(evidence_of(model, ROWS, labels, MEMBERS))
    scores = scored(model, labels, exact=False, radius=0)
    np.testing.assert_array_equal(scores.says_member, plain.says_member)


def test_on_an_adversarially_trained_network_it_beats_bounded_loss_beyond_their_intervals():
    digits = load_digits(as_frame=True).frame.sample(frac=1, random_state=0)
    labels, rows = digits.pop("target").to_numpy(), digits / 16
    members = np.arange(len(rows)) % 4 == 0
    network = robust_network(rows[members], labels[members], 0.13, epochs=200)
    evidence = evidence_of(network, rows, labels, members, robustness={"radius": 0.13})
    plain, sturdy = (
        judge_scores(adversary.score(evidence), Truth.of(members)).advantage.estimate
        for adversary in (bounded_loss, robust)
    )
    assert sturdy.low > plain.high


def test_it_says_when_the_radius_is_less_than_any_step_between_valid_values():
    model, labels = linear(2)
    scores = scored(model, labels, exact=False, rows=ROWS.round(), radius=0.5)
    assert "No row could move" in scores.notes[0]


def test_a_table_of_text_is_skipped():
    rows, labels = (ROWS > 0).astype(str), linear(2)[1]
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(rows, labels)
    assert isinstance(scored(model, labels, exact=False, rows=rows, radius=1), Skipped)


def test_a_cancelled_audit_stops_the_search():
    model, labels = linear(2)
    evidence = evidence_of(model, ROWS, labels, MEMBERS, robustness={"radius": 0.1})
    evidence.model.predict = lambda rows: evidence.stop.set() or model.predict_proba(rows)
    with pytest.raises(Cancelled):
        robust.score(evidence)
