from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

from leakaudit.core import references
from leakaudit.core.adversaries import learned, lira, rmia, threshold_retrained
from leakaudit.core.errors import Cancelled
from leakaudit.core.pool import Pool
from leakaudit.core.references.halves import draw_half
from leakaudit.core.results import Skipped
from tests.core.references.cases import (
    FOREST,
    FOREST_REGRESSOR,
    afresh,
    audited,
    found,
    gathered,
    table,
    with_references,
)
from tests.evidence import evidence_of

TREE = DecisionTreeClassifier(min_samples_leaf=3, random_state=0)


def watch_retraining(evidence, watcher):
    """`watcher(inside, seed)` sees each fit first, and may answer in its place."""
    retrain = evidence.model.retrain
    evidence.model.retrain = lambda rows, labels, inside, seed: (
        watcher(inside, seed) or retrain(rows, labels, inside, seed)
    )


def codes(trained):
    return [notice.code for notice in trained.warnings]


def test_each_row_is_inside_half_of_the_references():
    trained = gathered(audited(TREE, 300, references=5)[0])

    assert (trained.requested, trained.used, trained.recipe) == (6, 6, "exact")
    assert (trained.inside[::2] != trained.inside[1::2]).all()
    assert len(np.unique(trained.inside, axis=0)) == 6
    assert (trained.warnings, trained.weakened) == ((), None)


def test_a_reference_depends_neither_on_membership_nor_on_the_others():
    evidence, members = audited(FOREST, 300)
    together = gathered(evidence)
    alone = references.train(afresh(evidence, _members=~members), 5)

    np.testing.assert_array_equal(alone["fit"], together.fit[5])


@given(st.lists(st.integers(0, 4), min_size=2, max_size=60), st.integers(0, 99))
def test_a_half_holds_half_of_every_class(labels, seed):
    labels = np.array(labels)
    pool = Pool(pd.DataFrame({"a": labels}), labels, tuple("01234"))
    half = draw_half(pool, slice(0, len(pool)), np.random.default_rng(seed))

    difference = np.bincount(labels, weights=np.where(half, 1, -1))
    assert np.abs(difference).max() <= 1
    assert abs(difference.sum()) <= 1


@pytest.mark.parametrize("share", [0.5, 0.1])
def test_a_person_is_never_split(share):
    evidence, _ = audited(TREE, 700, share=share)
    people = np.arange(700) // 3
    trained = gathered(afresh(evidence, pool=replace(evidence.pool, people=people)))

    assert (pd.DataFrame(trained.inside.T).groupby(people).nunique() == 1).all(axis=None)
    assert (trained.inside.sum(axis=0) == 4).all()


def test_references_are_the_size_of_a_small_training_set():
    evidence, _ = audited(TREE, 1000, share=0.1, references=2)
    sizes = []
    watch_retraining(evidence, lambda inside, seed: sizes.append(inside.sum()))

    assert (gathered(evidence).inside.sum(axis=0) == 1).all()
    assert set(sizes) == {100}


def test_stability_is_the_generalisation_gap():
    """Yeom et al. 2018: on average, a row's loss rises by the gap when it is left out."""
    evidence, members = audited(FOREST_REGRESSOR, 6000)
    gap = evidence.loss[~members].mean() - evidence.loss[members].mean()

    assert gathered(evidence).stability.mean() == pytest.approx(gap, rel=0.1)


def test_a_reference_keeps_its_cross_entropy():
    evidence, _ = audited(LogisticRegression(), 300, classes=3, references=2)
    trained, rows, labels = gathered(evidence), evidence.pool.rows, evidence.labels
    refitted = LogisticRegression().fit(rows[trained.inside[0]], labels[trained.inside[0]])

    expected = log_loss(labels, refitted.predict_proba(rows))
    assert trained.loss[0].mean() == pytest.approx(expected, rel=1e-5)


def test_a_failed_reference_is_given_other_rows():
    evidence, _ = audited(TREE, 300)
    failures = [Skipped("Too few rows of one class.")]
    watch_retraining(evidence, lambda inside, seed: failures and failures.pop())
    trained = gathered(evidence)

    assert (trained.used, trained.weakened) == (8, None)
    assert codes(trained) == ["references_redrawn"]
    assert (trained.inside[0] == trained.inside[1]).any()


@pytest.mark.parametrize("working", [(0, 1, 2, 3), (0, 5, 6, 15)])
def test_four_references_of_sixteen_are_used_and_weaken_every_adversary(working):
    evidence, members = audited(FOREST, references=16)
    broken = afresh(evidence, model=type(evidence.model)(evidence.model.estimator))
    watch_retraining(broken, lambda inside, seed: Skipped("Out of luck."))
    trained = [references.train(evidence if i in working else broken, i) for i in range(16)]
    evidence.references = references.gather(evidence, trained)

    assert (evidence.references.requested, evidence.references.used) == (16, 4)
    assert np.isfinite(evidence.references.stability).all()
    for adversary in (threshold_retrained, lira, rmia, learned):
        scores = adversary.score(evidence)
        assert "4 of 16" in scores.weakened
        assert "Out of luck." in scores.weakened
    assert found(scores.values, members) > 0.15


def test_no_references_block_a_pass_without_quoting_a_row():
    evidence, _ = audited(TREE, 100)
    watch_retraining(evidence, lambda inside, seed: float("a secret cell"))
    skipped = gathered(evidence)

    assert skipped.blocks_pass
    assert "0 of 8" in skipped.reason
    assert "ValueError" in skipped.reason
    assert "secret" not in skipped.reason


def test_a_cancelled_audit_is_no_failed_reference():
    evidence, _ = audited(TREE, 100)
    evidence.stop.set()

    with pytest.raises(Cancelled):
        references.train(evidence, 0)


@pytest.mark.parametrize("method", [None, "sigmoid", "isotonic"])
def test_references_that_hold_the_audited_model_give_way_to_surrogates(method):
    rows, labels = table(2400)
    members = np.arange(1200) % 2 == 0
    forest = type(FOREST)(40, random_state=0).fit(rows[:1200][members], labels[:1200][members])
    model = FrozenEstimator(forest)
    if method:
        model = CalibratedClassifierCV(model, method=method).fit(rows[1200:], labels[1200:])
    evidence = with_references(
        evidence_of(model, rows[:1200], labels[:1200], members, references=4)
    )

    assert codes(evidence.references) == ["references_surrogate"]
    assert "frozen" in evidence.references.warnings[0].message
    assert found(rmia.score(evidence).values, members) > 0.1


@pytest.mark.parametrize("estimator", [LogisticRegression(C=1e-3), LinearRegression()])
def test_a_stable_recipe_is_not_mistaken_for_a_frozen_one(estimator):
    assert gathered(audited(estimator, 4000, references=2)[0]).recipe == "exact"
