"""Matching a model's answers to the tables' labels."""

import numpy as np
import pytest
from scipy.special import softmax

from leakaudit import AuditError
from tests.engine.cases import by_name, codes, people, quick_audit, true_model

CANDIDATES, HOLDOUT = people(300, 1), people(300, 2)
ANIMALS = np.array(["zebra", "ant", "moth"])


def audit(model, relabel=lambda table: table.y, **options):
    return quick_audit(model, CANDIDATES.assign(y=relabel), HOLDOUT.assign(y=relabel), **options)


def accuracy(report):
    return report.generalization.member_accuracy.value


def two_columns(rows):
    return np.column_stack([1 - true_model(rows), true_model(rows)])


def three_columns(rows):
    return softmax(3 * rows[["a", "b", "c"]].to_numpy(), axis=1)


def animal(table):
    return ANIMALS[three_columns(table).argmax(axis=1)]


@pytest.mark.parametrize("kind", [float, str])
def test_one_number_a_row_equals_two_columns_however_labels_are_typed(kind):
    report = audit(true_model, lambda table: table.y.astype(kind))

    assert report.membership == audit(two_columns).membership


def test_an_assumed_order_is_stated():
    report = audit(true_model, lambda table: np.array(["no", "yes"])[table.y])

    assert "class_order_assumed" in codes(report.warnings)
    assert accuracy(report) == np.mean((true_model(CANDIDATES) > 0.5) == CANDIDATES.y)


@pytest.mark.parametrize("model", [three_columns, lambda rows: three_columns(rows).argmax(axis=1)])
def test_a_wrong_order_stops_the_audit_and_names_the_right_one(model):
    with pytest.raises(AuditError, match=r"\['zebra', 'ant', 'moth'\]"):
        audit(model, animal)

    assert accuracy(audit(model, animal, classes=ANIMALS.tolist())) == 1


@pytest.mark.parametrize("kind", [int, float, bool, str])
def test_zeros_and_ones_are_labels_and_not_confidences(kind):
    report = audit(lambda rows: (true_model(rows) > 0.5).astype(int).astype(kind))

    assert report.plan.release == "labels"
    assert list(by_name(report.membership)) == ["bounded_loss"]
    assert accuracy(report) == np.mean((true_model(CANDIDATES) > 0.5) == CANDIDATES.y)


@pytest.mark.parametrize(
    "model",
    [
        lambda rows: 7 * two_columns(rows),
        lambda rows: two_columns(rows) / 2,
        lambda rows: np.where(rows[["a"]] > 2, np.nan, two_columns(rows)),
        lambda rows: true_model(rows)[1:],
        three_columns,
    ],
)
def test_answers_that_are_not_probabilities_of_these_labels_are_refused(model):
    with pytest.raises(AuditError):
        audit(model, lambda table: np.array(["no", "yes"])[table.y])


def test_probabilities_rounded_to_two_decimals_are_accepted():
    def ten_columns(rows):
        return softmax(-np.abs(rows[["a"]].to_numpy() - np.linspace(-2, 2, 10)), axis=1).round(2)

    assert accuracy(audit(ten_columns, lambda table: ten_columns(table).argmax(axis=1))) == 1


def test_a_holdout_that_spells_its_labels_differently_is_refused():
    candidates = CANDIDATES.assign(y=animal)
    holdout = HOLDOUT.assign(y=lambda table: np.char.add(animal(table), "!"))

    with pytest.raises(AuditError, match="spelling"):
        quick_audit(three_columns, candidates, holdout, classes=ANIMALS.tolist())


def test_a_rare_class_that_the_model_never_saw_counts_as_mispredicted():
    def with_stranger(table):
        return np.where(np.arange(300) < 3, "newt", animal(table))

    report = audit(three_columns, with_stranger, classes=ANIMALS.tolist())

    assert accuracy(report) == 0.99
    assert "unknown_labels" in codes(report.warnings)
