"""A ruling and a headline for each level of access, up to the release."""

from collections.abc import Iterator

from leakaudit.core.evidence import Evidence
from leakaudit.core.results import Notice
from leakaudit.core.schema import ACCESS_LEVELS, Access, allows
from leakaudit.engine import conditions, results
from leakaudit.engine.attacks import Findings
from leakaudit.engine.case import Case
from leakaudit.engine.report import Headline, MembershipResult
from leakaudit.engine.verdict import Ruling, rule


def rule_on_each(case: Case, evidence: Evidence, findings: Findings) -> dict[Access, Ruling]:
    """For the release, and for each lower level that some adversary worked at."""
    obstacles = conditions.input_obstacles(case, evidence, findings.control)
    rulings = _rulings(case, findings, obstacles)
    passes = any(each.verdict == "pass" for each in rulings.values())
    if passes and (misfed := list(conditions.misfeeding(case, evidence))):
        return _rulings(case, findings, obstacles + misfed)
    return rulings


def headlines(
    case: Case, rulings: dict[Access, Ruling], membership: list[MembershipResult]
) -> Iterator[Headline]:
    for level in ACCESS_LEVELS:
        if any(result.access == level for result in membership):
            ruling = rulings[level]
            # The strong label-only adversaries run only in an audit of a labels release.
            partial = level == "labels" and not case.hard and case.release != "labels"
            verdict = None if partial and ruling.verdict != "fail" else ruling.verdict
            if any(
                allows(more, level) and rulings[more].verdict == "pass"
                for more in rulings.keys() - {level}
            ):
                verdict = "pass"  # less access cannot give away more
            within = [result for result in membership if allows(level, result.access)]
            yield results.headline(level, verdict, within, case.options.policy.at_fpr)


def _rulings(case: Case, findings: Findings, obstacles: list[Notice]) -> dict[Access, Ruling]:
    used = {each.access for each in findings.membership}
    rulings = {
        level: rule(case, findings, level, obstacles)
        for level in ACCESS_LEVELS
        if level in used and level != case.release
    }
    gap = _unexamined(case, findings, rulings)
    rulings[case.release] = rule(case, findings, case.release, obstacles + gap)
    return rulings


def _unexamined(case: Case, findings: Findings, lower: dict[Access, Ruling]) -> list[Notice]:
    """The release hands out more than any adversary had."""
    if case.release == "scores" and case.given == "labels":
        message = (
            "The release includes scores, but the model answered with labels alone. Have it answer "
            "with probabilities, or set `release` to labels."
        )
        return [Notice("scores_not_examined", message)]
    readers = [each for each in findings.membership if each.adversary.access == "file"]
    ran = any(each.scores.details.get("examined") != "preprocessing" for each in readers)
    wanted = readers or any(each.adversary.access == "file" for each in findings.omissions)
    # A request that names only other adversaries gets a verdict on those alone.
    if case.release != "file" or ran or (not wanted and case.given == "file"):
        return []
    level = "labels" if case.hard else "scores"
    otherwise = "".join(
        f" For a release of {level} the verdict would be {ruling.verdict}."
        for access, ruling in lower.items()
        if access == level
    )
    message = (
        f"No adversary could examine the model's file, so releasing it cannot pass.{otherwise} "
        f"If only its answers are handed out, set `release` to {level}."
    )
    return [Notice("file_not_examined", message)]
