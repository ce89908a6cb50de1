"""What the API takes and replies."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from leakaudit.engine import request
from leakaudit.engine.report import Verdict
from leakaudit.store.records import Status


class AuditRequest(request.AuditRequest):
    """An audit of an uploaded model, an endpoint or saved predictions, on two uploaded tables."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a deferred body


class Reply(BaseModel):
    model_config = ConfigDict(
        from_attributes=True,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class FieldError(Reply):
    field: str
    message: str


class Problem(Reply):
    """An RFC 9457 problem document."""

    type: str
    title: str
    status: int
    code: Annotated[str, Field(examples=["model_not_found"])]
    """Stable, for programs."""
    detail: Annotated[str, Field(examples=["This project has no model with that id."])]
    """What is wrong, and what to change."""
    errors: list[FieldError] = []
    """The fields at fault, where a request does not fit the schema."""


class Upload(Reply):
    id: str
    name: str
    """The file's name, as it was sent."""
    sha256: str
    size: int
    """In bytes."""
    created_at: datetime


class Model(Upload):
    """A stored model file."""

    format: str
    """What its bytes look like. Only an audit opens it."""


class Dataset(Upload):
    """A stored table."""

    columns: list[str] | None
    """Its header. Null if that cannot be read without an audit's `table` options."""


class Progress(Reply):
    fraction: Annotated[float, Field(ge=0, le=1)]
    stage: str
    """In words, for people."""


class Audit(Reply):
    id: str
    status: Status
    progress: Progress
    verdict: Verdict | None
    """Set once the audit has succeeded, whether or not the model passed."""
    error: Problem | None
    """Set if the audit failed to reach a verdict."""
    model_name: str | None
    request: Annotated[dict[str, JsonValue], Field(title="Submission")]
    """Without its secrets."""
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class Page(Reply):
    next_cursor: str | None = None
    """Pass it as `cursor` for the next, older page. Null on the last."""

    @classmethod
    def of(cls, items: list[Model] | list[Dataset] | list[Audit], limit: int) -> Self:
        """From up to `limit + 1` items: one more than fits shows that there is another page."""
        cursor = items[limit - 1].id if len(items) > limit else None
        return cls.model_validate({"items": items[:limit], "next_cursor": cursor})


class ModelPage(Page):
    items: list[Model]


class DatasetPage(Page):
    items: list[Dataset]


class AuditPage(Page):
    items: list[Audit]


class Health(Reply):
    status: Literal["ok"] = "ok"
    version: str
