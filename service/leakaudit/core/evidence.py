"""Everything an adversary may use. True membership is reachable only through `cross_fit`."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from leakaudit.core import signals
from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.attribute import Attribute
from leakaudit.core.errors import Cancelled
from leakaudit.core.model import Model
from leakaudit.core.pool import Pool
from leakaudit.core.results import Scores
from leakaudit.core.schema import Access
from leakaudit.core.tactics import Tactics

if TYPE_CHECKING:
    from leakaudit.core.references import References

T = TypeVar("T")


@dataclass(eq=False)
class Evidence:
    pool: Pool
    model: Model
    """Answers as the release does: one-hot rows where only labels are handed out."""
    predictions: Floats
    """The model's answer for each row of the pool."""
    _members: Bools
    release: Access = "scores"
    hard: bool = False
    """A classifier whose answers are labels alone."""
    tactics: Tactics = field(default_factory=Tactics)
    attributes: tuple[Attribute, ...] = ()
    """The sensitive attributes that are among the model's inputs."""
    training_size: int | None = None
    """From the request or the model's file, where either says."""
    references: "References | None" = None
    """Set before any adversary that needs them runs."""
    scores: dict[str, Scores] = field(default_factory=dict)
    """Other adversaries' answers, complete before any that needs them runs."""
    stop: threading.Event = field(default_factory=threading.Event)
    _shared: dict[Hashable, Any] = field(default_factory=dict)
    _locks: defaultdict[Hashable, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )

    @property
    def labels(self) -> Array:
        assert self.pool.labels is not None, "the adversary must declare that it needs labels"
        return self.pool.labels

    @property
    def regression(self) -> bool:
        return self.pool.classes is None

    @property
    def loss(self) -> Floats:
        return self.shared("loss", lambda: signals.loss(self.predictions, self.labels))

    @property
    def candidate_count(self) -> int:
        return int(self._members.sum())

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that results do not depend on what else ran."""
        return np.random.default_rng([self.tactics.seed, *purpose.encode()])

    def proceed(self) -> None:
        """Long loops call this, so that a cancelled audit frees its core."""
        if self.stop.is_set():
            raise Cancelled

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once what several adversaries use, whichever thread asks first."""
        self.proceed()
        with self._locks[key]:
            if key not in self._shared:
                self._shared[key] = compute()
        return cast(T, self._shared[key])

    def cross_fit(self, fit: Callable[[slice, Bools, slice], Array]) -> Array:
        """Call `fit(known, their_membership, judged)` both ways round, and join the answers."""
        first, second = self.pool.folds
        return np.concatenate(
            [
                fit(second, self._members[second].copy(), first),
                fit(first, self._members[first].copy(), second),
            ]
        )

    def variant(self, attribute: Attribute, value: int) -> Floats:
        """The model's answer for each row with the attribute set to one value."""

        def ask() -> Floats:
            unknown = (attribute.truth != value) | ~attribute.exact
            answers = self.predictions.copy()
            if unknown.any():
                rows = attribute.substitute(self.pool.rows[unknown], value)
                answers[unknown] = self.model.predict(rows)
            return answers

        return self.shared(("variant", attribute.name, value), ask)
