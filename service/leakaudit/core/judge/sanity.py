"""Signs that the inputs are not what an audit takes them for."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtr

from leakaudit.core import signals
from leakaudit.core.arrays import Array, Bools, Floats, Ints
from leakaudit.core.judge.truth import Truth

RESPLITS = 999
MAX_RESPLIT_GROUPS = 300
MIN_BALANCED_SKILL = 0.1


def shared_rows(contents: Ints, members: Bools, seed: int) -> tuple[int, float]:
    """Candidates that have a copy in the holdout, and the chance of copies so evenly spread.

    Natural duplicates fall into the two sets at random. A row put into both lands once in each,
    so the test is whether groups of equal rows are split more evenly than random re-splits.
    """
    codes = pd.factorize(contents)[0]
    sizes, inside = np.bincount(codes), np.bincount(codes, members)
    sizes, inside = sizes[sizes > 1], inside[sizes > 1]
    count = int(inside[inside < sizes].sum())
    if not count:
        return 0, 1.0
    share = members.mean()
    variances = sizes * share * (1 - share)

    def unevenness(counts: Array) -> Array:
        return np.asarray(((counts - sizes * share) ** 2 / variances).sum(axis=-1))

    seen = unevenness(inside)
    if len(sizes) > MAX_RESPLIT_GROUPS:
        noise = math.sqrt((2 + (1 - 6 * share * (1 - share)) / variances).sum())
        return count, float(ndtr((seen - len(sizes)) / noise))
    resplits = np.random.default_rng(seed).multivariate_hypergeometric(
        np.append(np.sort(sizes), len(members) - sizes.sum()), members.sum(), RESPLITS
    )
    unsorted = resplits[:, np.argsort(np.argsort(sizes))]
    return count, float((1 + np.sum(unevenness(unsorted) <= seen + 1e-9)) / (1 + RESPLITS))


def shared_people(truth: Truth) -> int:
    if truth.people is None:
        return 0
    return len(np.intersect1d(truth.people[truth.candidates], truth.people[truth.holdout]))


def beats_a_constant(predictions: Floats, labels: Array) -> bool:
    """By any usual measure, so that class weights or a robust loss are not held against it."""
    if predictions.ndim == 1:
        errors = predictions - labels
        return bool(
            (errors**2).mean() < labels.var() * (1 - 1e-9)
            or np.abs(errors).mean() < np.abs(labels - np.median(labels)).mean() * (1 - 1e-9)
        )
    counts = np.bincount(labels)
    if signals.brier(predictions, labels).mean() < 1 - ((counts / len(labels)) ** 2).sum() - 1e-9:
        return True
    present = counts > 0
    recalls = np.bincount(labels, signals.correct(predictions, labels))[present] / counts[present]
    chance = 1 / len(recalls)
    noise = chance * math.sqrt((chance * (1 - chance) / counts[present]).sum())
    return bool(recalls.mean() - chance > max(3 * noise, MIN_BALANCED_SKILL * (1 - chance)))
