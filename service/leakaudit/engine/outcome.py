"""From findings to the report."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from leakaudit.core.evidence import Evidence
from leakaudit.engine import levels, records, remarks, results
from leakaudit.engine.attacks import Findings
from leakaudit.engine.case import Case
from leakaudit.engine.generalization import generalization
from leakaudit.engine.report import Plan, Provenance, Report


@dataclass(frozen=True)
class Outcome:
    report: Report
    records: pd.DataFrame

    def records_csv(self) -> bytes:
        return records.as_csv(self.records)


def conclude(
    case: Case,
    evidence: Evidence,
    findings: Findings,
    plan: Plan,
    provenance: Callable[[], Provenance],
) -> Outcome:
    """`provenance` is asked for last, since ruling may put more queries to the model."""
    truth, references = case.truth, evidence.references
    rulings = levels.rule_on_each(case, evidence, findings)
    ruling = rulings[case.release]
    closer = ruling.individuals
    membership = [
        results.membership_result(each, over_limit=each in ruling.failing)
        for each in findings.membership
    ]
    asides = [*remarks.doubts(case, evidence), *remarks.revealed(findings)]
    report = Report(
        verdict=ruling.verdict,
        reasons=[
            *remarks.named_records(case, closer),
            *ruling.reasons,
            *remarks.scope(case, findings),
            *(each.message for each in asides),
        ],
        obstacles=ruling.obstacles,
        rows_needed=ruling.rows_needed,
        assumptions=remarks.assumptions(case),
        policy=case.options.policy,
        plan=plan,
        headlines=list(levels.headlines(case, rulings, membership)),
        membership=membership,
        attribute=[
            results.attribute_result(each, truth, over_limit=each in ruling.failing)
            for each in findings.attribute
        ],
        slices=closer.slices if closer else [],
        small_slices=closer.small_slices if closer else [],
        exposure=closer and closer.exposure,
        privacy=ruling.privacy,
        references=references and results.reference_models(references, truth),
        shift=results.shift(findings.control.blind),
        generalization=None if case.pool.labels is None else generalization(evidence, truth),
        skipped=list(map(results.skipped, findings.omissions)),
        warnings=[
            *ruling.obstacles,
            *case.warnings,
            *remarks.size_warnings(case),
            *(references.warnings if references else ()),
            *asides,
        ],
        provenance=provenance(),
    )
    return Outcome(report, records.tabulate(case, findings, closer))
