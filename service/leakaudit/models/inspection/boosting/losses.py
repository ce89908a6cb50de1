"""Each row's gradient and hessian, from raw predictions (outputs, rows) and labels."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import expit, softmax

from leakaudit.core.arrays import Array, Floats

Loss: TypeAlias = Callable[[Floats, Array], tuple[Floats, Floats]]


def squared(raw: Floats, targets: Array) -> tuple[Floats, Floats]:
    return raw - targets, np.ones_like(raw)


def logistic(raw: Floats, labels: Array) -> tuple[Floats, Floats]:
    chance = expit(raw)
    return chance - labels, chance * (1 - chance)


def exponential(raw: Floats, labels: Array) -> tuple[Floats, Floats]:
    signs = 2 * labels - 1
    loss = np.exp(-signs * raw)
    return -signs * loss, loss


def multinomial(stiffness: float) -> Loss:
    """Libraries scale the hessian by different constants."""

    def loss(raw: Floats, labels: Array) -> tuple[Floats, Floats]:
        chance = softmax(raw, axis=0)
        return chance - (labels == np.arange(len(raw))[:, None]), stiffness * chance * (1 - chance)

    return loss


def tweedie(power: float, stiffness: float = 1.0) -> Loss:
    """With a log link. A power of 1 is Poisson's loss, and 2 the gamma loss."""

    def loss(raw: Floats, targets: Array) -> tuple[Floats, Floats]:
        pull, push = targets * np.exp((1 - power) * raw), np.exp((2 - power) * raw)
        return push - pull, stiffness * ((2 - power) * push - (1 - power) * pull)

    return loss
