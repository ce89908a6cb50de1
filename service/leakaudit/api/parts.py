"""What routes are handed."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request

from leakaudit.api.waiting import Waiters
from leakaudit.jobs.intake import Intake
from leakaudit.store import Store
from leakaudit.store.records import ID_PATTERN


@dataclass(frozen=True)
class Parts:
    store: Store
    intake: Intake
    waiters: Waiters


# Coroutines, because FastAPI would run plain functions in a thread.
async def parts_of(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


async def _project(request: Request) -> str:
    return str(request.state.project)


Service = Annotated[Parts, Depends(parts_of)]
Project = Annotated[str, Depends(_project)]
Limit = Annotated[int, Query(ge=1, le=200, description="The most items in a page.")]
Cursor = Annotated[
    str | None, Query(pattern=ID_PATTERN, description="The `next_cursor` of the page before.")
]
