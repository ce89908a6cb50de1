"""Reference models: the audited recipe, trained again on known halves of the pool.

They never see true membership, and all adversaries share them.
"""

from leakaudit.core.references.refit import refitted_on_holdout
from leakaudit.core.references.results import References
from leakaudit.core.references.training import gather, train
from leakaudit.core.references.untrained import looks_misfed, looks_untrained

__all__ = [
    "References",
    "gather",
    "looks_misfed",
    "looks_untrained",
    "refitted_on_holdout",
    "train",
]
