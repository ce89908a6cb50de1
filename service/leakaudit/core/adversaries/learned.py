"""Learn what membership looks like by auditing each reference with the other pairs."""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.learning.neighbours import Neighbours
from leakaudit.core.learning.network import Network
from leakaudit.core.references.results import side_means, side_variances
from leakaudit.core.references.signal import Signal, signal_of
from leakaudit.core.results import Scores, Skipped

MAX_PAIRS_LEFT_OUT = 4
MAX_EXAMPLE_ROWS = 30_000
"""The network has few weights, and more examples than this teach it nothing."""
CHUNK = 65_536


def score(evidence: Evidence) -> Scores | Skipped:
    signal = signal_of(evidence)
    references = signal.references
    # A reference's partner is its mirror image, so the two are left out together.
    rest = [references.pairs != pair for pair in np.unique(references.pairs)]
    rest = [kept for kept in rest if kept.sum() >= 2][:MAX_PAIRS_LEFT_OUT]
    if not rest:
        return Skipped(
            references.weakened or "It needs at least 4 reference models.",
            blocks_pass=references.weakened is not None,
        )
    neighbours = Neighbours(evidence)
    backgrounds = [_Background(signal, kept, neighbours) for kept in rest]
    examples = [
        (next(background.features(shown, MAX_EXAMPLE_ROWS)), inside[:MAX_EXAMPLE_ROWS])
        for background, kept in zip(backgrounds, rest, strict=True)
        for shown, inside in zip(signal.trained[~kept], signal.inside[~kept], strict=True)
    ]
    features, inside = map(np.concatenate, zip(*examples, strict=True))
    network = Network(features, inside, evidence.rng("learned"))
    opinions = [
        np.concatenate([network.log_odds(part) for part in one.features(signal.audited, CHUNK)])
        for one in backgrounds
    ]
    return Scores(np.mean(opinions, axis=0, dtype=float), weakened=references.weakened)


class _Background:
    """What some of the references say of each row, against which a model's answers are read."""

    def __init__(self, signal: Signal, kept: Bools, neighbours: Neighbours) -> None:
        self._signal, self._neighbours = signal, neighbours
        trained, inside = signal.trained[kept], signal.inside[kept]
        within, without = side_means(trained, inside)
        variances = side_variances(trained, inside)
        likely = side_means(signal.likelihood(trained), inside)
        self._middle, self._gap = (within + without) / 2, within - without
        self._usual = (likely[0] + likely[1]) / 2
        self._variance = variances[0] + variances[1]
        self._variance += self._variance.mean() / 2 + 1e-6
        # Errors of either sign then read alike: positive is towards the label.
        self._sign = np.where(signal.regression & (self._middle > 0), -1, 1).astype(np.float32)
        self._columns = [
            *(_soften(self._sign * column) for column in (within, without, self._gap)),
            *(_soften(np.sqrt(variance)) for variance in variances),
            *likely,
            likely[0] - likely[1],
            *neighbours.crowding,
        ]
        if signal.references.lead is not None:
            self._columns += side_means(signal.references.lead[kept], inside)

    def features(self, shown: Floats, chunk: int) -> Iterator[Floats]:
        """A line of features for each row, given what one model showed for it."""
        likelihood = self._signal.likelihood(shown)
        surprise, residual = shown - self._middle, likelihood - self._usual
        around = self._neighbours.average(np.column_stack([surprise.clip(-20, 20), residual]))
        columns: Sequence[Floats] = [
            _soften(self._sign * shown),
            np.log(np.abs(shown) + 1e-5) if self._signal.regression else np.sign(shown),
            likelihood,
            residual,
            _soften(self._sign * surprise),
            _soften(self._sign * surprise / np.sqrt(self._variance)),
            _soften(surprise * self._gap / self._variance),
            np.log((likelihood + 0.01) / (self._usual + 0.01)),
            *self._sign * around[..., 0],
            *around[..., 1],
            *self._columns,
        ]
        for start in range(0, len(shown), chunk):
            yield np.column_stack([column[start : start + chunk] for column in columns])


def _soften(values: Floats) -> Floats:
    """Leave ordinary values alone, and keep a few wild ones from setting the scale."""
    return np.asarray(4 * np.arcsinh(values / 4))


ADVERSARY = MembershipAdversary(
    name="learned",
    summary="Practises on look-alike models whose training rows it knows, learning from each "
    "person's answer and those for similar people, then applies that to the real model.",
    assumes="Holds the full records of many people, some of them in the training set, sees the "
    "model's answers for all of them, and can train similar models.",
    source="leakaudit",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "references"}),
    score=score,
)
