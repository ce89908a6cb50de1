"""The blind adversary, which never sees the model: what it can tell is not the model's doing."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc

from leakaudit.core import signals
from leakaudit.core.arrays import Array, Bools, Floats, Ints
from leakaudit.core.judge.figures import Figures, judge_scores
from leakaudit.core.judge.intervals import z_score
from leakaudit.core.judge.roc import Roc
from leakaudit.core.judge.truth import Truth
from leakaudit.core.learning.trees import Effort, boosted_log_odds, forest
from leakaudit.core.pool import Pool, encode
from leakaudit.core.results import Scores

SHIFT_ADVANTAGE = 0.02
SHIFT_TAIL = 0.01
SHARES_TAIL = 0.001
MAX_CELLS_A_FOLD = 2_000_000
MAX_ROWS_A_FOLD = 40_000
MAX_COLUMNS = 24
MIN_MATCHED = 10
BINS = 12
ROUGH, THOROUGH = Effort(trees=4, rows=4_000), Effort(trees=12)
HINT = z_score(0.05)


@dataclass(frozen=True)
class Blind:
    rows: Ints
    """Where in the pool it was judged: rows with matching class shares, up to a cap."""
    figures: Figures
    shifted: bool
    columns: tuple[str, ...]
    """Those that differ between the sets, most different first."""


def matched_rows(pool: Pool, members: Bools) -> Ints | None:
    """Rows in which both sets have the same class shares; None where they already do."""
    if pool.classes is None or pool.labels is None:
        return None
    counts = _counts(pool.labels, members)
    if _chi_square(counts)[0] > SHARES_TAIL:
        return None
    sizes = counts.sum(axis=1, keepdims=True)
    keep = np.round((counts / sizes).min(axis=0) * sizes).ravel()
    cells = members * counts.shape[1] + pool.labels
    order = np.argsort(cells, kind="stable")
    place_in_cell = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    return np.sort(order[place_in_cell < keep[cells[order]]])


def look(pool: Pool, truth: Truth, matched: Ints | None, *, fpr: float, seed: int) -> Blind:
    rows: Ints = np.arange(len(pool))
    # Sets that share almost no class cannot be matched; then the label itself gives them away.
    if matched is not None and truth.take(matched).smaller_side >= max(
        MIN_MATCHED, truth.smaller_side // 20
    ):
        rows = matched
    rows = _capped(rows, truth, pool.rows.shape[1])
    part = truth.take(rows)
    features = encode(pool.rows.iloc[rows])
    binned = [_binned(column) for column in features.T]
    folds = part.folds[::-1], part.folds
    chosen = [features[:, _likeliest(binned, part.members, known)] for known, _ in folds]

    def judged_with(*more: Array) -> Figures:
        values = []
        for columns, (known, judged) in zip(chosen, folds, strict=True):
            seen = np.column_stack([columns, *more])
            values.append(boosted_log_odds(seen[known], part.members[known], seen[judged], seed))
        return judge_scores(Scores(np.concatenate(values), fitted=True), part, fprs=[fpr])

    if pool.labels is None:
        figures = judged_with()
    else:
        labels, classes = pool.labels[rows], pool.classes and len(pool.classes)
        loss = partial(_out_of_fold_loss, features, labels, classes or None, part, seed)
        rough = loss(ROUGH)
        figures = judged_with(labels, rough)
        # A good predictor is most of the cost, and adds nothing where the sets are plainly alike.
        if _hints(figures.roc) or _hints(Roc.of(rough, part.members)):
            figures = judged_with(labels, loss(THOROUGH))
    shifted = figures.advantage.at(z_score(SHIFT_TAIL)).low > SHIFT_ADVANTAGE
    columns = _differing(pool, binned, part.members) if shifted else ()
    return Blind(rows, figures, shifted, columns)


def _capped(rows: Ints, truth: Truth, width: int) -> Ints:
    """The first rows of each set in each fold, so that a small set is kept whole."""
    most = max(2_500, min(MAX_ROWS_A_FOLD, MAX_CELLS_A_FOLD // max(width, 1)) // 2)
    cells = 2 * (rows >= truth.middle) + truth.members[rows]
    return np.sort(np.concatenate([rows[cells == cell][:most] for cell in range(4)]))


def _likeliest(binned: list[Ints], members: Bools, known: slice) -> Ints:
    """The columns that differ most between the sets."""
    if len(binned) <= MAX_COLUMNS:
        return np.arange(len(binned))
    chances = [_chi_square(_counts(bins[known], members[known]))[0] for bins in binned]
    return np.sort(np.argsort(chances, kind="stable")[:MAX_COLUMNS])


def _out_of_fold_loss(
    features: Floats, labels: Array, classes: int | None, truth: Truth, seed: int, effort: Effort
) -> Floats:
    """Shows label noise, which would otherwise pass for the model's overfitting."""
    if not features.shape[1] or truth.middle in (0, len(labels)):
        return np.zeros(len(labels))
    predictions = [
        forest(features[known], labels[known], features[judged], classes, effort, seed)
        for judged, known in (truth.folds, truth.folds[::-1])
    ]
    return signals.loss(np.concatenate(predictions), labels)


def _hints(roc: Roc) -> bool:
    """About half the difference that a shift takes to be declared."""
    area, variance = roc.auc()
    return bool(abs(area - 0.5) > SHIFT_ADVANTAGE / 4 + HINT * variance**0.5)


def _differing(pool: Pool, binned: list[Ints], members: Bools) -> tuple[str, ...]:
    tests = [_chi_square(_counts(bins, members)) for bins in binned]
    found = [
        (-distance, str(name))
        for name, (chance, distance) in zip(pool.rows.columns, tests, strict=True)
        if chance < SHIFT_TAIL / len(tests)
    ]
    return tuple(name for _, name in sorted(found))


def _binned(column: Floats) -> Ints:
    ordered = np.sort(column)  # NaN sorts last, and so gets a bin of its own
    edges = np.unique(ordered[np.arange(1, BINS + 1) * (len(ordered) - 1) // BINS])
    return np.searchsorted(edges, column) + np.searchsorted(edges, column, side="right")


def _counts(codes: Ints, members: Bools) -> Ints:
    width = int(codes.max(initial=0)) + 1
    return np.bincount(members * width + codes, minlength=2 * width).reshape(2, width)


def _chi_square(counts: Ints) -> tuple[float, float]:
    """The chance of so great a difference between the two rows, and their total variation."""
    counts = counts[:, counts.any(axis=0)]
    sizes = counts.sum(axis=1, keepdims=True)
    if counts.shape[1] < 2 or not sizes.all():
        return 1.0, 0.0
    expected = sizes * counts.sum(axis=0) / counts.sum()
    chance = chdtrc(counts.shape[1] - 1, ((counts - expected) ** 2 / expected).sum())
    return float(chance), float(np.abs(np.diff(counts / sizes, axis=0)).sum() / 2)
