"""The report: strict JSON in which rates are fractions and no row's values appear."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, JsonValue

from leakaudit.core.results import Estimate, Notice
from leakaudit.core.schema import Access, Task
from leakaudit.engine.request import Policy

Verdict: TypeAlias = Literal["pass", "fail", "inconclusive"]


class Part(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
        defer_build=True,
    )


class Detection(Part):
    """The members found while at most `fpr` of the holdout is flagged."""

    fpr: float
    tpr: Estimate
    candidates_flagged: int
    holdout_flagged: int


class UnmeasuredRate(Part):
    fpr: float
    reason: str


class RocCurve(Part):
    """At most about a hundred points, spaced for log axes."""

    fpr: list[float]
    tpr: list[float]


class AdversaryResult(Part):
    adversary: str
    access: Access
    summary: str
    assumes: str
    """What someone must know and hold to do this."""
    advantage: Estimate
    predicted_advantage: float | None
    """What the theory predicts, where it does."""
    over_limit: bool
    """This result fails the audit."""
    notes: list[str]


class MembershipResult(AdversaryResult):
    auc: Estimate
    tpr_at_fpr: list[Detection]
    unmeasured: list[UnmeasuredRate]
    roc: RocCurve
    details: dict[str, float | str]


class AttributeResult(AdversaryResult):
    column: str
    member_accuracy: Estimate
    holdout_accuracy: Estimate
    baseline_accuracy: Estimate
    """Of a guesser with no model, on the holdout."""
    baseline_member_accuracy: Estimate
    member_gain: Estimate
    """Accuracy on members over the guesser with no model (Yeom et al., Definition 6)."""
    holdout_gain: Estimate
    """The same on the holdout: what the model reveals about everybody."""
    values: int
    correct_guess: str


class Headline(Part):
    """The worst membership results that one level of access, or less, gives."""

    access: Access
    verdict: Verdict | None
    """Were the release this level. None where only an audit of that release can say."""
    advantage: Estimate
    advantage_adversary: str
    detection: Detection | None
    """At the policy's false-positive rate, where the holdout can measure it."""
    detection_adversary: str | None


class SliceResult(Part):
    """Membership figures for one class or one value of a sensitive column."""

    column: str
    value: str
    adversary: str
    candidates: int
    holdout: int
    advantage: Estimate
    """The interval is widened for the number of slices."""
    auc: Estimate
    detection: Detection | None
    over_limit: bool


class SmallSlices(Part):
    """Values with too few rows to judge, or to name."""

    column: str
    count: int


class Exposure(Part):
    """Candidates that can be singled out, with false discoveries controlled."""

    adversary: str
    count: int
    rows: list[int]
    """The first thousand, most exposed first, counted from 0. The records hold them all."""
    false_discovery_rate: float
    floor: int
    """The method can name none until it names about this many."""
    above_every_holdout: int


class Privacy(Part):
    epsilon_lower_bound: float
    """At 95% confidence."""
    adversary: str | None
    delta: float
    claimed_epsilon: float | None
    advantage_ceiling: float | None
    """What the claim allows (Yeom et al., Theorem 1)."""
    refuted: bool


class ReferenceModels(Part):
    requested: int
    used: int
    recipe: str
    """`exact`, `approximate`, or the surrogate family that stood in."""
    stability: Estimate | None
    """How far a row's loss moves when it is left out of training."""


class Shift(Part):
    """How well the two sets can be told apart with no model."""

    advantage: Estimate
    declared: bool
    columns: list[str]


class LossHistogram(Part):
    """Shares of each set between consecutive edges; the end bins take in the tails."""

    edges: list[float]
    candidates: list[float]
    holdout: list[float]


class Generalization(Part):
    loss: Literal["cross_entropy", "zero_one", "squared_error"]
    member_loss: Estimate
    holdout_loss: Estimate
    gap: Estimate
    member_accuracy: Estimate | None
    holdout_accuracy: Estimate | None
    sigma_s: float | None
    """A regressor's root mean squared error on the candidates."""
    sigma_d: float | None
    histogram: LossHistogram


class SkippedAdversary(Part):
    adversary: str
    column: str | None = None
    reason: str


class InputFile(Part):
    name: str | None = None
    sha256: str | None = None


class Plan(Part):
    """What an audit will look at, and with what."""

    model_format: str
    estimator: str | None
    task: Task
    release: Access
    label: str | None
    classes: int | None
    features: list[str]
    ignored_columns: list[str]
    sensitive: list[str]
    candidates: int
    holdout: int
    training_size: int | None
    adversaries: list[str]
    references: int


class Provenance(Part):
    model: InputFile
    candidates: InputFile
    holdout: InputFile
    versions: dict[str, str]
    seed: int
    request: dict[str, JsonValue]
    """Without its secrets."""
    queries: int
    """Rows that the model was asked to predict."""


class Report(Part):
    schema_version: Literal[1] = 1
    verdict: Verdict
    reasons: list[str]
    """Plain sentences, the decisive one first."""
    obstacles: list[Notice]
    """What stands in the way of a pass besides the figures, each with its way out."""
    rows_needed: int | None
    """About how many rows a side would decide, where too few kept it inconclusive."""
    assumptions: list[str]
    policy: Policy
    plan: Plan
    headlines: list[Headline]
    membership: list[MembershipResult]
    attribute: list[AttributeResult]
    slices: list[SliceResult]
    """Worst first."""
    small_slices: list[SmallSlices]
    exposure: Exposure | None
    privacy: Privacy | None
    references: ReferenceModels | None
    shift: Shift | None
    generalization: Generalization | None
    skipped: list[SkippedAdversary]
    warnings: list[Notice]
    provenance: Provenance
