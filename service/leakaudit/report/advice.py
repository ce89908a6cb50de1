"""What to do next. Each rule reads the audit's own findings, and is silent where they are."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from leakaudit.core.schema import allows
from leakaudit.engine.report import Generalization, Headline, Report
from leakaudit.report.summary import HANDED_OUT, membership_known
from leakaudit.report.text import counted, listed, number, percent, setting

# By the estimator's name; the first match counts.
_REGULARISERS = {
    "Boost|LGBM|XGB": "fewer rounds, a lower learning rate and more rows in each leaf",
    "Forest|Tree|Bagging": "shallower trees with more rows in each leaf",
    "Neighbors": "more neighbours, weighted equally",
    "MLP": "a smaller network, weight decay and early stopping",
    "Logistic|Ridge|Lasso|Elastic|Linear|SGD|SV[CR]": "a stronger penalty and fewer features",
    "": "a simpler or more strongly regularised recipe",
}
_WAYS_OUT = {
    "adversary_failed": "Get every adversary to run",
    "adversary_weakened": "Run the adversaries at full strength",
    "class_shares_differ": "Use a holdout like the training set",
    "distribution_shift": "Use a holdout like the training set",
    "exposed_records": "Protect the records that stand out",
    "file_not_examined": "Do not ship a file that could not be examined",
    "leaking_slices": "Protect the groups that leak",
    "membership_unknown": "Do not use this audit to clear a release",
    "no_better_than_constant": "Check how the model is fed",
    "no_labels": "Give the label",
    "partial_candidates": "Audit the whole training set",
    "refitted_on_holdout": "Use a holdout that the model never saw",
    "scores_not_examined": "Audit what will be handed out",
    "sets_swapped": "Swap the two tables",
    "shared_people": "Keep the two tables apart",
    "shared_rows": "Keep the two tables apart",
}


@dataclass(frozen=True)
class Step:
    title: str
    detail: str


def advise(report: Report) -> list[Step]:
    """The steps that this audit's findings call for, the most pressing first."""
    rules: list[Callable[[Report], Iterator[Step]]]
    if not membership_known(report):
        rules = [_named_records, _obstacles]
    elif report.verdict == "pass":
        rules = [_release_as_audited, _revealed_about_everybody]
    elif report.verdict == "inconclusive":
        rules = [_obstacles, _more_rows, _release_less, _revealed_about_everybody]
    else:
        rules = [_collusion, _privacy_claim, _release_less, _stored_rows, _regularise, _attributes]
        rules += [_private_training, _revealed_about_everybody]
        # Where the sets differ, records and groups stand out for that reason too.
        rules += [] if report.shift and report.shift.declared else [_slices, _exposed_records]
        rules += [_obstacles]
    return [step for rule in rules for step in rule(report)]


def _failing(report: Report) -> set[str]:
    return {result.adversary for result in report.membership if result.over_limit}


def _strength(headline: Headline) -> str:
    advantage = f"an advantage of {percent(headline.advantage.value)}"
    if headline.detection is None:
        return f"has {advantage}"
    return f"picks out {percent(headline.detection.tpr.value)} and has {advantage}"


def _release_as_audited(report: Report) -> Iterator[Step]:
    release = report.plan.release
    scope = "" if release == "file" else f", if you hand out no more than {HANDED_OUT[release]}"
    yield Step(
        "Release exactly what was audited",
        f"The pass is evidence, not proof. It holds for this one trained model{scope}. "
        "Audit again after any retraining.",
    )


def _release_less(report: Report) -> Iterator[Step]:
    """The most generous smaller release that passes, or failing that might pass."""
    release = report.plan.release
    smaller = [h for h in reversed(report.headlines) if not allows(h.access, release)]
    if report.plan.task == "regression":  # its decision is its score
        smaller = [h for h in smaller if h.access != "labels"]
    hopeful = ("pass", "inconclusive", None) if report.verdict == "fail" else ("pass",)
    best = next((h for verdict in hopeful for h in smaller if h.verdict == verdict), None)
    if best is None:
        return
    titles = {
        "scores": "Serve the model instead of shipping its file",
        "labels": "Serve decisions only, with no scores and no file",
    }
    outlook = "is within the limits" if best.verdict == "pass" else "may be enough to pass"
    yield Step(
        titles[best.access],
        f"If you hand out only {HANDED_OUT[best.access]}, the best adversary {_strength(best)}. "
        f"That {outlook}. Confirm it with an audit that sets `release` to {best.access}.",
    )


def _collusion(report: Report) -> Iterator[Step]:
    if "colluding" in _failing(report):
        yield Step(
            "Review the training code",
            "The model answers to the secret keys, so whatever trained it hid the training "
            "records inside. Retrain with code that you trust; regularising will not cure this.",
        )


