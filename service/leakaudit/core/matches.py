"""What looking the audited rows up in a model's file found, and its form on the wire."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.errors import ModelError

LONGEST_NAME = 200


@dataclass(frozen=True)
class Matches:
    evidence: Floats
    """For each row; higher where the file holds it, or values that few others have."""
    cuts: Floats
    """The same from numbers that merely mark a place in a column: thresholds, edges, extremes."""
    whole_rows: bool = False
    """Some part keeps whole rows, so finding none of the audited ones is a result too."""
    final_model: bool = False
    """It is the final model that predicts from kept rows, and not a step before it."""
    unmatched: int = 0
    """The most entries in one field that could be about people, but match no audited row."""
    keeper: str = ""
    """That field, and its class."""

    @staticmethod
    def most_bytes(rows: int) -> int:
        return 8 * (2 * rows + 3) + 4 * LONGEST_NAME

    def to_arrays(self) -> dict[str, Array]:
        return {
            "evidence": np.array([self.evidence, self.cuts]),
            "counts": np.array([self.whole_rows, self.final_model, self.unmatched]),
            "keeper": np.array([self.keeper[:LONGEST_NAME]]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], rows: int) -> Self:
        """Rebuild what `to_arrays` gave, trusting none of it."""
        try:
            evidence, cuts = np.asarray_chkfinite(arrays["evidence"], float).reshape(2, rows)
            whole_rows, final_model, unmatched = map(int, arrays["counts"])
            keeper = re.sub(r"[^\w. ]", "", arrays["keeper"].item())
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise ModelError(
                "bad_model_reply", "The model's stored rows are malformed. Save the model again."
            ) from error
        return cls(evidence, cuts, bool(whole_rows), bool(final_model), unmatched, keeper)
