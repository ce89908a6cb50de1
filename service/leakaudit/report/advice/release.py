"""Steps about what is handed out."""

from collections.abc import Iterator

from leakaudit.core.schema import allows
from leakaudit.core.wording import percent
from leakaudit.engine.report import Headline, Report
from leakaudit.engine.request import Policy
from leakaudit.report.advice.step import Step
from leakaudit.report.summary import HANDED_OUT


def _strength(headline: Headline) -> str:
    advantage = f"an advantage of {percent(headline.advantage.value)}"
    if headline.detection is None:
        return f"has {advantage}"
    return f"picks out {percent(headline.detection.tpr.value)} and has {advantage}"


def _seems_within(headline: Headline, policy: Policy) -> bool:
    found = headline.detection.tpr.value if headline.detection else 0
    return headline.advantage.value <= policy.max_advantage and found <= policy.max_tpr


def as_audited(report: Report) -> Iterator[Step]:
    release = report.plan.release
    scope = "" if release == "file" else f", if you hand out no more than {HANDED_OUT[release]}"
    yield Step(
        "Release exactly what was audited",
        f"The pass is evidence, not proof. It holds for this one trained model{scope}. "
        "Audit again after any retraining.",
    )


def hand_out_less(report: Report) -> Iterator[Step]:
    """The most generous smaller release that passes, or failing that might pass."""
    release = report.plan.release
    smaller = [h for h in reversed(report.headlines) if not allows(h.access, release)]
    if report.plan.task == "regression":  # its decision is its score
        smaller = [h for h in smaller if h.access != "labels"]
    smaller = [h for h in smaller if h.verdict == "pass" or _seems_within(h, report.policy)]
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
