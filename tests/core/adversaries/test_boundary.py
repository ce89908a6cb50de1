import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from leakaudit.core.adversaries import boundary, bounded_loss
from leakaudit.core.judge import Truth, judge_scores
from leakaudit.core.results import Skipped
from tests.evidence import evidence_of

RNG = np.random.default_rng(2021)
ROWS = pd.DataFrame(RNG.normal(size=(4500, 6))).add_prefix("x")
LABELS = (ROWS.x0 + ROWS.x1 + RNG.normal(size=4500) > 0).to_numpy(int)
MEMBERS = np.arange(3000) % 2 == 0
INSIDE, ELSEWHERE = slice(0, 3000, 2), slice(3000, None)


def judged(rows, trained_on, *steps):
    model = make_pipeline(*steps, RandomForestClassifier(20, random_state=0))
    model.fit(rows[trained_on], LABELS[trained_on])
    evidence = evidence_of(model, rows[:3000], LABELS[:3000], MEMBERS, hard=True)
    asked, predict = [], evidence.model.predict
    evidence.model.predict = lambda rows: asked.append(len(rows)) or predict(rows)
    scores = boundary.score(evidence)
    assert scores.details["queries_per_row"] == round(sum(asked) / 3000, 1) < 50
    return judge_scores(scores, Truth.of(MEMBERS)), judge_scores(
        bounded_loss.score(evidence), Truth.of(MEMBERS)
    )


def test_it_finds_an_overfitted_forests_members_at_a_low_false_positive_rate():
    figures, plain = judged(ROWS, INSIDE)
    # Flagging a random part of the rows that the model gets right is all that bounded_loss can do.
    plain_tpr = 0.01 * plain.says_member[MEMBERS].mean() / plain.says_member[~MEMBERS].mean()
    assert figures.detections[0.01].tpr.estimate.low > plain_tpr
    assert figures.auc.estimate.value > plain.auc.estimate.high


def test_it_finds_nothing_in_a_forest_that_saw_neither_set():
    figures, _ = judged(ROWS, ELSEWHERE)
    assert figures.auc.estimate.low < 0.5 < figures.auc.estimate.high
    assert figures.advantage.estimate.low <= 0


def test_it_perturbs_text_with_values_that_a_strict_encoder_knows():
    text = ROWS.apply(lambda column: pd.qcut(column, 6, labels=list("abcdef")))
    figures, plain = judged(text, INSIDE, OneHotEncoder(sparse_output=False))
    assert figures.auc.estimate.value > plain.auc.estimate.value


def test_a_regressor_is_skipped():
    evidence = evidence_of(Ridge().fit(ROWS, LABELS), ROWS[:3000], LABELS[:3000], MEMBERS)
    assert isinstance(boundary.score(evidence), Skipped)
