"""From findings to the report and the per-row records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leakaudit.core.evidence import Evidence
from leakaudit.core.judge import intervals
from leakaudit.core.judge.decision import corrected_z
from leakaudit.core.results import Notice
from leakaudit.core.schema import ACCESS_LEVELS, Access, allows
from leakaudit.engine import conditions, results, wording
from leakaudit.engine.attacks import Findings
from leakaudit.engine.case import Case
from leakaudit.engine.generalization import generalization
from leakaudit.engine.individuals import Individuals
from leakaudit.engine.report import (
    Headline,
    MembershipResult,
    Plan,
    Provenance,
    ReferenceModels,
    Report,
    Shift,
    SkippedAdversary,
)
from leakaudit.engine.verdict import Ruling, rule

MIN_GAIN = 0.02


@dataclass(frozen=True)
class Outcome:
    report: Report
    records: pd.DataFrame

    def records_csv(self) -> bytes:
        import pyarrow as pa
        from pyarrow import csv

        sink = pa.BufferOutputStream()
        plain = csv.WriteOptions(quoting_style="none", quoting_header="none")
        csv.write_csv(pa.Table.from_pandas(self.records, preserve_index=False), sink, plain)
        return bytes(sink.getvalue())


def conclude(
    case: Case,
    evidence: Evidence,
    findings: Findings,
    plan: Plan,
    provenance: Callable[[], Provenance],
) -> Outcome:
    truth, control, references = case.truth, findings.control, evidence.references
    obstacles = conditions.input_obstacles(case, evidence, control)
    rulings = _rulings(case, findings, obstacles)
    passes = any(each.verdict == "pass" for each in rulings.values())
    if passes and (misfed := list(conditions.column_order(case, evidence))):
        rulings = _rulings(case, findings, obstacles + misfed)
    ruling = rulings[case.release]
    closer = ruling.individuals
    membership = [
        results.membership_result(each, over_limit=each in ruling.failing)
        for each in findings.membership
    ]
    remarks = [*conditions.doubts(case, evidence), *_revealed(findings)]
    report = Report(
        verdict=ruling.verdict,
        reasons=[
            *_named(case, closer),
            *ruling.reasons,
            *_scope(case, findings),
            *(each.message for each in remarks),
        ],
        obstacles=ruling.obstacles,
        rows_needed=ruling.rows_needed,
        assumptions=conditions.assumptions(case),
        policy=case.options.policy,
        plan=plan,
        headlines=list(_headlines(case, rulings, membership)),
        membership=membership,
        attribute=[
            results.attribute_result(each, truth, over_limit=each in ruling.failing)
            for each in findings.attribute
        ],
        slices=closer.slices if closer else [],
        small_slices=closer.small_slices if closer else [],
        exposure=closer and closer.exposure,
        privacy=ruling.privacy,
        references=references
        and ReferenceModels(
            requested=references.requested,
            used=references.used,
            recipe=references.recipe,
            stability=None
            if references.stability is None
            else intervals.mean(
                references.stability, np.flatnonzero(np.isfinite(references.stability)), truth
            ).estimate,
        ),
        shift=Shift(
            advantage=control.blind.figures.advantage.estimate,
            declared=control.blind.shifted,
            columns=list(control.blind.columns),
        ),
        generalization=None if case.pool.labels is None else generalization(evidence, truth),
        skipped=[
            SkippedAdversary(
                adversary=each.adversary.name, column=each.column, reason=each.why.reason
            )
            for each in findings.omissions
        ],
        warnings=[
            *ruling.obstacles,
            *(each for each in case.warnings if each.code != "no_labels"),
            *conditions.size_warnings(case),
            *(references.warnings if references else ()),
            *remarks,
        ],
        provenance=provenance(),
    )
    return Outcome(report, _records(case, findings, closer))


def _rulings(case: Case, findings: Findings, obstacles: list[Notice]) -> dict[Access, Ruling]:
    """One for the release, and one for each lower level that some adversary worked at."""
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


def _headlines(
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


def _named(case: Case, closer: Individuals | None) -> Iterator[str]:
    """Where membership is unknown, this is the answer that was asked for."""
    if case.options.membership == "known" or closer is None:
        return
    exposure = closer.exposure
    if exposure.count:
        yield (
            f"{exposure.count:,} of the {len(case.truth.candidates):,} candidates appear to have "
            f"been in the training set; about {exposure.false_discovery_rate:.0%} of those may be "
            "named by mistake."
        )
    else:
        yield (
            "No candidate could be tied to the training set. The method names none until it can "
            f"name about {exposure.floor:,}."
        )


def _scope(case: Case, findings: Findings) -> Iterator[str]:
    options = case.options
    if options.adversaries:
        ran = [each.name for each in findings.membership]
        ran += dict.fromkeys(each.name for each in findings.attribute)
        if ran:
            names = wording.listed(ran)
            yield f"This verdict holds only for the adversaries that the request named: {names}."
    elif options.predictions or not options.references:
        yield "No reference models were trained, so the strongest adversaries did not run."
    if case.training_size is None and options.membership == "known":
        yield (
            "This verdict assumes that the candidates are the whole training set; set "
            "`training_size` to have that checked."
        )
    if findings.control.matched is not None:
        yield (
            "The two tables have different class shares, so a figure counts against the model only "
            "if it is also over its limit with the shares matched."
        )


def _revealed(findings: Findings) -> Iterator[Notice]:
    z = corrected_z(len(findings.attribute))
    clear = [each for each in findings.attribute if each.holdout_gain.at(z).low > MIN_GAIN]
    clear.sort(key=lambda each: each.holdout_gain.value)
    holdout = findings.control.truth.holdout
    for column, finding in {each.attribute.name: each for each in clear}.items():
        yield Notice(
            "attribute_revealed",
            f"The model reveals '{column}' about everybody, trained on or not: with it the column "
            f"is guessed for {wording.in_a_hundred(finding.right[holdout].mean())} people it never "
            f"saw, against {wording.in_a_hundred(finding.baseline_right[holdout].mean())} without.",
        )


def _records(case: Case, findings: Findings, closer: Individuals | None) -> pd.DataFrame:
    members, numbers = case.truth.members, case.tables.row_numbers
    order = np.argsort(numbers + ~members * (numbers.max() + 1))
    columns = {
        "set": pd.Categorical.from_codes(
            (~members[order]).astype(np.int8), pd.Index(["candidates", "holdout"])
        ),
        "row": numbers[order],
        **{finding.name: finding.scores.values[order] for finding in findings.membership},
    }
    if closer:
        exposed = np.zeros(len(members), bool)
        exposed[closer.exposed] = True
        columns |= {"p_value": closer.p_values[order], "exposed": exposed[order]}
    return pd.DataFrame(columns, copy=False)
