"""Boosting's equations: replay training to learn what each row would have added to each leaf."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.equations import Equations, Sum, System, Tally
from leakaudit.core.equations.sums import NO_WITNESSES, ROUNDING
from leakaudit.models.inspection.boosting.booster import Booster
from leakaudit.models.inspection.boosting.weights import recover
from leakaudit.models.inspection.reading import PROBE, Unreadable, collect, confirm, head

JITTER = 0.01
"""The least share of rows left out of each tree that is told from none."""


def read(booster: Booster, rows: Any, labels: Array) -> Equations:
    first = booster.rounds[0][0]
    start = _start(booster, head(rows, PROBE))
    weights, drawn = recover(booster, start, labels)
    notes: tuple[str, ...] = ()
    weakened = None
    if first.counts is not None and (weights is None or booster.loss is None):
        booster = replace(booster, loss=None)
        notes = ("The model's row weights or settings leave only its leaf counts usable.",)
    elif first.masses is None and booster.loss is None:
        raise Unreadable("Its leaves state no counts, and its training cannot be replayed.")
    elif weights is None:
        drawn = 0
        weakened = (
            "The model was trained with row weights that its file does not state, so someone who "
            'knows them could find more. To leave the file out, use release "scores".'
        )
    row_weights = (np.ones(1) if weights is None else weights).take(
        labels if booster.classes else np.zeros(len(labels), int), mode="clip"
    )
    scales: list[tuple[float, float]] = []
    tallies, cut_short = collect(
        _tallies(booster, rows, labels, row_weights, start, scales),
        sum(map(len, booster.rounds)),
    )
    if not tallies:
        raise Unreadable("Its leaves state no sums that could be used.")
    if booster.rate is None and _jitter(scales, len(start)) > JITTER:
        tallies = tuple(replace(tally, rates=np.zeros_like(tally.rates)) for tally in tallies)
    system = System(tallies, fitted=drawn / (booster.rate or 1), share=booster.share)
    return Equations((system,), notes, weakened or cut_short)


def _start(booster: Booster, probe: Any) -> Floats:
    """The prediction before any tree, which must come out the same for every row."""
    trees = [tree for trees in booster.rounds for tree in trees]
    added = np.zeros((max(tree.output for tree in trees) + 1, probe.shape[0]))
    if booster.raw is None:
        return added[:, 0]
    for tree, leaves in zip(trees, booster.route(probe), strict=True):
        added[tree.output] += tree.values[leaves]
    predicted = np.reshape(booster.raw(probe), added.shape[::-1]).T
    start: Floats = (predicted - added).mean(axis=1)
    confirm(added + start[:, None], predicted)
    return start


def _tallies(
    booster: Booster,
    rows: Any,
    labels: Array,
    weights: Floats,
    start: Floats,
    scales: list[tuple[float, float]],
) -> Iterator[Tally]:
    """Also adds to `scales` each tree's total hessian against the pool's."""
    raw = np.tile(start[:, None], len(labels))
    route = booster.route(rows)
    for number, trees in enumerate(booster.rounds):
        loss = None if number == 0 and booster.skip_first else booster.loss
        derivatives = loss(raw, labels) if loss else None
        for tree, leaves in zip(trees, route, strict=False):
            raw[tree.output] += tree.values[leaves]
            if tree.counts is not None:
                sums = [Sum(None, tree.counts)]
            elif tree.masses is not None:
                sums = [Sum(None if (weights == 1).all() else weights, tree.masses)]
            else:
                sums = []
            if derivatives:
                gradients, hessians = (each[tree.output] * weights for each in derivatives)
                if tree.hessians is not None:
                    plain = bool((hessians == 1).all())
                    if not (plain and sums):
                        sums.append(Sum(None if plain else hessians, tree.hessians))
                    scales.append(_scale(float(np.nansum(tree.hessians)), hessians))
                if tree.steps is not None:
                    term = gradients + np.nan_to_num(tree.steps)[leaves] * hessians
                    # In a leaf of like rows the two parts cancel, leaving only their rounding.
                    noise = ROUNDING * np.bincount(leaves, gradients**2, len(tree.steps))
                    totals = np.where(np.isnan(tree.steps), np.nan, -tree.penalties)
                    sums.append(Sum(term, totals, noise))
                if tree.more:
                    sums += tree.more(leaves, gradients, hessians, weights)
            witnesses = tree.witnesses(rows, leaves) if tree.witnesses else NO_WITNESSES
            if sums and len((tally := Tally.of(leaves, sums, booster.rate or 1, witnesses)).totals):
                yield tally


def _scale(stored: float, hessians: Floats) -> tuple[float, float]:
    """Training rows for each pool row, and that ratio's variance were the rows drawn at random."""
    ratio = stored / hessians.sum()
    return ratio, ratio * (hessians @ hessians) / hessians.sum() ** 2


def _jitter(scales: list[tuple[float, float]], outputs: int) -> float:
    """About the share of rows that each tree left out: only then do its totals jump about."""
    if len(scales) < 5 * outputs:
        return 0.0
    ratios, variances = np.transpose(scales)
    bends = ratios[2 * outputs :] - 2 * ratios[outputs:-outputs] + ratios[: -2 * outputs]
    median_of_a_square = 0.455
    return float(np.median(bends**2 / variances[outputs:-outputs]) / (6 * median_of_a_square))
