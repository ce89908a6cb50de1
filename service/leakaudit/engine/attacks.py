"""Running the chosen adversaries side by side, and judging each answer as it comes."""

import logging
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from leakaudit.core import references
from leakaudit.core.adversary import Adversary, AttributeAdversary, MembershipAdversary
from leakaudit.core.arrays import Array
from leakaudit.core.attribute import Attribute
from leakaudit.core.errors import AuditError, Cancelled, EndpointError
from leakaudit.core.evidence import Evidence
from leakaudit.core.references import References
from leakaudit.core.results import Skipped
from leakaudit.engine.case import Case
from leakaudit.engine.control import Control
from leakaudit.engine.crew import Crew
from leakaudit.engine.findings import AttributeFinding, MembershipFinding, Omission
from leakaudit.engine.selection import Selection, access_used

Finding = MembershipFinding | AttributeFinding | Omission
T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Findings:
    membership: list[MembershipFinding]
    attribute: list[AttributeFinding]
    omissions: list[Omission]
    control: Control


@dataclass(frozen=True)
class Attacks:
    case: Case
    evidence: Evidence
    selection: Selection
    crew: Crew

    def run(
        self,
        trainings: Sequence[Callable[[], Mapping[str, Array]]],
        control: Future[Control],
        progress: Callable[[float, str], None],
    ) -> Findings:
        """Work is queued so that whatever a task waits for has started before it."""
        submit, chosen = self.crew.submit, self.selection.all
        last = [each for each in chosen if "scores" in each.needs]
        late = [each for each in chosen if "references" in each.needs and each not in last]
        early = [each for each in chosen if each not in last + late]
        slow = [each for each in early if each.access == "file"]

        tasks = self._queue(slow)
        trained = [submit(training) for training in trainings]
        asked = self._ask_variants()
        tasks += self._queue([each for each in early if each not in slow])
        gathered = submit(self._gather, trained)
        tasks += self._queue(late[::-1], gathered)  # the registry lists the slowest last

        everything: list[Future[Any]] = [*trained, *asked, control, gathered, *tasks]
        for done, future in enumerate(everything):
            stage = "Training reference models" if done < len(trained) else "Running adversaries"
            progress(done / (len(everything) + 1), stage)
            self.crew.result(future)
        found = [task.result() for task in tasks]
        found.sort(key=lambda finding: chosen.index(finding.adversary))
        self.evidence.scores.update(
            {each.name: each.scores for each in found if isinstance(each, MembershipFinding)}
        )
        found += [self.crew.result(task) for task in self._queue(last)]
        return Findings(
            [each for each in found if isinstance(each, MembershipFinding)],
            [each for each in found if isinstance(each, AttributeFinding)],
            [each for each in found if isinstance(each, Omission)] + self.selection.omissions,
            control.result(),
        )

    def _ask_variants(self) -> list[Future[Any]]:
        """Ahead of the adversaries that share them: on every core, or while an endpoint works."""
        remote = self.case.description.format == "endpoint"
        start = self.crew.aside if remote else self.crew.submit
        # A fault is met again by each adversary, which is then skipped.
        return [
            start(partial(_guarded, "variants", partial(self.evidence.variant, attribute, value)))
            for attribute in (self.evidence.attributes if self.selection.needs_variants else ())
            for value in range(len(attribute.values))
        ]

    def _queue(
        self, adversaries: Sequence[Adversary], after: Future[Skipped | None] | None = None
    ) -> list[Future[Finding]]:
        def attempt(adversary: Adversary, attribute: Attribute | None) -> Finding:
            work: Callable[[], Finding | Skipped]
            if isinstance(adversary, MembershipAdversary):
                work = partial(self._membership, adversary)
            else:
                assert isinstance(adversary, AttributeAdversary)
                assert attribute is not None
                work = partial(self._attribute, adversary, attribute)
            unready = after.result() if after else None
            outcome: Finding | Skipped = unready if unready else _guarded(adversary.name, work)
            if isinstance(outcome, Skipped):
                return Omission(adversary, attribute.name if attribute else None, outcome)
            return outcome

        return [
            self.crew.submit(attempt, adversary, attribute)
            for adversary in adversaries
            for attribute in (
                self.case.tables.attributes if isinstance(adversary, AttributeAdversary) else [None]
            )
        ]

    def _gather(self, trained: list[Future[Mapping[str, Array]]]) -> Skipped | None:
        if not trained:
            return None
        gathered = references.gather(self.evidence, [future.result() for future in trained])
        if not isinstance(gathered, References):
            return gathered
        self.evidence.references = gathered
        return None

    def _membership(self, adversary: MembershipAdversary) -> MembershipFinding | Skipped:
        evidence, case = self.evidence, self.case
        access = access_used(adversary, case)
        if "sensitive" in adversary.needs and not evidence.attributes:
            return Skipped("None of the sensitive columns is an input of the model.")
        if "scores" in adversary.needs:
            if not evidence.scores:
                return Skipped("No other adversary gave scores for it to combine.")
            combined = [each for each in self.selection.all if each.name in evidence.scores]
            used = {access_used(each, case) for each in combined}
            access = "file" if "file" in used else "scores" if "scores" in used else "labels"
        scores = adversary.score(evidence)
        if isinstance(scores, Skipped):
            return scores
        if np.isnan(scores.values).any():
            raise FloatingPointError
        predicted = adversary.theory and adversary.theory(evidence, case.truth.members)
        return MembershipFinding.judge(adversary, access, scores, predicted, case)

    def _attribute(
        self, adversary: AttributeAdversary, attribute: Attribute
    ) -> AttributeFinding | Skipped:
        if attribute.name in self.case.tables.unread:
            return Skipped("The column is not an input of the model, so there is nothing to vary.")
        if len(attribute.values) < 2:
            return Skipped("The column has only one value.")
        guesses = adversary.guess(self.evidence, attribute)
        if isinstance(guesses, Skipped):
            return guesses
        access = access_used(adversary, self.case)
        return AttributeFinding.judge(
            adversary, access, guesses, attribute, self.evidence, self.case.truth
        )


def _guarded(name: str, work: Callable[[], T]) -> T | Skipped:
    """One adversary's fault costs the pass, not the audit. A broken endpoint or machine ends it."""
    try:
        return work()
    except (Cancelled, EndpointError, OSError):
        raise
    except AuditError as error:
        return Skipped(error.detail, blocks_pass=True)
    except Exception as error:
        # The message is left out, as libraries quote cell values in theirs.
        kind, trace = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
        log.error("The adversary %s crashed with %s\n%s", name, kind, trace)
        return Skipped(f"It crashed with {kind}; please report this.", blocks_pass=True)
