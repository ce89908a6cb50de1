"""What every form of the report says first: the verdict, and the worst result by access."""

from dataclasses import dataclass

from leakaudit.core.schema import ACCESS_LEVELS, Access, allows
from leakaudit.engine.report import Headline, Report, Verdict

NOT_PROOF = (
    "A pass is evidence, not proof: it says that these adversaries, on these rows, found no leak "
    "over the limits. A cleverer or better-informed one may find more."
)
HANDED_OUT: dict[Access, str] = {
    "labels": "its decisions",
    "scores": "its scores",
    "file": "its file",
}
STANDING: dict[Verdict | None, str] = {
    "pass": "Within limits",
    "fail": "Over the limit",
    "inconclusive": "Undecided",
    None: "Needs its own audit",
}
_MEANING: dict[Access, str] = {
    "labels": "Someone sees only its decisions.",
    "scores": "Someone can query its scores.",
    "file": "Someone holds the model itself.",
}


@dataclass(frozen=True)
class Level:
    """One level of access, with its worst results or the reason why it has none."""

    access: Access
    meaning: str
    headline: Headline | None
    untested: str
    leaking_columns: list[str]


def levels(report: Report) -> list[Level]:
    headlines = {headline.access: headline for headline in report.headlines}
    return [
        Level(
            access,
            _MEANING[access],
            headlines.get(access),
            _why_untested(report, access),
            [r.column for r in report.attribute if r.over_limit and allows(access, r.access)],
        )
        for access in ACCESS_LEVELS
    ]


def _why_untested(report: Report, access: Access) -> str:
    if not allows(report.plan.release, access):
        return "This is more than the release hands out."
    if any(allows(access, headline.access) for headline in report.headlines):
        return "No adversary ran at this level. It gives away at least what less access does."
    return "No adversary ran with this little access."


def leaders(report: Report) -> dict[str, Access]:
    """The adversary that leads at each level, under the least access at which it does."""
    found: dict[str, Access] = {}
    for headline in report.headlines:
        name = headline.detection_adversary or headline.advantage_adversary
        found.setdefault(name, headline.access)
    return found


def other_findings(report: Report) -> list[str]:
    """Reasons and warnings, once each, but for those in the verdict's box or in the advice."""
    told = {*report.reasons[:1], *(obstacle.message for obstacle in report.obstacles)}
    found = [*report.reasons, *(warning.message for warning in report.warnings)]
    return [sentence for sentence in dict.fromkeys(found) if sentence not in told]


def membership_known(report: Report) -> bool:
    return report.provenance.request.get("membership") != "unknown"


def title(report: Report) -> str:
    """The verdict as the answer to the reader's question."""
    if report.exposure and not membership_known(report):
        if report.exposure.count:
            return "Some of these records appear to have trained the model"
        if report.verdict != "fail":
            return "No single record could be tied to the model"
    return {
        "pass": "No leak over the limits was found",
        "fail": "Do not release this model as planned",
        "inconclusive": "This audit cannot clear the model yet",
    }[report.verdict]
