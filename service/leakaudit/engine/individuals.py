"""Below the averages: single records, and slices of the pool."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.core import wording
from leakaudit.core.arrays import Floats, Ints
from leakaudit.core.judge import Truth, exposure
from leakaudit.core.judge.decision import Trial, corrected_z
from leakaudit.core.judge.figures import judge_rows
from leakaudit.core.judge.roc import Roc
from leakaudit.core.results import Notice
from leakaudit.engine.case import Case
from leakaudit.engine.findings import MembershipFinding
from leakaudit.engine.report import Exposure, SliceResult, SmallSlices
from leakaudit.engine.results import detection

MIN_SLICE_SIDE = 20
MAX_SLICES = 200
LISTED_ROWS = 1000
LEAD_TAIL = 0.01
CURE = "Regularise the model or train it with differential privacy, then audit again."


@dataclass(frozen=True)
class Individuals:
    exposure: Exposure
    exposed: Ints
    p_values: Floats
    slices: list[SliceResult]
    small_slices: list[SmallSlices]
    obstacles: list[Notice]


def look_closer(case: Case, findings: Sequence[MembershipFinding]) -> Individuals:
    best = max(
        findings, key=lambda each: ("scores" in each.adversary.needs, each.figures.auc.value)
    )
    exposed = exposure.expose(best.scores, case.truth)
    leads = [exposure.lead(_by_person(finding, case.truth)) for finding in findings]
    (above, chance), leader = min(zip(leads, findings, strict=True), key=lambda each: each[0][1])
    slices, small = _slices(case, best)
    obstacles = []
    if count := len(exposed.rows):
        message = f"{count:,} candidates can be singled out as training rows"
        obstacles.append(f"{message}, however good the averages are; the records name them.")
    elif chance <= LEAD_TAIL / len(findings):
        message = f"{above:,} candidates score above every holdout row, more than chance allows"
        obstacles.append(f"{message}, so some people can be singled out.")
    keeper = leader.scores.details.get("keeper")
    cure = f"Save the model without the values in {keeper}, then audit again." if keeper else CURE
    notices = [Notice("exposed_records", f"{text} {cure}") for text in obstacles]
    if leaking := [f"{each.column} = {each.value}" for each in slices if each.over_limit]:
        message = f"Some groups leak more than the policy allows: {wording.quoted(leaking, 8)}."
        notices.append(Notice("leaking_slices", f"{message} {CURE}"))
    return Individuals(
        Exposure(
            adversary=best.name,
            count=count,
            rows=case.tables.row_numbers[exposed.rows[:LISTED_ROWS]].tolist(),
            false_discovery_rate=exposure.FALSE_DISCOVERY_RATE,
            floor=exposed.floor,
            above_every_holdout=above,
        ),
        exposed.rows,
        exposed.p_values,
        slices[:MAX_SLICES],
        small,
        notices,
    )


def _by_person(finding: MembershipFinding, truth: Truth) -> Roc:
    if truth.people is None:
        return finding.figures.roc
    rows = truth.one_each(np.arange(len(truth.members)))
    if not truth.take(rows).smaller_side:  # the same people are in both sets
        return finding.figures.roc
    return Roc.of(finding.scores.values[rows], truth.members[rows])


def _slices(case: Case, best: MembershipFinding) -> tuple[list[SliceResult], list[SmallSlices]]:
    policy, members = case.options.policy, case.truth.members
    large = []
    small: dict[str, int] = {}
    for column, value, rows in _groups(case):
        if min(members[rows].sum(), np.sum(~members[rows])) >= MIN_SLICE_SIDE:
            large.append((column, value, rows))
        else:
            small[column] = small.get(column, 0) + 1
    results = []
    z = corrected_z(len(large))
    for column, value, rows in large:
        figures = judge_rows(best.scores, case.truth, rows, policy.at_fpr)
        found = figures.detections.get(policy.at_fpr)
        trials = [Trial(figures.advantage, policy.max_advantage)]
        trials += [Trial(found.tpr, policy.max_tpr)] if found else []
        results.append(
            SliceResult(
                column=column,
                value=value,
                adversary=best.name,
                candidates=len(figures.roc.candidates),
                holdout=len(figures.roc.holdout),
                advantage=figures.advantage.at(z),
                auc=figures.auc.at(z),
                detection=found and detection(policy.at_fpr, found, z),
                over_limit=any(trial.over(2 * len(large)) for trial in trials),
            )
        )
    results.sort(key=lambda each: (not each.over_limit, -each.advantage.low))
    return results, [SmallSlices(column=column, count=count) for column, count in small.items()]


def _groups(case: Case) -> Iterator[tuple[str, str, Ints]]:
    pool = case.pool
    columns = [(each.name, each.names, each.truth) for each in case.tables.attributes]
    if pool.classes is not None and pool.labels is not None:
        columns.insert(0, (str(case.options.label), pool.classes, pool.labels))
    for column, names, codes in columns:
        order = np.argsort(codes.astype(np.uint16), kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(codes, minlength=len(names)))[:-1])
        yield from ((column, *each) for each in zip(names, groups, strict=True) if len(each[1]))
