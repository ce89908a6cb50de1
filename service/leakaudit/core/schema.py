"""What every part of a request shares."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

Access: TypeAlias = Literal["labels", "scores", "file"]
Task: TypeAlias = Literal["classification", "regression"]
Value: TypeAlias = str | bool | int | float

ACCESS_LEVELS: tuple[Access, ...] = ("labels", "scores", "file")


def allows(release: Access, needed: Access) -> bool:
    return ACCESS_LEVELS.index(needed) <= ACCESS_LEVELS.index(release)


class Strict(BaseModel):
    """Refuses unknown fields by name, and never echoes input, which may be secret."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )
