"""The one judge that turns every adversary's scores into figures with intervals."""

from leakaudit.core.judge.figures import Figures, judge_scores
from leakaudit.core.judge.truth import Truth

__all__ = ["Figures", "Truth", "judge_scores"]
