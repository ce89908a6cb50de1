"""Steps that let the next audit decide."""

from collections.abc import Iterator

from leakaudit.core.wording import counted
from leakaudit.engine.report import Report
from leakaudit.report.advice.step import Step

_MISFED = (
    "column_order",
    "dates_as_text",
    "no_better_than_constant",
    "unknown_categories",
    "worse_than_its_recipe",
)
_WAYS_OUT = {
    **dict.fromkeys(_MISFED, "Check how the model is fed"),
    "adversary_failed": "Get every adversary to run",
    "adversary_weakened": "Run the adversaries at full strength",
    "class_shares_differ": "Replace the holdout",
    "distribution_shift": "Replace the holdout",
    "exposed_records": "Protect the records that stand out",
    "file_not_examined": "Do not ship a file that could not be examined",
    "holdout_refused": "Have the model accept unknown values",
    "leaking_slices": "Protect the groups that leak",
    "membership_unknown": "Do not use this audit to clear a release",
    "no_labels": "Give the label",
    "nothing_ran": "Give the adversaries what they need",
    "partial_candidates": "Audit the whole training set",
    "refitted_on_holdout": "Use a holdout that the model never saw",
    "scores_not_examined": "Audit what will be handed out",
    "sets_swapped": "Swap the two tables",
    "shared_people": "Keep the two tables apart",
    "shared_rows": "Keep the two tables apart",
}


def obstacles(report: Report) -> Iterator[Step]:
    for obstacle in report.obstacles:
        if report.verdict == "fail" and obstacle.code in ("exposed_records", "leaking_slices"):
            continue  # they have steps of their own
        # The decisive reason has been read already; its last sentence is the way out.
        read = obstacle.message in report.reasons[:1]
        detail = obstacle.message.rpartition(". ")[2] if read else obstacle.message
        yield Step(_WAYS_OUT.get(obstacle.code, "Clear the way to a pass"), detail)


def more_rows(report: Report) -> Iterator[Step]:
    needed, plan = report.rows_needed, report.plan
    # The figures of a misfed model say nothing of how many rows it takes.
    if needed is None or any(obstacle.code in _MISFED for obstacle in report.obstacles):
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
