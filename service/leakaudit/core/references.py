"""Reference models: the audited recipe, trained again on known halves of the pool."""

from dataclasses import dataclass

from leakaudit.core.arrays import Bools


@dataclass(frozen=True)
class References:
    inside: Bools
    requested: int
    recipe: str
