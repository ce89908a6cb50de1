"""Writing a report in the form that a file's suffix names."""

from collections.abc import Callable
from pathlib import Path

from leakaudit.core.errors import RequestError
from leakaudit.core.wording import listed
from leakaudit.engine.report import Report
from leakaudit.report.html import render_html
from leakaudit.report.markdown import render_markdown

_FORMS: dict[str, Callable[[Report], str]] = {
    ".json": lambda report: report.model_dump_json(indent=2) + "\n",
    ".html": render_html,
    ".md": render_markdown,
}


def check_suffix(path: Path, *others: str) -> None:
    """`others` are suffixes that the caller writes itself."""
    if path.suffix.lower() not in (suffixes := [*_FORMS, *others]):
        raise RequestError(
            "unknown_report_format",
            f"Cannot tell which form of report {path.name} should hold. "
            f"End its name in {listed(suffixes, joint='or')}.",
        )


def save(report: Report, path: Path) -> None:
    check_suffix(path)
    path.write_text(_FORMS[path.suffix.lower()](report), encoding="utf-8")
