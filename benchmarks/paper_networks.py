"""A network trained against perturbations (Madry et al. 2018), and the gradient attack on it."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier


def gradient_attack(network, rows, labels, radius, *, steps):
    """The worst inputs in [0, 1] within `radius` under L∞, by projected gradient ascent."""
    (first, second), (first_bias, second_bias) = network.coefs_, network.intercepts_
    start = rows.to_numpy()
    low, high = np.maximum(start - radius, 0), np.minimum(start + radius, 1)
    points, truth = start, labels[:, None] == network.classes_
    for _ in range(steps):
        hidden = np.maximum(points @ first + first_bias, 0)
        residuals = softmax(hidden @ second + second_bias, axis=1) - truth
        slopes = (residuals @ second.T * (hidden > 0)) @ first.T
        points = (points + 2 * radius / steps * np.sign(slopes)).clip(low, high)
    return pd.DataFrame(points, columns=rows.columns)


def robust_network(rows, labels, radius, *, epochs):
    """Each epoch trains on the worst inputs for the network so far, at a growing radius."""
    network = MLPClassifier((128,), learning_rate_init=0.003, random_state=0)
    network.partial_fit(rows, labels, classes=np.unique(labels))
    for epoch in range(1, epochs):
        reach = radius * min(1, 4 * epoch / epochs)
        for start in range(0, len(rows), 200):
            batch = slice(start, start + 200)
            worst = gradient_attack(network, rows[batch], labels[batch], reach, steps=4)
            network.partial_fit(worst, labels[batch])
    return network
