"""The quantile attack: Bertran et al. 2023, Gaussian form (arXiv:2307.03694).

A forest learns from known non-members what the model answers for records like each one. A row's
score is how far up that distribution its own answer lies.
"""

import numpy as np

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.columns import standardized
from leakaudit.core.learning.nested import fitted_scores
from leakaudit.core.references.signal import audited_signal
from leakaudit.core.results import Scores

TREES = 12
LEAF = 3
MAX_SPLIT_COLUMNS = 20


def score(evidence: Evidence) -> Scores:
    rows, signal, labels = standardized(evidence), audited_signal(evidence), evidence.labels
    # Where the label only sets the signal's sign or offset, rows of every label teach one forest.
    classes = len(evidence.pool.classes or ())
    sign = 2 * labels - 1 if classes == 2 else np.ones(len(labels))
    answers = evidence.predictions if evidence.regression else sign * signal
    if classes > 2 or not rows.shape[1]:
        rows = np.column_stack([rows, labels]).astype(np.float32)

    def fit(known: slice, members: Bools, judged: slice) -> Floats:
        outsiders = known.start + np.flatnonzero(~members)
        if not len(outsiders):
            return np.zeros(judged.stop - judged.start)
        usual, spread = _expect(evidence, rows[outsiders], answers[outsiders], rows[judged])
        if evidence.regression:
            return np.asarray((np.abs(usual - labels[judged]) - np.abs(signal[judged])) / spread)
        return np.asarray(sign[judged] * (answers[judged] - usual) / spread)

    return fitted_scores(evidence, fit)


def _expect(
    evidence: Evidence, rows: Floats, answers: Floats, others: Floats
) -> tuple[Floats, Floats]:
    """The mean and spread of the answer for each of `others`."""
    from sklearn.tree import ExtraTreeRegressor

    centre, scale = answers.mean(), answers.std() or 1
    columns = min(rows.shape[1], MAX_SPLIT_COLUMNS)
    rows, others = np.asfortranarray(rows), np.ascontiguousarray(others)
    mean, square = np.zeros((2, len(others)))
    for seed in evidence.rng("quantile").integers(2**31, size=TREES):
        evidence.proceed()
        grower = ExtraTreeRegressor(min_samples_leaf=LEAF, max_features=columns, random_state=seed)
        tree = grower.fit(rows, (answers - centre) / scale).tree_
        leaves, values = tree.apply(others), tree.value[:, 0, 0]
        mean += values[leaves] / TREES
        square += (tree.impurity + values**2)[leaves] / TREES
    variance = np.maximum(square - mean**2, 0)
    return centre + scale * mean, scale * np.sqrt(variance + variance.mean() / 4 + 1e-9)


ADVERSARY = MembershipAdversary(
    name="quantile",
    summary="Learns what the model answers for people it never saw, and flags those for whom it "
    "does unusually well.",
    assumes="Holds a person's full record and records known not to be in the training set, and "
    "sees the model's scores for them. Needs no knowledge of how the model was trained.",
    source="Bertran et al. 2023",
    access="scores",
    score=score,
)
