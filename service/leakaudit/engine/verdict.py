"""The verdict for one level of release, with its reasons."""

from collections.abc import Iterator
from dataclasses import dataclass

from leakaudit.core import wording
from leakaudit.core.judge.decision import rows_to_decide
from leakaudit.core.judge.intervals import z_score
from leakaudit.core.results import Notice
from leakaudit.core.schema import ACCESS_LEVELS, Access, allows
from leakaudit.engine.attacks import Findings
from leakaudit.engine.case import Case
from leakaudit.engine.findings import AttributeFinding, MembershipFinding
from leakaudit.engine.individuals import Individuals, look_closer
from leakaudit.engine.privacy import bound_epsilon
from leakaudit.engine.report import Privacy, Verdict
from leakaudit.engine.trials import Charge, charges

SWAP_TAIL = 0.005


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reasons: list[str]
    obstacles: list[Notice]
    rows_needed: int | None
    failing: set[MembershipFinding | AttributeFinding]
    individuals: Individuals | None
    privacy: Privacy | None


def rule(case: Case, findings: Findings, level: Access, obstacles: list[Notice]) -> Ruling:
    """`obstacles` are those that the findings do not show themselves."""
    policy, control = case.options.policy, findings.control
    membership = [each for each in findings.membership if allows(level, each.access)]
    attribute = [each for each in findings.attribute if allows(level, each.access)]
    trials = charges(membership, attribute, policy)
    standing = [trial for trial in trials if trial.stands(control, len(trials))]
    individuals = look_closer(case, membership) if membership else None
    privacy = bound_epsilon(case, membership, control)
    obstacles = [*obstacles, *_incomplete(findings, level, membership, attribute)]
    if not control.blind.shifted:  # a shift alone would explain any of these
        obstacles += [*_swapped(membership), *(individuals.obstacles if individuals else ())]

    reasons = [trial.sentence(case) for trial in _worst_of_each_kind(standing)]
    if privacy and privacy.refuted:
        reasons.append(
            f"The claim of ε = {privacy.claimed_epsilon:g} is refuted: the success of "
            f"{privacy.adversary} shows that ε is at least {privacy.epsilon_lower_bound:.2f}."
        )
    failing = {trial.finding for trial in standing}
    if reasons:
        return Ruling("fail", reasons, obstacles, None, failing, individuals, privacy)

    rows_needed = None
    if any(trial.over(len(trials)) for trial in trials):
        if not control.blind.shifted:
            obstacles.append(_CLASS_SHARES)
    elif not control.blind.shifted:
        rows_needed, reasons = _undecided(case, trials, membership)
    reasons = [obstacle.message for obstacle in obstacles] + reasons
    if reasons:
        return Ruling("inconclusive", reasons, obstacles, rows_needed, set(), individuals, privacy)
    return Ruling("pass", [_cleared(case, trials)], [], None, set(), individuals, privacy)


_CLASS_SHARES = Notice(
    "class_shares_differ",
    "Some figures are over their limits, but not once both tables are given the same class "
    "shares, so the label alone may explain them. Sample the holdout as the training set was.",
)


def _worst_of_each_kind(standing: list[Charge]) -> list[Charge]:
    worst: dict[tuple[str, str | None], Charge] = {}
    for trial in standing:
        finding = trial.finding
        column = finding.attribute.name if isinstance(finding, AttributeFinding) else None
        kind = trial.measure, column
        if kind not in worst or trial.figure.value > worst[kind].figure.value:
            worst[kind] = trial
    return list(worst.values())


def _swapped(membership: list[MembershipFinding]) -> Iterator[Notice]:
    z = z_score(SWAP_TAIL / max(len(membership), 1))
    areas = [finding.figures.auc.at(z) for finding in membership]
    if areas and max(areas, key=lambda auc: abs(auc.value - 0.5)).high < 0.5:
        yield Notice(
            "sets_swapped",
            "The model treats the holdout more like training rows than the candidates, so the two "
            "tables look swapped. Give the training set as the candidates.",
        )


def _incomplete(
    findings: Findings,
    level: Access,
    membership: list[MembershipFinding],
    attribute: list[AttributeFinding],
) -> Iterator[Notice]:
    failed: dict[str, list[str]] = {}
    for omission in findings.omissions:
        if omission.why.blocks_pass and (level == "file" or omission.adversary.access != "file"):
            failed.setdefault(omission.why.reason, []).append(omission.adversary.name)
    for reason, names in failed.items():
        yield Notice("adversary_failed", f"{wording.listed(names)} did not run. {reason}")
    weakened = [each.scores.weakened for each in membership]
    weakened += [each.guesses.weakened for each in attribute]
    for reason in dict.fromkeys(filter(None, weakened)):
        yield Notice("adversary_weakened", reason)
    if not membership and not attribute and not failed:
        message = "No adversary could run. The list of those skipped says what each one needs."
        yield Notice("nothing_ran", message)


def _undecided(
    case: Case, trials: list[Charge], membership: list[MembershipFinding]
) -> tuple[int | None, list[str]]:
    policy = case.options.policy
    unmeasured = [each.figures.unmeasured.get(policy.at_fpr) for each in membership]
    reasons = [each.reason for each in unmeasured if each and each.too_few_rows][:1]
    undecided = [trial for trial in trials if not trial.under]
    if not reasons and not undecided:
        return None, []
    needed = rows_to_decide(trials, case.truth.smaller_side, policy.max_advantage)
    if reasons:
        needed = max(needed, round(10 / policy.at_fpr))
    if undecided:
        worst = max(undecided, key=lambda trial: trial.figure.estimate.high / trial.limit)
        reasons.insert(
            0,
            f"There are too few rows to decide: {worst.subject} is "
            f"{wording.percent(worst.figure.value)} "
            f"({wording.percent_range(worst.figure.estimate)}), too close to its limit of "
            f"{wording.setting(worst.limit)} to call.",
        )
    reasons[0] += f" About {needed:,} rows a side would decide."
    return needed, reasons


def _cleared(case: Case, trials: list[Charge]) -> str:
    level = max((trial.finding.access for trial in trials), key=ACCESS_LEVELS.index)
    advantages = [trial for trial in trials if trial.measure in ("advantage", "attribute")]
    worst = max(advantages, key=lambda trial: trial.figure.estimate.high)
    return (
        f"No adversary with the model's {level} could tell the people it was trained on from "
        f"others by more than the policy allows. The advantage is at most "
        f"{wording.percent(worst.figure.estimate.high)}, and the limit is "
        f"{wording.setting(case.options.policy.max_advantage)}."
    )
