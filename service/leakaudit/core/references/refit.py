"""Whether the audited model was trained on the holdout too."""

import numpy as np
from scipy.special import expit

from leakaudit.core.arrays import Bools
from leakaudit.core.evidence import Evidence
from leakaudit.core.references.results import measure_fit, side_means


def refitted_on_holdout(evidence: Evidence, members: Bools) -> bool:
    """The model fits the holdout as references fit their own training rows."""
    references = evidence.references
    if references is None:
        return False
    squash = (lambda fit: -np.abs(fit)) if evidence.regression else expit
    audited = squash(measure_fit(evidence.predictions, evidence.labels))
    inside, outside = side_means(squash(references.fit), references.inside)
    telling = ~members & (inside - outside > np.quantile(inside - outside, 0.9))
    return bool(telling.sum() >= 20 and (audited > (inside + outside) / 2)[telling].mean() > 0.95)
