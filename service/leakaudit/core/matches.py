"""What looking the audited rows up in a model's file found, and its form on the wire."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from leakaudit.core.arrays import Array, Bools, Floats
from leakaudit.core.errors import ModelError

LONGEST_NAME = 200


@dataclass(frozen=True)
class Matches:
    evidence: Floats
    """For each row; higher where the file holds it, or values that few others have."""
    cuts: Floats
    """The same from numbers that merely mark a place in a column: thresholds, edges, extremes."""
    copies: Bools
    """The rows of which a copy lies in a field that the model does not predict from."""
    whole_rows: bool = False
    """Some part keeps whole rows, so finding none of the audited ones is a result too."""
    final_model: bool = False
    """It is the final model that predicts from kept rows, and not a step before it."""
    unmatched: int = 0
    """The most entries in one field that could be about people, but match no audited row."""
    unmatched_in: str = ""
    copies_in: str = ""
    most_in: str = ""
    """The field whose values match the most rows. Each of these three is named with its class."""

    @staticmethod
    def most_bytes(rows: int) -> int:
        return 8 * (3 * rows + 3) + 3 * 4 * LONGEST_NAME

    def to_arrays(self) -> dict[str, Array]:
        names = self.unmatched_in, self.copies_in, self.most_in
        return {
            "evidence": np.array([self.evidence, self.cuts, self.copies]),
            "counts": np.array([self.whole_rows, self.final_model, self.unmatched]),
            "names": np.array([name[:LONGEST_NAME] for name in names]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], rows: int) -> Self:
        """Rebuild what `to_arrays` gave, trusting none of it."""
        try:
            found = np.asarray_chkfinite(arrays["evidence"], float).reshape(3, rows)
            whole_rows, final_model, unmatched = map(int, arrays["counts"])
            names = [re.sub(r"[^\w. ]", "", name) for name in arrays["names"].reshape(3)]
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise ModelError(
                "bad_model_reply", "The model's stored rows are malformed. Save the model again."
            ) from error
        return cls(
            found[0], found[1], found[2] > 0, bool(whole_rows), bool(final_model), unmatched, *names
        )
