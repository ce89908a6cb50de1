"""What a split's threshold gives away: it lies halfway between two rows that the tree saw."""

from typing import Any

import numpy as np

from leakaudit.core.arrays import Bools, Floats, Ints
from leakaudit.core.equations import Witnesses
from leakaudit.core.equations.sums import NO_WITNESSES

HEIGHT = 8
"""Splits further above their leaves are few, and hold most of the rows that need sorting."""
LARGEST_GROUP = 8


def read_thresholds(
    tree: Any, features: Floats, leaves: Ints, possible: Bools, rate: float
) -> tuple[Witnesses, Ints]:
    """The rows that flank each threshold, and the rows between them, which the tree never saw.

    `possible` rows are those not yet ruled out, and `rate` is how many of them the tree drew.
    """
    nodes, rows = _passages(tree, leaves, possible)
    if not len(rows):
        return NO_WITNESSES, rows
    offsets = np.asarray(features[rows, tree.feature[nodes]]).ravel() - tree.threshold[nodes]
    known = np.isfinite(offsets)
    nodes, rows, offsets = nodes[known], rows[known], offsets[known]

    # One sort orders the rows of each node by distance, with mirror images side by side.
    row_bits, node_bits = len(leaves).bit_length(), int(tree.node_count).bit_length()
    distance_bits = min(31, 62 - row_bits - node_bits)
    distances = np.abs(offsets).astype(np.float32).view(np.int32) >> (31 - distance_bits)
    keys = np.sort((((nodes << distance_bits | distances) << 1 | (offsets > 0)) << row_bits) | rows)
    rows, keys = keys & ((1 << row_bits) - 1), keys >> row_bits
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    sizes, keys = np.diff(starts, append=len(keys)), keys[starts]
    pairs = np.flatnonzero(keys[:-1] >> 1 == keys[1:] >> 1)
    pair_nodes = keys[pairs] >> (distance_bits + 1)
    node_starts = starts[np.searchsorted(keys, pair_nodes << (distance_bits + 1))]

    # The innermost pair is the likeliest; any further out casts doubt on it.
    missed = np.log1p(-rate)
    hit = -np.expm1(missed * sizes[[pairs, pairs + 1]])
    _, first, owner = np.unique(pair_nodes, return_index=True, return_inverse=True)
    chance = hit[0] * hit[1] * np.exp(missed * (starts[pairs] - starts[pairs[first]][owner]))
    odds = np.bincount(owner, chance) / chance[first] - 1
    groups = np.concatenate([pairs[first], pairs[first] + 1])
    small = sizes[groups] <= LARGEST_GROUP
    groups, odds = groups[small], np.tile(odds, 2)[small]
    doubt = np.clip(odds * np.expm1(-missed * sizes[groups]), 0, 1)
    witnesses = Witnesses(
        rows[_ranges(starts[groups], sizes[groups])].astype(np.int32),
        np.repeat(np.arange(len(groups), dtype=np.int32), sizes[groups]),
        doubt.astype(np.float32),
    )
    between = _ranges(node_starts[first], starts[pairs[first]] - node_starts[first])
    return witnesses, rows[between]


def _passages(tree: Any, leaves: Ints, possible: Bools) -> tuple[Ints, Ints]:
    """Every (split, row) where a row passes through a split near the leaves."""
    left, right = tree.children_left, tree.children_right
    splits = np.flatnonzero(left >= 0)
    low = left < 0
    for _ in range(HEIGHT):
        low[splits] = low[left[splits]] & low[right[splits]]
    splits = splits[low[splits]]
    parents = np.full(tree.node_count, -1)
    parents[left[splits]] = parents[right[splits]] = splits
    rows = np.flatnonzero(possible)
    nodes, passages = leaves[rows], []
    for _ in range(HEIGHT):
        nodes = parents[nodes]
        nodes, rows = nodes[nodes >= 0], rows[nodes >= 0]
        passages.append((nodes, rows))
    all_nodes, all_rows = zip(*passages, strict=True)
    return np.concatenate(all_nodes), np.concatenate(all_rows)


def _ranges(starts: Ints, sizes: Ints) -> Ints:
    shifts = starts - (np.cumsum(sizes) - sizes)
    return np.asarray(np.repeat(shifts, sizes) + np.arange(sizes.sum()))
