"""What to do next. Each rule reads the audit's own findings, and is silent where they are."""

from collections.abc import Callable, Iterator

from leakaudit.engine.report import Report
from leakaudit.report.advice import evidence, people, release, training
from leakaudit.report.advice.step import Step
from leakaudit.report.summary import membership_known

__all__ = ["Step", "advise"]

_RULES: dict[str, list[Callable[[Report], Iterator[Step]]]] = {
    "pass": [release.as_audited, people.revealed_about_everybody],
    "inconclusive": [
        evidence.obstacles,
        evidence.more_rows,
        release.hand_out_less,
        people.revealed_about_everybody,
    ],
    "fail": [
        training.collusion,
        training.privacy_claim,
        release.hand_out_less,
        training.stored_rows,
        training.regularise,
        people.attributes,
        training.private_training,
        people.revealed_about_everybody,
        people.slices,
        people.exposed_records,
        evidence.obstacles,
    ],
    "unknown membership": [people.named_records, evidence.obstacles],
}


def advise(report: Report) -> list[Step]:
    """The steps that this audit's findings call for, the most pressing first."""
    rules = _RULES[report.verdict if membership_known(report) else "unknown membership"]
    return [step for rule in rules for step in rule(report)]
