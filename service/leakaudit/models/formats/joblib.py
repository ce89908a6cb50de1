"""joblib files: pickles that keep their arrays apart."""

from dataclasses import replace

from leakaudit.models.formats import pickles
from leakaudit.models.formats.format import Glimpse


def _matches(glimpse: Glimpse) -> bool:
    return pickles.FORMAT.matches(glimpse) and b"joblib.numpy_pickle" in glimpse.head


FORMAT = replace(pickles.FORMAT, name="joblib", matches=_matches)
