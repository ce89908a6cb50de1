"""Which adversaries apply to a case, and why the others do not."""

from dataclasses import dataclass

from leakaudit.core.adversary import Adversary, AttributeAdversary, MembershipAdversary, Need
from leakaudit.core.registry import ADVERSARIES
from leakaudit.core.results import Skipped
from leakaudit.core.schema import Access, allows
from leakaudit.engine.case import Case
from leakaudit.engine.findings import Omission
from leakaudit.engine.report import Plan


@dataclass(frozen=True)
class Selection:
    membership: list[MembershipAdversary]
    attribute: list[AttributeAdversary]
    omissions: list[Omission]

    @property
    def all(self) -> list[Adversary]:
        return [*self.membership, *self.attribute]

    @property
    def needs_references(self) -> bool:
        return any("references" in adversary.needs for adversary in self.all)

    @property
    def needs_variants(self) -> bool:
        """The model's answers under each value of each sensitive column."""
        return any({"sensitive", "queries"} <= adversary.needs for adversary in self.all)


def select(case: Case) -> Selection:
    named = case.options.adversaries
    wanted = [each for each in ADVERSARIES if (each.name in named if named else each.default)]
    objections = [(each, _objection(each, case)) for each in wanted]
    chosen = [each for each, why in objections if why is None]
    return Selection(
        [each for each in chosen if isinstance(each, MembershipAdversary)],
        [each for each in chosen if isinstance(each, AttributeAdversary)],
        [Omission(each, None, why) for each, why in objections if why],
    )


def access_used(adversary: Adversary, case: Case) -> Access:
    if adversary.access == "file":
        return "file"
    if case.hard or case.release == "labels":
        return "labels"
    return "scores" if adversary.uses_scores else adversary.access


def describe_plan(case: Case, selection: Selection) -> Plan:
    pool = case.pool
    return Plan(
        model_format=case.description.format,
        estimator=case.description.estimator,
        task=case.task,
        release=case.release,
        label=None if pool.labels is None else case.options.label,
        classes=None if pool.classes is None else len(pool.classes),
        features=list(map(str, pool.rows.columns)),
        ignored_columns=case.tables.ignored,
        sensitive=[attribute.name for attribute in case.tables.attributes],
        candidates=len(case.truth.candidates),
        holdout=len(case.truth.holdout),
        training_size=case.training_size,
        adversaries=[adversary.name for adversary in selection.all],
        references=case.options.paired_references if selection.needs_references else 0,
    )


def _objection(adversary: Adversary, case: Case) -> Skipped | None:
    options = case.options
    if adversary.access == "file" and not allows(case.given, "file"):
        return Skipped("It reads the model's file, which was not given.")
    if adversary.access == "file" and case.release != "file":
        return Skipped(f"It reads the model's file, and only {case.release} are released.")
    if adversary.access == "scores" and case.hard:
        return Skipped("It needs scores, and only labels are released.")
    named, labelled = options.adversaries is not None, case.pool.labels is not None
    saved = options.predictions is not None
    unmet: dict[Need, tuple[bool, str]] = {
        "label": (not labelled, "It needs the label column in both tables."),
        "queries": (saved, "It asks the model about new rows, and only saved answers were given."),
        "references": (
            saved or not options.references,
            "It needs reference models, which "
            + ("cannot be trained from saved answers." if saved else "the request set to 0."),
        ),
        "sensitive": (not options.sensitive, "The request names no `sensitive` column."),
        "robustness": (not options.robustness, "The request sets no `robustness` radius."),
        "collusion": (not options.collusion, "The request gives no `collusion` keys."),
        "hard": (not (named or case.hard), "It is for a release of labels alone."),
        "unlabelled": (labelled and not named, "It is for tables that have no label."),
    }
    for need, (missing, reason) in unmet.items():
        if missing and need in adversary.needs:
            return Skipped(reason, blocks_pass=named)
    return None
