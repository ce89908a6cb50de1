"""What a caller may ask for."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, JsonValue, ValidationError, model_validator

from leakaudit.core.errors import RequestError
from leakaudit.core.schema import Access, Strict, Task, Value
from leakaudit.core.tactics import Tactics
from leakaudit.models.endpoint.spec import Endpoint
from leakaudit.models.options import FileOptions
from leakaudit.tables.options import ReadOptions

S = TypeVar("S", bound=Strict)
Rate = Annotated[float, Field(gt=0, le=1)]


class Policy(Strict):
    """The limits of a pass. The defaults are leakaudit's convention, not law."""

    max_advantage: Rate = 0.1
    """For membership and for attributes."""
    max_tpr: Rate = 0.05
    """The share of members that may be found while `at_fpr` of non-members are flagged."""
    at_fpr: Annotated[float, Field(gt=0, lt=1)] = 0.01
    max_attribute_gain: Rate | None = None
    """How far the model may improve guesses about people it never saw. Default: no limit."""


class ColumnGroup(Strict):
    """One-hot columns that hold one attribute."""

    name: str
    columns: Annotated[list[str], Field(min_length=1)]


class Options(Tactics):
    """Everything about an audit but its three inputs."""

    label: str | None = None
    """The column that the model predicts. Without it, only adversaries that need none run."""
    features: Annotated[list[str], Field(min_length=1)] | None = None
    """In the model's order. Default: what the model states, else every column but the label."""
    sensitive: Annotated[list[str | ColumnGroup], Field(max_length=100)] = []
    adversaries: Annotated[list[str], Field(min_length=1)] | None = None
    """Default: every one that applies, but the three reductions."""
    release: Access | None = None
    """The most that will be handed out. Default: the most that was given."""
    membership: Literal["known", "unknown"] = "known"
    """`unknown` asks which of the candidates the model was trained on."""
    training_size: Annotated[int, Field(gt=0, lt=2**53)] | None = None
    group: str | None = None
    """The column that says who a row is about, where people have several rows."""
    inputs_confirmed: bool | None = None
    """The tables are in the form that the model takes, so signs of misfeeding block no pass."""
    policy: Policy = Policy()
    claimed_epsilon: Annotated[float, Field(ge=0, le=500)] | None = None
    claimed_delta: Annotated[float, Field(ge=0, lt=1)] = 0
    task: Task | None = None
    """Needed only where neither the model nor its answers settle it."""
    classes: Annotated[list[Value], Field(min_length=2)] | None = None
    """The class of each output column, for a model that does not name them."""
    predictions: Annotated[list[str], Field(min_length=1)] | None = None
    """Columns of both tables that hold saved predictions, in place of a model."""
    table: ReadOptions = ReadOptions()
    """How to read both tables."""
    holdout_table: ReadOptions | None = None
    """How to read the holdout, where it differs."""
    model_file: FileOptions = FileOptions()

    @property
    def sensitive_groups(self) -> list[ColumnGroup]:
        groups = [
            ColumnGroup(name=item, columns=[item]) if isinstance(item, str) else item
            for item in self.sensitive
        ]
        return list({group.name: group for group in groups}.values())

    @property
    def sensitive_columns(self) -> list[str]:
        return [column for group in self.sensitive_groups for column in group.columns]

    @property
    def side_columns(self) -> list[str]:
        """Columns that the audit needs whether or not the model reads them, the label aside."""
        return list(dict.fromkeys([*self.sensitive_columns, *self.never_features]))

    @property
    def never_features(self) -> list[str]:
        return [*(self.predictions or ()), *([self.group] if self.group else ())]


class AuditRequest(Options):
    """An audit of stored inputs."""

    model_id: str | None = None
    endpoint: Endpoint | None = None
    candidates_id: str
    holdout_id: str

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if sum(part is not None for part in (self.model_id, self.endpoint, self.predictions)) != 1:
            raise ValueError("give exactly one of model_id, endpoint and predictions")
        return self


def public_request(request: Options, endpoint: Endpoint | None = None) -> dict[str, JsonValue]:
    """The request as JSON, with its secrets left out or masked."""
    public = request.model_dump(mode="json", exclude={"endpoint"}, exclude_none=True)
    if isinstance(request, AuditRequest):
        endpoint = request.endpoint
    return public | {"endpoint": endpoint.public()} if endpoint else public


def parse(schema: type[S], fields: Mapping[str, object]) -> S:
    try:
        return schema.model_validate(fields)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'request'}: "
            + ("there is no such option" if fault["type"] == "extra_forbidden" else fault["msg"])
            for fault in error.errors()
        ]
        raise RequestError("invalid_request", "; ".join(faults) + ".") from None
