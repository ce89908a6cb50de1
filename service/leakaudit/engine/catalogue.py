"""The adversaries on offer."""

from typing import Literal

from leakaudit.core.adversary import MembershipAdversary
from leakaudit.core.registry import ADVERSARIES
from leakaudit.core.schema import Access
from leakaudit.engine.report import Part


class AdversaryInfo(Part):
    name: str
    kind: Literal["membership", "attribute"]
    access: Access
    """The least it works with."""
    summary: str
    assumes: str
    source: str
    default: bool
    """Whether it runs, where it applies, when the request names no adversaries."""


def catalogue() -> list[AdversaryInfo]:
    return [
        AdversaryInfo(
            name=adversary.name,
            kind="membership" if isinstance(adversary, MembershipAdversary) else "attribute",
            access=adversary.access,
            summary=adversary.summary,
            assumes=adversary.assumes,
            source=adversary.source,
            default=adversary.default,
        )
        for adversary in ADVERSARIES
    ]
