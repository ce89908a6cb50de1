"""Sums over training rows that a model's file stores, as linear equations in membership."""

from leakaudit.core.equations.sums import Moments, Sum, Tally, Witnesses
from leakaudit.core.equations.system import MAX_BYTES, Equations, System

__all__ = ["MAX_BYTES", "Equations", "Moments", "Sum", "System", "Tally", "Witnesses"]
