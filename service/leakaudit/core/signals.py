"""Per-row measures of how well predictions fit labels.

A classifier's predictions have one column for each class; a regressor's have one dimension.
"""

import numpy as np

from leakaudit.core.arrays import Array, Bools, Floats

TINY = 1e-300
ROUNDING = 2 * float(np.finfo(np.float32).eps)


def label_probability(predictions: Floats, labels: Array) -> Floats:
    return np.take_along_axis(predictions, labels[:, None], axis=1)[:, 0]


def correct(predictions: Floats, labels: Array) -> Bools:
    return np.asarray(predictions.argmax(axis=1) == labels)


def error(predictions: Floats, labels: Array) -> Floats:
    """A regressor's absolute error. Float32 rounding counts as none, so formats agree."""
    distance = np.abs(predictions - labels)
    return np.where(distance <= ROUNDING * np.abs(labels), 0.0, distance)


def loss(predictions: Floats, labels: Array) -> Floats:
    """Cross-entropy, or squared error."""
    if predictions.ndim == 1:
        return error(predictions, labels) ** 2
    return np.asarray(-np.log(np.maximum(label_probability(predictions, labels), 1e-15)))


def brier(predictions: Floats, labels: Array) -> Floats:
    """A classifier's squared distance from the right answer."""
    squares = np.einsum("ij,ij->i", predictions, predictions)
    return np.asarray(1 + squares - 2 * label_probability(predictions, labels))


def margin(predictions: Floats, labels: Array) -> Floats:
    """The logit of the label's probability, summing the others to stay exact next to 1."""
    others = predictions.sum(axis=1, where=np.arange(predictions.shape[1]) != labels[:, None])
    own = label_probability(predictions, labels)
    return np.asarray(np.log(np.maximum(own, TINY)) - np.log(np.maximum(others, TINY)))