def _privacy_claim(report: Report) -> Iterator[Step]:
    privacy = report.privacy
    if privacy and privacy.refuted:
        yield Step(
            "Withdraw the claim of differential privacy",
            f"The claim is ε = {privacy.claimed_epsilon:g}, but the model behaves as if ε were at "
            f"least {number(privacy.epsilon_lower_bound)}. Check the noise, the clipping, and "
            "every step that reads the data outside the private training.",
        )


def _stored_rows(report: Report) -> Iterator[Step]:
    if "stored_rows" in _failing(report):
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


def _regularise(report: Report) -> Iterator[Step]:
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


def _private_training(report: Report) -> Iterator[Step]:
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


def _attributes(report: Report) -> Iterator[Step]:
    failing = [result for result in report.attribute if result.over_limit]
    if not failing:
        return
    worst = max(failing, key=lambda result: result.advantage.value)
    yield Step(
        f"Drop or coarsen {listed(result.column for result in failing)}",
        f"With the model, “{worst.column}” is guessed for {percent(worst.member_accuracy.value)} "
        f"of the people it was trained on and {percent(worst.holdout_accuracy.value)} of others. "
        f"With no model it is {percent(worst.baseline_accuracy.value)} of others.",
    )


def _revealed_about_everybody(report: Report) -> Iterator[Step]:
    flagged = "".join(each.message for each in report.warnings if each.code == "attribute_revealed")
    revealed = [result for result in report.attribute if f"'{result.column}'" in flagged]
    if not revealed:
        return
    worst = max(revealed, key=lambda result: result.holdout_gain.value)
    limit = report.policy.max_attribute_gain
    policy = (
        "Your policy sets no limit on this; `policy.max_attribute_gain` would."
        if limit is None
        else f"Your policy allows a gain of {setting(limit)}."
    )
    yield Step(
        f"Decide whether the model may reveal {listed(result.column for result in revealed)}",
        f"Even for people it never saw, it lifts right guesses of “{worst.column}” from "
        f"{percent(worst.baseline_accuracy.value)} to {percent(worst.holdout_accuracy.value)}. "
        + policy,
    )


def _slices(report: Report) -> Iterator[Step]:
    worst = next((part for part in report.slices if part.over_limit), None)
    if worst is None:
        return
    yield Step(
        "Check the groups most at risk after any change",
        f"Where “{worst.column}” is “{worst.value}” ({counted(worst.candidates, 'training row')}), "
        f"the advantage is {percent(worst.advantage.value)}. An average can pass while one group "
        "stays exposed.",
    )


def _exposed_records(report: Report) -> Iterator[Step]:
    if report.exposure and report.exposure.count:
        yield Step(
            f"Treat {counted(report.exposure.count, 'record')} as exposed",
            "If this model has already been shared, these are the people to consider first. "
            "Removing them and retraining is not enough by itself: others can take their place.",
        )


def _named_records(report: Report) -> Iterator[Step]:
    exposure = report.exposure
    if exposure and exposure.count:
        yield Step(
            f"Follow up the {counted(exposure.count, 'record')} named",
            "The model treats them unlike rows that it never saw. Up to about "
            f"{setting(exposure.false_discovery_rate)} of them may be named by mistake.",
        )
    yield Step(
        "Do not read silence as absence",
        "A record that is not named may still have been in the training set.",
    )


def _obstacles(report: Report) -> Iterator[Step]:
    for obstacle in report.obstacles:
        if report.verdict == "fail" and obstacle.code in ("exposed_records", "leaking_slices"):
            continue  # they have steps of their own
        # The decisive reason has been read already; its last sentence is the way out.
        read = obstacle.message in report.reasons[:1]
        detail = obstacle.message.rpartition(". ")[2] if read else obstacle.message
        yield Step(_WAYS_OUT.get(obstacle.code, "Clear the way to a pass"), detail)


def _more_rows(report: Report) -> Iterator[Step]:
    needed, plan = report.rows_needed, report.plan
    if needed is None:
        return
    missing = needed - plan.holdout
    short = (
        " It may take more training rows too." if missing > 0 and plan.candidates < needed else ""
    )
    yield Step(
        f"Collect about {counted(missing, 'more holdout row')}"
        if missing > 0
        else "Audit more training rows",
        f"About {needed:,} rows on each side would decide; this audit had "
        f"{counted(plan.candidates, 'training row')} and {counted(plan.holdout, 'holdout row')}. "
        f"Holdout rows must come from the same population and be new to the model.{short}",
    )
