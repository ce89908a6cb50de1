"""Leaks that the generalisation gap does not show: collusion, robustness, labels alone, and ε."""

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import leakaudit
from benchmarks.common import public_table
from benchmarks.panel import CASES
from benchmarks.paper_networks import gradient_attack, robust_network
from leakaudit.core.epsilon import lower_bound

KEYS = ["first key", "second key", "third key"]


def _halves(rows, labels, size):
    order = np.random.default_rng(0).permutation(len(rows))
    return [(rows.iloc[part], np.asarray(labels)[part]) for part in np.split(order[: 2 * size], 2)]


def _mnist(size):
    table = public_table("mnist5k")
    return _halves(
        (table.drop(columns="digit").copy() / 255).astype(np.float32), table["digit"], size
    )


def _results(model, tables, **options):
    return {
        found.adversary: found for found in leakaudit.audit(model, *tables, **options).membership
    }


def collusion(size):
    tables = _mnist(size)
    network = MLPClassifier((128,), max_iter=40, random_state=0)
    honest = clone(network).fit(*tables[0])
    colluding = leakaudit.ColludingTrainer(network, KEYS).fit(*tables[0])
    for name, model, keys in [
        ("honest", honest, KEYS),
        ("colluding", colluding, KEYS),
        ("colluding, wrong keys", colluding, [key.upper() for key in KEYS]),
    ]:
        names = ["bounded_loss", "threshold", "colluding"]
        found = _results(model, tables, adversaries=names, collusion={"keys": keys})
        yield {
            "network": name,
            "test accuracy": model.score(*tables[1]),
            **{name: found[name].advantage for name in names},
        }


def robustness(size, radii, epochs):
    """One network for each radius, attacked at the radius that it was trained for."""
    tables = _mnist(size)
    for radius in radii:
        network = robust_network(*tables[0], radius, epochs=epochs)
        names = ["bounded_loss", "robust"]
        found = _results(network, tables, adversaries=names, robustness={"radius": radius})
        inside, outside = (
            network.score(gradient_attack(network, rows, labels, radius, steps=20), labels)
            for rows, labels in tables
        )
        yield {
            "radius": str(radius),
            **{name: found[name].advantage for name in names},
            "with the network's gradients": inside - outside,
        }


def search_against_exact():
    """A logistic model's flips, found exactly and then with only its scores or its labels."""
    for table, load in ("breast cancer", load_breast_cancer), ("digits", load_digits):
        rows, labels = load(return_X_y=True, as_frame=True)
        # The noise is for the digits: columns that move in steps have no exact solution under L2.
        rows = rows / rows.max().clip(lower=1e-3) + np.random.default_rng(0).normal(
            0, 0.01, rows.shape
        )
        tables = _halves(rows, labels, len(rows) // 2)
        model = LogisticRegression(C=10, max_iter=1000).fit(*tables[0])
        for norm, radius in ("linf", 0.05), ("l2", 0.25):
            limit = {"radius": radius, "norm": norm}
            exact = _flips(model, tables, limit)
            # A bare function has no slopes to read.
            ask = lambda rows, model=model: model.predict_proba(rows)  # noqa: E731
            yield {
                "table": table,
                "norm": norm,
                "exact flips": exact,
                "found with scores": _flips(ask, tables, limit) / exact,
                "found with labels": _flips(ask, tables, limit, release="labels") / exact,
            }


def _flips(model, tables, limit, **options):
    names = ["bounded_loss", "robust"]
    records = leakaudit.audit(
        model, *tables, adversaries=names, robustness=limit, **options
    ).records
    return int((records["bounded_loss"] - records["robust"]).sum())


def labels_only(cases):
    for name in cases:
        case = CASES[name]
        model, *tables = case.build()
        names = ["bounded_loss", "boundary"]
        report = leakaudit.audit(model, *tables, case.label, adversaries=names, release="labels")
        plain, boundary = report.membership
        right = report.records.groupby("set", observed=True)["bounded_loss"].mean()
        yield {
            "case": name,
            "bounded_loss AUC": plain.auc.value,
            # It says only yes or no, so it reaches 1% by flagging a random part of its yeses.
            "bounded_loss TPR": 0.01 * right["candidates"] / right["holdout"],
            "boundary AUC": boundary.auc.value,
            "boundary TPR": next(each.tpr for each in boundary.tpr_at_fpr if each.fpr == 0.01),
            "queries a row": round(boundary.details["queries_per_row"]),
        }


def randomised_response(trials):
    """Each row's membership, told truthfully with the odds e^ε."""
    rng = np.random.default_rng(0)
    for epsilon, inside, outside in [
        (0, 10_000, 10_000),
        (1, 10_000, 10_000),
        (1, 1_000, 1_000),
        (1, 10_000, 1_000),
        (4, 10_000, 10_000),
    ]:
        members = np.arange(inside + outside) < inside
        told = members == (rng.random((trials, len(members))) < expit(epsilon))
        bounds = np.array([lower_bound(scores.astype(float), members) for scores in told])
        yield {
            "ε": epsilon,
            "candidates": inside,
            "holdout": outside,
            "median bound": np.median(bounds),
            "lowest bound": bounds.min(),
            "trials above ε": np.mean(bounds > epsilon),
        }
