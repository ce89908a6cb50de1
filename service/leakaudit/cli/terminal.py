"""Reports and progress as a terminal shows them. Users' text is never read as markup."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from leakaudit.core.results import Estimate
from leakaudit.core.wording import percent, percent_range, printable, setting
from leakaudit.engine.report import MembershipResult, Report
from leakaudit.report.advice import advise
from leakaudit.report.summary import title

if TYPE_CHECKING:
    from leakaudit.engine.audit import Preview

COLOURS = {"pass": "green", "fail": "red", "inconclusive": "yellow"}
MAX_WIDTH = 110


def console() -> Console:
    terminal = Console(markup=False, emoji=False, highlight=False)
    terminal.width = min(terminal.width, MAX_WIDTH) if terminal.is_terminal else MAX_WIDTH
    return terminal


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    errors = Console(stderr=True)
    stage = TextColumn("{task.description}", markup=False)
    columns = stage, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda share, text: bar.update(task, completed=share, description=printable(text))


def show_report(report: Report) -> None:
    out = console()
    style = f"bold {COLOURS[report.verdict]}"
    out.print(Text.assemble((report.verdict.upper(), style), "  ", (title(report), "bold")))
    _bullets(out, "", report.reasons)
    if report.membership:
        out.print(_membership(report))
    if report.attribute:
        out.print(_attributes(report))
    said = set(report.reasons)
    obstacles = {obstacle.message for obstacle in report.obstacles}
    _bullets(
        out, "Warnings", (n.message for n in report.warnings if n.message not in said | obstacles)
    )
    steps = (f"{step.title}. {step.detail}" for step in advise(report) if step.detail not in said)
    _bullets(out, "What to do", steps)
    if skipped := dict.fromkeys(each.adversary for each in report.skipped):
        out.print(f"\nNot run: {', '.join(skipped)}. The saved report says why.", style="dim")


def show_preview(preview: "Preview") -> None:
    plan, out = preview.plan, console()
    facts = {
        "Model": " ".join(filter(None, [plan.estimator, f"({plan.model_format})", plan.task])),
        "Release": plan.release,
        "Rows": f"{plan.candidates:,} candidates, {plan.holdout:,} holdout",
        "Label": plan.label,
        "Features": ", ".join(plan.features),
        "Sensitive": ", ".join(plan.sensitive),
        "Ignored": ", ".join(plan.ignored_columns),
        "Adversaries": ", ".join(plan.adversaries),
        "References": str(plan.references),
        "Queries": f"{preview.queries:,} rows, and more for any adversary that searches",
    }
    grid = Table.grid(padding=(0, 2))
    for name, value in facts.items():
        grid.add_row(Text(name, "bold"), Text(printable(value or "none")))
    out.print(grid)
    _bullets(out, "Skipped", (f"{name}: {reason}" for name, reason in preview.skipped.items()))


def _membership(report: Report) -> Table:
    fpr = report.policy.at_fpr
    table = _table("Membership", "Access", "Advantage", "Theory", "AUC", f"Found at {setting(fpr)}")

    def found(result: MembershipResult) -> str:
        return next((percent(d.tpr.value) for d in result.tpr_at_fpr if d.fpr == fpr), "–")

    for result in report.membership:
        table.add_row(
            result.adversary,
            result.access,
            _with_range(result.advantage),
            "–" if result.predicted_advantage is None else percent(result.predicted_advantage),
            f"{result.auc.value:.3f}",
            found(result),
            style="red" if result.over_limit else None,
        )
    return table


def _attributes(report: Report) -> Table:
    table = _table("Attribute", "Adversary", "Advantage", "Theory", "Members", "Others", "No model")
    for result in report.attribute:
        accuracies = result.member_accuracy, result.holdout_accuracy, result.baseline_accuracy
        table.add_row(
            Text(printable(result.column)),
            result.adversary,
            _with_range(result.advantage),
            "–" if result.predicted_advantage is None else percent(result.predicted_advantage),
            *(percent(accuracy.value) for accuracy in accuracies),
            style="red" if result.over_limit else None,
        )
    return table


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, header in enumerate(headers):
        table.add_column(header, justify="left" if position < 2 else "right", overflow="fold")
    return table


def _with_range(estimate: Estimate) -> Text:
    return Text.assemble(percent(estimate.value), (f" ({percent_range(estimate)})", "dim"))


def _bullets(out: Console, heading: str, lines: Iterable[str]) -> None:
    grid = Table.grid(padding=(0, 1))
    for line in lines:
        grid.add_row("-", Text(printable(line), overflow="fold"))
    if grid.row_count:
        out.print(heading, style="bold")
        out.print(grid)
