import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from leakaudit.core.adversaries import fused
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge.exposure import expose
from leakaudit.core.judge.truth import Truth
from leakaudit.core.learning.nested import fitted_scores
from leakaudit.core.pool import Pool
from leakaudit.core.results import Scores, Skipped
from tests.core.references.cases import found


def population(size=10_000, seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.permutation(size) < size // 2


def evidence_with(members, columns=()):
    pool = Pool(pd.DataFrame(index=range(len(members))), None, None)
    scores = {f"adversary {place}": Scores(values) for place, values in enumerate(columns)}
    return Evidence(pool, None, np.zeros(len(members)), members, scores=scores)


def fuse(members, columns):
    return fused.score(evidence_with(members, columns))


def test_independent_evidence_adds_up():
    """Three unit shifts are worth one of √3, whatever scale each arrives on."""
    rng, members = population()
    first, second, third = rng.normal(size=(3, len(members))) + members
    values = fuse(members, [first, np.exp(3 * second), np.tanh(third)]).values

    assert roc_auc_score(members, values) == pytest.approx(norm.cdf(1.5**0.5), abs=0.01)
    assert found(values, members) == pytest.approx(norm.sf(norm.isf(0.01) - 3**0.5), abs=0.04)


@pytest.mark.parametrize("shift", [0.5, 3])
def test_noise_and_weaker_copies_do_not_dilute_the_best(shift):
    losses = []
    for seed in range(4):
        rng, members = population(seed=seed)
        best = rng.normal(size=len(members)) + shift * members
        noise = rng.normal(size=(10, len(members)))
        values = fuse(members, [best, *noise[:5], *(best + noise[5:]), best > 1]).values
        assert roc_auc_score(members, values) > roc_auc_score(members, best) - 0.01
        losses.append(found(values, members) / found(best, members))

    assert np.mean(losses) > 0.93


@pytest.mark.parametrize(("size", "planted"), [(10_000, 100), (10_000, 20), (200_000, 40)])
def test_a_few_unmistakable_members_stay_on_top(size, planted):
    rng, members = population(size)
    columns = rng.normal(size=(4, size))
    columns[1] += 0.4 * members
    chosen = np.flatnonzero(members)[:: members.sum() // planted]
    columns[0, chosen] += 20
    scores = fuse(members, columns)

    above = (scores.values[~members] >= scores.values[chosen, None]).sum(axis=1)
    assert np.mean(above <= 4) >= 0.9


def test_stray_non_members_do_not_hide_the_members_beneath_them():
    rng, members = population()
    columns = rng.normal(size=(4, len(members)))
    columns[1] += 0.4 * members
    chosen = np.flatnonzero(members)[::100]
    columns[0, chosen] += 20
    columns[0, np.flatnonzero(~members)[[0, -1]]] += 40
    values = fuse(members, columns).values

    assert np.mean(values[chosen] > np.quantile(values[~members], 0.998)) >= 0.9


@pytest.mark.parametrize("share", [0.01, 0.98])
def test_one_set_may_be_far_smaller(share):
    rng = np.random.default_rng(0)
    members = rng.random(10_000) < share
    columns = rng.normal(size=(4, 10_000))
    columns[0] += 3 * members
    values = fuse(members, columns).values

    assert roc_auc_score(members, values) > roc_auc_score(members, columns[0]) - 0.01


def test_planted_members_are_named():
    named = []
    for seed in range(8):
        rng, members = population(seed=seed)
        columns = rng.normal(size=(10, len(members)))
        chosen = rng.choice(np.flatnonzero(members), 100, replace=False)
        columns[3, chosen] += 20
        rows = expose(fuse(members, columns), Truth.of(members, None)).rows
        named.append(np.isin(chosen, rows).sum())

    assert min(named) >= 90


def test_noise_stays_noise():
    areas = []
    for seed in range(20):
        rng, members = population(1000, seed)
        areas.append(roc_auc_score(members, fuse(members, rng.normal(size=(8, 1000))).values))

    assert np.mean(areas) == pytest.approx(0.5, abs=0.015)


def test_both_folds_give_log_likelihood_ratios():
    rng, members = population(40_000)
    members &= np.arange(40_000) % 2 == 0
    score = rng.normal(size=len(members)) + members
    values = fuse(members, [score]).values

    for fold in (slice(20_000), slice(20_000, None)):
        assert np.abs(values[fold] - (score[fold] - 0.5)).mean() < 0.15


def test_a_fitted_score_is_used_without_seeing_the_judged_fold():
    rng, members = population(2000)
    feature = rng.normal(size=2000) - members

    def fuse_fitted(members):
        evidence = evidence_with(members, [np.cos(np.arange(2000))])
        evidence.scores["fitted"] = fitted_scores(
            evidence,
            lambda known, inside, judged: -abs(feature[judged] - feature[known][inside].mean()),
        )
        return fused.score(evidence).values

    shuffled = np.append(rng.permutation(members[:1000]), members[1000:])
    np.testing.assert_array_equal(fuse_fitted(members)[:1000], fuse_fitted(shuffled)[:1000])
    assert roc_auc_score(members, fuse_fitted(members)) > 0.62


def test_a_fitted_score_with_no_rehearsal_is_left_out():
    _, members = population(100)
    evidence = evidence_with(members)
    evidence.scores["fitted"] = Scores(members.astype(float), fitted=True)

    assert isinstance(fused.score(evidence), Skipped)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [2, 6, 400])
def test_constant_infinite_and_perfect_scores(size):
    _, members = population(size)
    values = fuse(members, [np.zeros(size), np.where(members, np.inf, -np.inf)]).values

    assert np.isfinite(values).all()
    assert size < 400 or roc_auc_score(members, values) == 1
