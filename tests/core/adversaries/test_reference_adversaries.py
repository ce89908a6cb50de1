from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from leakaudit.core import signals
from leakaudit.core.adversaries import learned, lira, quantile, rmia, threshold_retrained
from leakaudit.core.learning import neighbours
from leakaudit.core.references import References
from leakaudit.core.results import Skipped
from tests.core.references.cases import (
    FOREST,
    FOREST_REGRESSOR,
    afresh,
    audited,
    found,
    with_references,
)

ALL = [threshold_retrained, lira, rmia, quantile, learned]
KINDS = {
    "binary": (FOREST, {}),
    "multiclass": (FOREST, {"classes": 4}),
    "regression": (FOREST_REGRESSOR, {}),
    "labels only": (FOREST, {"hard": True}),
}


@cache
def case(kind, saw="members"):
    estimator, options = KINDS[kind]
    evidence, members = audited(estimator, 2000, saw=saw, **options)
    return with_references(evidence), members


def simulated(inside_mean, inside_spread, size=20_000, count=32):
    """A regressor's errors: Gaussian around each row's own bias, and nearer 0 inside."""
    rng = np.random.default_rng(0)
    evidence, members = audited(DummyRegressor(), size)
    halves = rng.random((count // 2, size)) < 0.5
    inside = np.vstack([members, np.stack([halves, ~halves], axis=1).reshape(count, size)])
    bias, noise = rng.normal(size=size), rng.normal(size=inside.shape)
    errors = np.where(inside, inside_mean * bias + inside_spread * noise, bias + noise)
    trained = References(inside[1:], errors[1:], None, np.arange(count) // 2, count, "exact")
    evidence = afresh(evidence, predictions=evidence.labels + errors[0], references=trained)
    return evidence, members, errors[0], bias


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("adversary", [lira, rmia, quantile, learned])
def test_it_finds_members_that_the_loss_hides(adversary, kind):
    evidence, members = case(kind)
    by_loss = found(-evidence.loss, members)

    gain = 0.01 if adversary is quantile else 0.05
    assert found(adversary.score(evidence).values, members) > by_loss + gain


@pytest.mark.parametrize("adversary", [lira, rmia, learned])
def test_right_or_wrong_is_enough(adversary):
    evidence, members = case("labels only")
    values, right = (
        adversary.score(evidence).values,
        evidence.predictions[np.arange(2000), evidence.labels],
    )

    assert roc_auc_score(members, values) > roc_auc_score(members, right) + 0.05
    assert found(values, members) > 0.04


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_learned_is_the_strongest(kind):
    evidence, members = case(kind)
    *others, best = (roc_auc_score(members, one.score(evidence).values) for one in ALL)

    assert best > max(others)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_that_saw_neither_set_shows_nothing(kind):
    evidence, members = case(kind, "neither")
    for adversary in ALL:
        assert roc_auc_score(members, adversary.score(evidence).values) == pytest.approx(
            0.5, abs=0.045
        )


def test_lira_approaches_the_true_likelihood_ratio():
    evidence, members, errors, bias = simulated(0.2, 0.5)
    best = norm.logpdf(errors, 0.2 * bias, 0.5) - norm.logpdf(errors, bias, 1)

    reached = roc_auc_score(members, lira.score(evidence).values)
    assert reached == pytest.approx(roc_auc_score(members, best), abs=0.025)


def test_threshold_retrained_meets_theorem_3():
    """Errors are N(0, 2) outside and N(0, 1/2) inside, so r = 2."""
    evidence, members, *_ = simulated(0.5, 0.5, count=8)
    scores = threshold_retrained.score(evidence)

    assert scores.details["sigma_d"] / scores.details["sigma_s"] == pytest.approx(2, abs=0.03)
    advantage = scores.says_member[members].mean() - scores.says_member[~members].mean()
    assert advantage == pytest.approx(0.322675, abs=0.02)


def test_threshold_retrained_cuts_a_classifier_near_the_best_place():
    evidence, members = case("binary")
    says = threshold_retrained.score(evidence).says_member
    margins = signals.margin(evidence.predictions, evidence.labels)
    cuts = margins >= np.unique(margins)[:, None]

    best = (cuts[:, members].mean(axis=1) - cuts[:, ~members].mean(axis=1)).max()
    assert says[members].mean() - says[~members].mean() > best - 0.03


def test_rescaled_scores_are_no_defence():
    evidence, members = case("binary")
    flattened = evidence.predictions**0.3
    flattened /= flattened.sum(axis=1, keepdims=True)
    plain, rescaled = (
        found(rmia.score(one).values, members)
        for one in (evidence, afresh(evidence, predictions=flattened))
    )

    assert rescaled == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize("adversary", ALL)
def test_a_folds_scores_ignore_its_own_membership(adversary):
    evidence, members = case("binary")
    fold = evidence.pool.folds[0]
    shuffled = members.copy()
    shuffled[fold] = members[fold][::-1]
    before, after = (adversary.score(afresh(evidence, _members=m)) for m in (members, shuffled))

    np.testing.assert_array_equal(before.values[fold], after.values[fold])


def test_learned_scores_every_row_of_a_pool_larger_than_its_examples(monkeypatch):
    evidence, members = case("binary")
    whole = learned.score(evidence).values
    monkeypatch.setattr(learned, "MAX_EXAMPLE_ROWS", 700)
    monkeypatch.setattr(learned, "CHUNK", 600)
    monkeypatch.setattr(neighbours, "DISTRICT", 700)
    late = roc_auc_score(members[700:], learned.score(evidence).values[700:])

    assert late == pytest.approx(roc_auc_score(members[700:], whole[700:]), abs=0.01)


def test_one_pair_of_references_serves_all_but_learned():
    evidence, members = audited(FOREST, references=2)
    with_references(evidence)

    assert learned.score(evidence) == Skipped("It needs at least 4 reference models.")
    for adversary in (lira, rmia):
        assert roc_auc_score(members, adversary.score(evidence).values) > 0.75


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [8, 200])
@pytest.mark.parametrize(
    "estimator",
    [DummyClassifier(), DummyRegressor(), DecisionTreeClassifier(), DecisionTreeRegressor()],
)
def test_constant_and_perfect_fits_give_finite_scores(estimator, size):
    evidence = with_references(audited(estimator, size)[0])
    for adversary in ALL:
        assert np.isfinite(adversary.score(evidence).values).all()


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression"])
def test_quantile_needs_no_feature_columns(kind):
    evidence, members = case(kind)
    bare = afresh(evidence, pool=replace(evidence.pool, rows=evidence.pool.rows[[]]))

    assert roc_auc_score(members, quantile.score(bare).values) > 0.65
