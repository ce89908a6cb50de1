"""Steps about the columns, groups and records at risk."""

from collections.abc import Iterator

from leakaudit.core.wording import counted, percent, setting
from leakaudit.engine.report import Report
from leakaudit.report.advice.step import Step
from leakaudit.report.text import named


def attributes(report: Report) -> Iterator[Step]:
    failing = [result for result in report.attribute if result.over_limit]
    if not failing:
        return
    worst = max(failing, key=lambda result: result.advantage.value)
    yield Step(
        f"Drop or coarsen {named(result.column for result in failing)}",
        f"With the model, “{worst.column}” is guessed for {percent(worst.member_accuracy.value)} "
        f"of the people it was trained on and {percent(worst.holdout_accuracy.value)} of others. "
        f"With no model it is {percent(worst.baseline_accuracy.value)} of others.",
    )


def revealed_about_everybody(report: Report) -> Iterator[Step]:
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
        f"Decide whether the model may reveal {named(result.column for result in revealed)}",
        f"Even for people it never saw, it lifts right guesses of “{worst.column}” from "
        f"{percent(worst.baseline_accuracy.value)} to {percent(worst.holdout_accuracy.value)}. "
        + policy,
    )


def _sets_differ(report: Report) -> bool:
    """Then records and groups stand out for that reason too."""
    return report.shift is not None and report.shift.declared


def slices(report: Report) -> Iterator[Step]:
    worst = next((part for part in report.slices if part.over_limit), None)
    if worst is None or _sets_differ(report):
        return
    yield Step(
        "Check the groups most at risk after any change",
        f"Where “{worst.column}” is “{worst.value}” ({counted(worst.candidates, 'training row')}), "
        f"the advantage is {percent(worst.advantage.value)}. An average can pass while one group "
        "stays exposed.",
    )


def exposed_records(report: Report) -> Iterator[Step]:
    if report.exposure and report.exposure.count and not _sets_differ(report):
        yield Step(
            f"Treat {counted(report.exposure.count, 'record')} as exposed",
            "If this model has already been shared, these are the people to consider first. "
            "Removing them and retraining is not enough by itself: others can take their place.",
        )


def named_records(report: Report) -> Iterator[Step]:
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
