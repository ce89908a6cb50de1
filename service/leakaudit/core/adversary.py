"""How an adversary declares itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from leakaudit.core.arrays import Bools
from leakaudit.core.attribute import Attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Guesses, Scores, Skipped
from leakaudit.core.schema import Access

Need: TypeAlias = Literal[
    "label",  # the tables' label column
    "queries",  # a model that answers new rows, which saved predictions cannot
    "references",  # `Evidence.references`
    "sensitive",  # at least one of `Evidence.attributes`
    "scores",  # `Evidence.scores`: it runs after all the others
    "robustness",  # that field of the request
    "collusion",  # that field of the request
    "hard",  # a labels-only release, unless the request names this adversary
    "unlabelled",  # tables with no label, unless the request names this adversary
]


@dataclass(frozen=True, kw_only=True)
class Adversary:
    name: str
    summary: str
    """What it does, in one sentence for a reader who is no statistician."""
    assumes: str
    """What someone must know and hold to do this, for the same reader."""
    source: str
    access: Access
    """The least it works with. One that uses scores where it can is reported at that level."""
    uses_scores: bool = False
    needs: frozenset[Need] = frozenset({"label"})
    default: bool = True
    """Whether it runs when the request names no adversaries."""


@dataclass(frozen=True, kw_only=True)
class MembershipAdversary(Adversary):
    score: Callable[[Evidence], Scores | Skipped]
    theory: Callable[[Evidence, Bools], float | None] | None = None
    """The advantage that a theorem predicts, given true membership. It never affects a verdict."""


@dataclass(frozen=True, kw_only=True)
class AttributeAdversary(Adversary):
    guess: Callable[[Evidence, Attribute], Guesses | Skipped]
    theory: Callable[[Evidence, Attribute, Bools], float | None] | None = None
