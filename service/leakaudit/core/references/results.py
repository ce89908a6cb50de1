"""What is kept of the reference models: a few numbers for each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leakaudit.core import signals
from leakaudit.core.arrays import Array, Bools, Floats, Ints
from leakaudit.core.results import Notice


@dataclass(frozen=True)
class References:
    """Each array has a line for each reference that could be trained, and a column for each row."""

    inside: Bools
    fit: Floats
    """See `measure_fit`."""
    lead: Floats | None
    """A classifier's probability for the label less that for the best other class."""
    pairs: Ints
    """Which pair each reference belongs to; partners have complementary halves."""
    requested: int
    recipe: str
    """`exact`, `approximate`, or the surrogate family that stood in."""
    warnings: tuple[Notice, ...] = ()
    weakened: str | None = None
    """Why adversaries on these references run below full strength, and the way out."""

    @property
    def used(self) -> int:
        return len(self.inside)

    @property
    def loss(self) -> Floats:
        """Cross-entropy, or squared error, as in `signals.loss`."""
        if self.lead is None:
            return np.square(self.fit, dtype=float)
        return np.asarray(np.minimum(np.logaddexp(0, -self.fit), -np.log(1e-15)))

    @cached_property
    def stability(self) -> Floats | None:
        """How far each row's loss rises when it is left out of training."""
        if self.inside.all() or not self.inside.any():
            return None
        inside, outside = side_means(self.loss, self.inside)
        return outside - inside


def measure_fit(predictions: Floats, labels: Array) -> Floats:
    """The logit of the label's probability, or a regressor's signed error."""
    if predictions.ndim == 1:
        return np.asarray(predictions - labels)
    return signals.margin(predictions, labels)


def measure_lead(predictions: Floats, labels: Array) -> Floats:
    others = np.arange(predictions.shape[1]) != labels[:, None]
    rival = predictions.max(axis=1, where=others, initial=0)
    return np.asarray(signals.label_probability(predictions, labels) - rival)


def side_means(values: Floats, inside: Bools) -> tuple[Floats, Floats]:
    """Each row's mean over the references that trained on it, and over those that did not.

    Failed references can leave a row with none on one side; it then gets the usual gap.
    """
    counts = np.stack([inside.sum(axis=0), (~inside).sum(axis=0)])
    sums = np.stack([(values * side).sum(axis=0) for side in (inside, ~inside)])
    within, without = sums / np.maximum(counts, 1).astype(values.dtype)
    if counts.all():
        return within, without
    gap = values[inside].mean() - values[~inside].mean()
    return np.where(counts[0], within, without + gap), np.where(counts[1], without, within - gap)


def side_variances(values: Floats, inside: Bools) -> tuple[Floats, Floats]:
    """As `side_means`, for the mean squared distance from those means."""
    squares = (values - np.where(inside, *side_means(values, inside))) ** 2
    within, without = side_means(squares, inside)
    return np.maximum(within, 0), np.maximum(without, 0)
