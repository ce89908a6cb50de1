"""How much better the model does on the candidates than on the holdout."""

import math

import numpy as np

from leakaudit.core import signals
from leakaudit.core.arrays import Floats
from leakaudit.core.evidence import Evidence
from leakaudit.core.judge import Truth, intervals
from leakaudit.engine.report import Generalization, LossHistogram

BINS = 24


def generalization(evidence: Evidence, truth: Truth) -> Generalization:
    sides = truth.candidates, truth.holdout
    loss, regression = evidence.loss, evidence.regression
    accuracies = None
    if not regression:
        right = signals.correct(evidence.predictions, evidence.labels)
        accuracies = [intervals.proportion(right, side, truth).estimate for side in sides]
        if evidence.hard:
            loss = 1.0 - right
    member_loss, holdout_loss = (intervals.mean(loss, side, truth).estimate for side in sides)
    return Generalization(
        loss="squared_error" if regression else "zero_one" if evidence.hard else "cross_entropy",
        member_loss=member_loss,
        holdout_loss=holdout_loss,
        gap=intervals.difference(-loss, truth, rates=False).estimate,
        member_accuracy=accuracies[0] if accuracies else None,
        holdout_accuracy=accuracies[1] if accuracies else None,
        sigma_s=math.sqrt(member_loss.value) if regression else None,
        sigma_d=math.sqrt(holdout_loss.value) if regression else None,
        histogram=_histogram(loss, truth, zero_one=evidence.hard),
    )


def _histogram(loss: Floats, truth: Truth, *, zero_one: bool) -> LossHistogram:
    # A rounded top edge, since the largest losses are single people's.
    top = float(f"{np.quantile(loss, 0.97):.2g}") or float(f"{loss.max():.1g}") or 1.0
    bins, top = (2, 1.0) if zero_one else (BINS, top)
    positions = np.clip(loss * (bins / top), 0, bins - 1).astype(int)
    candidates, holdout = (
        (np.bincount(positions[side], minlength=bins) / len(side)).tolist()
        for side in (truth.candidates, truth.holdout)
    )
    edges = np.linspace(0, top, bins + 1).tolist()
    return LossHistogram(edges=edges, candidates=candidates, holdout=holdout)
