"""The report's first screen and advice as Markdown, for pull requests."""

import re

from leakaudit.core.results import Estimate
from leakaudit.core.wording import counted, percent, percent_range, printable, setting
from leakaudit.engine.report import Report
from leakaudit.report import summary
from leakaudit.report.advice import advise
from leakaudit.report.text import FIELD

# Inline markup anywhere; what would start a list or a link; an underscore at a word's edge.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|&~$#{]|^[-+=]|(?<=\d)[.)](?= )|:(?=\S)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])",
    re.IGNORECASE,
)
# Code hosts act on @people, #numbers and :emoji: even when escaped, but not across a word joiner.
_REFERENCE = re.compile(r"(?<=[@#!:])(?=\w)")


def render_markdown(report: Report) -> str:
    blocks = [
        f"## Privacy audit: {report.verdict}",
        f"**{summary.title(report)}.** {_text(''.join(report.reasons[:1]))}",
        _levels(report),
        _bullets([_text(finding) for finding in summary.other_findings(report)]),
        "### What to do",
        _bullets([f"**{_text(step.title)}.** {_text(step.detail)}" for step in advise(report)]),
        _scope(report),
    ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def _text(words: str) -> str:
    pieces = FIELD.split(printable(words).strip())
    return "".join(f"`{each}`" if n % 2 else _escaped(each) for n, each in enumerate(pieces))


def _escaped(words: str) -> str:
    return _REFERENCE.sub("\u2060", _MARKUP.sub(r"\\\g<0>", words))


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _figure(estimate: Estimate, adversary: str | None) -> str:
    return f"**{percent(estimate.value)}** ({percent_range(estimate)}), {_text(adversary or '')}"


def _levels(report: Report) -> str:
    policy = report.policy
    rows = [
        [
            "Access",
            "Result",
            f"Picked out at {setting(policy.at_fpr)} false alarms "
            f"(limit {setting(policy.max_tpr)})",
            f"Advantage (limit {setting(policy.max_advantage)})",
        ],
        ["---"] * 4,
    ]
    for level in summary.levels(report):
        worst = level.headline
        if worst is None:
            rows.append([level.access, "Not tested", "", ""])
            continue
        found = worst.detection and _figure(worst.detection.tpr, worst.detection_adversary)
        advantage = _figure(worst.advantage, worst.advantage_adversary)
        standing = summary.STANDING[worst.verdict]
        rows.append([level.access, standing, found or "not measurable", advantage])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _scope(report: Report) -> str:
    plan, model = report.plan, report.provenance.model
    digest = f", SHA-256 {_text(model.sha256)}" if model.sha256 else ""
    return (
        f"{summary.NOT_PROOF} Ranges are 95% intervals.\n\n"
        f"Model: {_text(model.name or plan.estimator or plan.model_format)}{digest}. "
        f"Release: {plan.release}. Rows: {counted(plan.candidates, 'candidate')} and "
        f"{plan.holdout:,} holdout. Skipped adversaries: {len(report.skipped)}, listed in the "
        f"full report. Seed: {report.provenance.seed}."
    )
