"""Carrying out `leakaudit audit`, here or on a service."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from leakaudit.cli import terminal
from leakaudit.cli.commission import Commission
from leakaudit.core.errors import RequestError
from leakaudit.engine.report import Report, Verdict
from leakaudit.report import files

RECORDS = ".csv"


def preview(job: Commission, *, trust: bool) -> None:
    from leakaudit.library import local_audit

    with local_audit(job.model, job.candidates, job.holdout, job.options, trust=trust) as audit:
        terminal.show_preview(audit.preview())


def run(job: Commission, *, server: str | None, outputs: list[Path], trust: bool) -> Verdict:
    for path in outputs:  # now, and not when an hour's work is done
        _check_output(path, job)
    with terminal.progress_bar() as progress:
        if server is None:
            report, records = _run_here(job, trust, progress)
        else:
            from leakaudit.cli.remote import Service

            service = Service.at(server)
            report, records = service.audit(job, progress)
    with suppress(SystemExit):  # Rich's answer to a closed pipe, which must not cost the report
        terminal.show_report(report)
    for path in outputs:
        try:
            if path.suffix.lower() == RECORDS:
                path.write_bytes(records())
            else:
                files.save(report, path)
        except OSError as error:
            raise RequestError("unwritable", f"Cannot write {path}: {error.strerror}.") from None
    return report.verdict


def _run_here(
    job: Commission, trust: bool, progress: Callable[[float, str], None]
) -> tuple[Report, Callable[[], bytes]]:
    from leakaudit.library import local_audit

    with local_audit(
        job.model, job.candidates, job.holdout, job.options, trust=trust, progress=progress
    ) as audit:
        outcome = audit.finish()
    return outcome.report, outcome.records_csv


def _check_output(path: Path, job: Commission) -> None:
    files.check_suffix(path, RECORDS)
    if not path.parent.is_dir():
        raise RequestError("unwritable", f"Cannot write {path}: its folder does not exist.")
    inputs = [each for each in (job.model, job.candidates, job.holdout) if isinstance(each, Path)]
    if path.exists() and any(path.samefile(each) for each in inputs):
        raise RequestError("unwritable", f"--out {path} would overwrite one of the inputs.")
