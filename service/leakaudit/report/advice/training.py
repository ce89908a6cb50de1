"""Steps that change the model, or how it is trained."""

import re
from collections.abc import Iterator

from leakaudit.core.wording import number, percent
from leakaudit.engine.report import Generalization, Report
from leakaudit.report.advice.step import Step

# By the estimator's name; the first match counts.
_REGULARISERS = {
    "Boost|LGBM|XGB": "fewer rounds, a lower learning rate and more rows in each leaf",
    "Forest|Tree|Bagging": "shallower trees with more rows in each leaf",
    "Neighbors": "more neighbours, weighted equally",
    "MLP": "a smaller network, weight decay and early stopping",
    "Logistic|Ridge|Lasso|Elastic|Linear|SGD|SV[CR]": "a stronger penalty and fewer features",
    "": "a simpler or more strongly regularised recipe",
}


def _failing(report: Report) -> set[str]:
    return {result.adversary for result in report.membership if result.over_limit}


def collusion(report: Report) -> Iterator[Step]:
    if "colluding" in _failing(report):
        yield Step(
            "Review the training code",
            "The model answers to the secret keys, so whatever trained it hid the training "
            "records inside. Retrain with code that you trust; regularising will not cure this.",
        )


def privacy_claim(report: Report) -> Iterator[Step]:
    privacy = report.privacy
    if privacy and privacy.refuted:
        yield Step(
            "Withdraw the claim of differential privacy",
            f"The claim is ε = {privacy.claimed_epsilon:g}, but the model behaves as if ε were at "
            f"least {number(privacy.epsilon_lower_bound)}. Check the noise, the clipping, and "
            "every step that reads the data outside the private training.",
        )


def stored_rows(report: Report) -> Iterator[Step]:
    if "stored_rows" not in _failing(report):
        return
    found = next(result for result in report.membership if result.adversary == "stored_rows")
    if found.details.get("examined") == "preprocessing":
        keeper = found.details.get("keeper")
        where = f"above all in {keeper}" if keeper else "such as an encoder's categories"
        yield Step(
            "Drop the step or column that keeps people's values",
            f"The file holds values or rows from training, {where}. Remove identifying columns, "
            "and round numbers and group rare values before fitting.",
        )
    else:
        yield Step(
            "Use a kind of model that keeps no rows",
            "This file holds copies of training rows, so sharing it is sharing them.",
        )


def _overfitting(fit: Generalization) -> str:
    members, others = "the people it was trained on", "others, and adversaries use that gap."
    ours, theirs = fit.member_accuracy, fit.holdout_accuracy
    if ours and theirs and ours.low > theirs.high:
        return (
            f"It answers correctly for {percent(ours.value)} of {members} and "
            f"{percent(theirs.value)} of {others}"
        )
    measure, inside, outside = "average loss", fit.member_loss.value, fit.holdout_loss.value
    if fit.sigma_s is not None and fit.sigma_d is not None:
        measure, inside, outside = "typical error", fit.sigma_s, fit.sigma_d
    return f"Its {measure} is {number(inside)} on {members} and {number(outside)} on {others}"


def regularise(report: Report) -> Iterator[Step]:
    fit = report.generalization
    if fit and fit.gap.low <= 0:
        return
    evidence = _overfitting(fit) if fit else "It treats the people it was trained on unlike others."
    estimator = report.plan.estimator or ""
    how = next(how for family, how in _REGULARISERS.items() if re.search(family, estimator))
    yield Step(
        "Retrain so that the model memorises less",
        f"{evidence} Try {how}, or train on more people. Then audit again.",
    )


def private_training(report: Report) -> Iterator[Step]:
    if report.privacy and report.privacy.claimed_epsilon is not None:
        return
    least = next(iter(report.headlines), None)
    if least is None or least.verdict != "fail" or not _failing(report):
        return
    futile = (
        "Handing out less is no cure, because the model's answers alone already fail. "
        if least.access == "labels" != report.plan.release
        else ""
    )
    yield Step(
        "Consider training with differential privacy",
        f"{futile}Private training limits what any adversary can learn about one person.",
    )
