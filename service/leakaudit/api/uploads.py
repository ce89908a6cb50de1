"""Routes for models and datasets."""

from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from leakaudit.api.guard import UploadRoute, guarded_router
from leakaudit.api.parts import Cursor, Limit, Parts, Project, Service
from leakaudit.api.problems import declared
from leakaudit.api.schemas import Dataset, DatasetPage, Model, ModelPage
from leakaudit.core.errors import RequestError
from leakaudit.store.records import Kind, UploadRecord

models = guarded_router("models", UploadRoute)
datasets = guarded_router("datasets", UploadRoute)

FILE_FORM = {"multipart/form-data": {"schema": {"$ref": "#/components/schemas/FileUpload"}}}
UPLOAD: dict[str, Any] = {
    "status_code": 201,
    "responses": declared(400, 413, 507),
    "openapi_extra": {"requestBody": {"required": True, "content": FILE_FORM}},
}
DELETE: dict[str, Any] = {"status_code": 204, "responses": declared(404, 409, 507)}


async def _receive(
    kind: Kind, request: Request, response: Response, parts: Parts, project: str
) -> UploadRecord:
    async with request.form(max_files=1, max_fields=8) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile) or len(form) > 1:
            raise RequestError(
                "invalid_request",
                "Send a multipart form with one field, `file`, as `curl -F file=@PATH` does. "
                "An audit's options go in the JSON of POST /v1/audits.",
            )
        upload = await run_in_threadpool(
            parts.intake.upload, project, kind, file.filename or "", file.file
        )
    response.headers["Location"] = f"{parts.store.settings.root_path}/v1/{kind}s/{upload.id}"
    return upload


@models.post("", **UPLOAD)
async def upload_model(
    request: Request, response: Response, parts: Service, project: Project
) -> Model:
    """Store a model file. Its format is told from its bytes, and nothing in it runs yet."""
    return Model.model_validate(await _receive("model", request, response, parts, project))


@models.get("")
def list_models(
    parts: Service, project: Project, limit: Limit = 50, cursor: Cursor = None
) -> ModelPage:
    """The project's models, newest first."""
    found = parts.store.uploads.newest(project, "model", before=cursor, limit=limit + 1)
    return ModelPage.of([Model.model_validate(each) for each in found], limit)


@models.get("/{model_id}", responses=declared(404))
def get_model(model_id: str, parts: Service, project: Project) -> Model:
    """One model's name, hash and format."""
    return Model.model_validate(parts.store.uploads.get(project, "model", model_id))


@models.delete("/{model_id}", **DELETE)
def delete_model(model_id: str, parts: Service, project: Project) -> None:
    """Erase a model that no unfinished audit uses. Its reports stay."""
    parts.store.uploads.delete(parts.store.uploads.get(project, "model", model_id))


@datasets.post("", **UPLOAD)
async def upload_dataset(
    request: Request, response: Response, parts: Service, project: Project
) -> Dataset:
    """Store a table of candidates or holdout rows. Its format is told from its bytes."""
    return Dataset.model_validate(await _receive("dataset", request, response, parts, project))


@datasets.get("")
def list_datasets(
    parts: Service, project: Project, limit: Limit = 50, cursor: Cursor = None
) -> DatasetPage:
    """The project's tables, newest first."""
    found = parts.store.uploads.newest(project, "dataset", before=cursor, limit=limit + 1)
    return DatasetPage.of([Dataset.model_validate(each) for each in found], limit)


@datasets.get("/{dataset_id}", responses=declared(404))
def get_dataset(dataset_id: str, parts: Service, project: Project) -> Dataset:
    """One table's name, hash and columns."""
    return Dataset.model_validate(parts.store.uploads.get(project, "dataset", dataset_id))


@datasets.delete("/{dataset_id}", **DELETE)
def delete_dataset(dataset_id: str, parts: Service, project: Project) -> None:
    """Erase a table that no unfinished audit uses. Its reports stay."""
    parts.store.uploads.delete(parts.store.uploads.get(project, "dataset", dataset_id))
