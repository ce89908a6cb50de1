"""Yeom et al. 2018, Adversary 4: try each value, and keep the one that best explains the label."""

import numpy as np

from leakaudit.core import signals, theory
from leakaudit.core.adversaries.threshold_train_only import training_loss
from leakaudit.core.adversary import AttributeAdversary
from leakaudit.core.arrays import Bools, Floats
from leakaudit.core.attribute import Attribute
from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Guesses
from leakaudit.core.spreads import spreads

THEORY_ROWS = 20_000


def gaussian_fit(squared_errors: Floats, variance: float | Floats) -> Floats:
    """Log-likelihoods of (rows, values) errors under N(0, σS²), up to a constant for each row."""
    # Measured from the best value, so that the prior still breaks ties when σS is 0.
    excess = squared_errors - squared_errors.min(axis=1, keepdims=True)
    return np.asarray(-excess / (2 * np.maximum(np.reshape(variance, (-1, 1)), 1e-150)))


def log_likelihood(evidence: Evidence, attribute: Attribute) -> Floats:
    """(rows, values): how well the model explains each row's label under each value."""
    labels = evidence.labels
    variants = [evidence.variant(attribute, value) for value in range(len(attribute.values))]
    if evidence.regression:
        squared_errors = np.column_stack([signals.loss(answers, labels) for answers in variants])
        return gaussian_fit(squared_errors, training_loss(evidence))
    if not evidence.hard:
        return -np.column_stack([signals.loss(answers, labels) for answers in variants])
    confusion = np.ones((evidence.predictions.shape[1],) * 2)
    np.add.at(confusion, (evidence.predictions.argmax(axis=1), labels), 1)
    given_answer = np.log(confusion / confusion.sum(axis=1, keepdims=True))
    return np.column_stack([given_answer[answers.argmax(axis=1), labels] for answers in variants])


def guess(evidence: Evidence, attribute: Attribute) -> Guesses:
    return Guesses((log_likelihood(evidence, attribute) + np.log(attribute.prior)).argmax(axis=1))


def predict(evidence: Evidence, attribute: Attribute, members: Bools) -> float | None:
    if not evidence.regression:
        return None
    truth = attribute.truth[:THEORY_ROWS]
    answers = np.column_stack(
        [evidence.variant(attribute, value)[:THEORY_ROWS] for value in range(len(attribute.values))]
    )
    shifts = answers - np.take_along_axis(answers, truth[:, None], axis=1)
    return theory.attribute_advantage(
        shifts, truth, attribute.prior, *spreads(evidence.loss, members)
    )


ADVERSARY = AttributeAdversary(
    name="general",
    summary="Tries each value of the sensitive column, and picks the one for which the model's "
    "answer best fits the person's label.",
    assumes="Holds the rest of a person's record with its label, knows how common each value is, "
    "and can query the model once for each value.",
    source="Yeom et al. 2018, Adversary 4",
    access="labels",
    uses_scores=True,
    needs=frozenset({"label", "queries", "sensitive"}),
    guess=guess,
    theory=predict,
)
