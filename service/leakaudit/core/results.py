"""What adversaries and the judge hand back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from leakaudit.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Notice:
    """Something a reader should know: a stable code and a plain sentence."""

    code: str
    message: str


@dataclass(frozen=True)
class Skipped:
    """Why something did not run."""

    reason: str
    blocks_pass: bool = False
    """It should have run and could not, so a pass would not be earned."""


@dataclass(frozen=True)
class Scores:
    """A membership adversary's answer for each row of the pool."""

    values: Floats
    """Higher means member. Never NaN."""
    says_member: Floats | None = None
    """The chance that its own rule says "member". Without one, the judge cross-fits a cut."""
    fitted: bool = False
    """The values came from `Evidence.cross_fit`, so the judge widens their intervals."""
    notes: tuple[str, ...] = ()
    details: Mapping[str, float | str] = field(default_factory=dict)
    weakened: str | None = None
    """Why it ran below full strength, and the way out. This blocks a pass."""
    rehearsal: Floats | None = None
    """For fitted scores: values from a fit within each row's own fold, for `fused` to learn on."""


@dataclass(frozen=True)
class Guesses:
    """An attribute adversary's answer for each row of the pool."""

    values: Ints
    """Positions in `Attribute.values`; -1 is no guess."""
    notes: tuple[str, ...] = ()
    weakened: str | None = None
