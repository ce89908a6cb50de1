"""The options of a request that adversaries read."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr

from leakaudit.core.schema import Strict


class Robustness(Strict):
    radius: Annotated[float, Field(ge=0)]
    """How far an adversary may move a row."""
    norm: Literal["linf", "l2"] = "linf"
    units: Literal["raw", "standardized"] = "raw"
    """`standardized` counts in each column's standard deviations."""


class Collusion(Strict):
    keys: Annotated[list[SecretStr], Field(min_length=1, max_length=64)]
    """The keys given to `ColludingTrainer`. They are never stored in a record, log or report."""


class Tactics(Strict):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    references: Annotated[int, Field(ge=0, le=256)] = 8
    """How many reference models to train, in complementary pairs."""
    loss_bound: Annotated[float, Field(gt=0)] | None = None
    """The cap B on a regressor's squared error for `bounded_loss`. Default: from the pool."""
    robustness: Robustness | None = None
    collusion: Collusion | None = None

    @property
    def paired_references(self) -> int:
        """How many are trained: the number asked for, made up to whole pairs."""
        return self.references + self.references % 2
