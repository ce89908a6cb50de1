"""A small neural network, which learns smooth features as well as boosting at a fifth of the cost.

scikit-learn's spends most of its time on checks at this size, and counts passes, not steps.
"""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from leakaudit.core.arrays import Bools, Floats

WIDTH = 32
BATCH = 256
RATE = 0.01
DECAY = 0.7
MAX_STEPS = 1000
MAX_PASSES = 15


class Network:
    """Two hidden layers, fitted with AdamW to give the log-odds of `positive`."""

    def __init__(self, features: Floats, positive: Bools, rng: np.random.Generator) -> None:
        self._mean, self._spread = features.mean(axis=0), features.std(axis=0) + 1e-6
        sizes = list(pairwise([features.shape[1], WIDTH, WIDTH, 1]))
        # Each layer is a view of one vector, with its biases as the last line.
        weights, gradient, momentum, energy = np.zeros(
            (4, sum((inputs + 1) * outputs for inputs, outputs in sizes)), np.float32
        )
        self._layers, slopes = _layers(weights, sizes), _layers(gradient, sizes)
        for layer in self._layers:
            layer[:-1] = rng.normal(size=layer[:-1].shape) / np.sqrt(len(layer))

        scaled, targets = self._scale(features), positive.astype(np.float32)[:, None]
        steps = int(np.clip(MAX_PASSES * len(features) // BATCH, 100, MAX_STEPS))
        for step in range(steps):
            batch = rng.integers(len(features), size=BATCH)
            *inputs, output = self._forward(scaled[batch])
            error = (expit(output) - targets[batch]) / BATCH
            for depth in reversed(range(len(inputs))):
                slopes[depth][:-1], slopes[depth][-1] = inputs[depth].T @ error, error.sum(axis=0)
                if depth:
                    error = (error @ self._layers[depth][:-1].T) * (inputs[depth] > 0)
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient**2 - energy)
            rate = RATE * (1 - step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5
            weights -= rate * (momentum / (np.sqrt(energy) + 1e-8) + DECAY * weights)

    def log_odds(self, features: Floats) -> Floats:
        return self._forward(self._scale(features))[-1][:, 0]

    def _scale(self, features: Floats) -> Floats:
        return np.ascontiguousarray(((features - self._mean) / self._spread).clip(-8, 8))

    def _forward(self, scaled: Floats) -> list[Floats]:
        values = [scaled]
        for layer in self._layers:
            summed = values[-1] @ layer[:-1] + layer[-1]
            values.append(summed if layer is self._layers[-1] else np.maximum(summed, 0))
        return values


def _layers(flat: Floats, sizes: list[tuple[int, int]]) -> list[Floats]:
    ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in sizes])
    parts = np.split(flat, ends[:-1])
    return [part.reshape(-1, outputs) for part, (_, outputs) in zip(parts, sizes, strict=True)]
