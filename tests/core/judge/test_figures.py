import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

from benchmarks.calibration import coverage
from leakaudit.core.judge import Truth, intervals, judge_scores
from leakaudit.core.pool import Pool
from leakaudit.core.results import Scores


def shuffled(candidates, holdout, seed=0):
    order = np.random.default_rng(seed).permutation(len(candidates) + len(holdout))
    return Scores(np.concatenate([candidates, holdout])[order]), Truth.of(order < len(candidates))


@given(st.integers(0, 10_000), st.integers(3, 60))
def test_auc_and_detection_equal_scikit_learns_with_ties(seed, levels):
    rng = np.random.default_rng(seed)
    scores, truth = shuffled(rng.integers(levels + 2, size=150), rng.integers(levels, size=220))
    figures, members = judge_scores(scores, truth, fprs=[0.1]), truth.members
    fpr, tpr, _ = roc_curve(members, scores.values, drop_intermediate=False)

    assert figures.auc.value == pytest.approx(roc_auc_score(members, scores.values))
    assert figures.detections[0.1].tpr.value == pytest.approx(tpr[fpr <= 0.1].max())
    assert figures.roc.best_cut[1] == pytest.approx((tpr - fpr).max())
    assert set(zip(*figures.roc.outline(), strict=True)) <= set(zip(fpr, tpr, strict=True))


@pytest.mark.parametrize("rows", [100, 500, 5000])
@pytest.mark.parametrize("advantage", [0, 0.3])
def test_intervals_cover_the_truth(rows, advantage):
    trials = 400
    noise = 3 * np.sqrt(0.95 * 0.05 / trials)
    covered = coverage(rows, advantage, trials)

    assert min(covered.values()) >= 0.95 - noise
    assert covered["AUC"] <= 0.95 + noise
    assert covered["advantage, own rule"] <= 0.95 + noise


def test_a_fitted_cut_finds_nothing_where_the_best_cut_seems_to():
    rng = np.random.default_rng(1)
    runs = [judge_scores(*shuffled(*rng.normal(size=(2, 100)), seed)) for seed in range(300)]

    assert np.mean([run.roc.best_cut[1] for run in runs]) > 0.07
    assert abs(np.mean([run.advantage.value for run in runs])) < 0.015


def test_the_cut_comes_from_the_data():
    figures = judge_scores(*shuffled(np.full(200, 0.9), np.full(200, 0.8)))

    assert (figures.advantage.value, figures.auc.value) == (1, 1)
    assert figures.advantage.estimate.low < 1


@pytest.mark.parametrize("seed", range(3))
def test_equal_scores_are_chance_in_any_order(seed):
    figures = judge_scores(*shuffled(np.ones(200), np.ones(200), seed))

    assert (figures.advantage.value, figures.auc.value) == (0, 0.5)


def test_known_detection_rates_and_counts():
    holdout = np.arange(10_000.0)
    candidates = np.repeat([9_990.5, 9_900.5, 9_000.5, -1], [50, 150, 300, 500])
    found = judge_scores(*shuffled(candidates, holdout)).detections

    assert {fpr: each.tpr.value for fpr, each in found.items()} == {
        0.001: 0.05,
        0.01: 0.2,
        0.1: 0.5,
    }
    assert (found[0.01].candidates_flagged, found[0.01].holdout_flagged) == (200, 100)


def test_a_small_holdout_cannot_measure_a_small_rate():
    figures = judge_scores(*shuffled(np.arange(200.0), np.arange(200.0)))

    assert list(figures.detections) == [0.01, 0.1]
    assert "200 holdout rows cannot measure" in figures.unmeasured[0.001].reason


def test_members_are_the_positive_class():
    usual = np.random.default_rng(0).normal(size=(2, 2000))
    outliers = np.arange(2000) < 200
    members_stand_out = judge_scores(*shuffled(usual[0] + 9 * outliers, usual[1]))
    others_stand_out = judge_scores(*shuffled(usual[0], usual[1] - 9 * outliers))

    assert members_stand_out.detections[0.001].tpr.value >= 0.1
    assert others_stand_out.detections[0.001].tpr.value < 0.01


def test_wilson_equals_scipys():
    expected = binomtest(7, 90).proportion_ci(method="wilson")

    assert intervals.wilson(7 / 90, 90, intervals.Z95) == pytest.approx(tuple(expected))


def test_copies_of_a_persons_row_do_not_narrow_an_interval():
    rng = np.random.default_rng(0)
    scores, single = shuffled(*rng.normal(size=(2, 500)))
    people = np.repeat(np.arange(1000), 9)
    truth = Truth.of(single.members[people], Pool(pd.DataFrame(index=people), None, None, people))
    once, copied = judge_scores(scores, single), judge_scores(Scores(scores.values[people]), truth)

    for name in ("advantage", "auc"):
        assert getattr(copied, name).estimate.low == pytest.approx(
            getattr(once, name).estimate.low, abs=0.002
        )
