"""Endpoints for background jobs."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, FastAPI, Header, HTTPException, Query, Request, Response
from pydantic import Field

from app.api.apart import converted
from app.api.errors import ErrorBody
from app.api.fields import ConvertForm, TranscribeForm
from app.api.forms import Upload, form_body, part_of, receive_form
from app.core.errors import InvalidOption
from app.core.options import Options
from app.core.transcript import Transcript
from app.formats import MEDIA_TYPES, FormatOptions
from app.formats.script import as_text, read_script
from app.jobs.job import Delivery, Job, JobList, StoredRequest, Tags, transcript_of
from app.jobs.service import Service

if TYPE_CHECKING:
    from app.jobs.queue import JobQueue

router = APIRouter(prefix="/jobs", tags=["jobs"])

_LONGEST_NAME = 255


class JobForm(TranscribeForm):
    stream: bool = False
    """Has to be false: a job is polled."""
    text: bytes = b""
    """Align this in place of transcribing: plain text, Markdown, SRT, VTT or ASS."""
    label: str = Field("", max_length=_LONGEST_NAME, pattern=r"^[^\x00]*$")
    """Your own name for the job. It is listed with it, and sent to its webhook."""
    webhook: str = Field("", max_length=2000)
    """A URL that is called when the job has ended. It has to be under `--webhook-urls`."""


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.jobs = service = Service(app.state.settings, app.state.models)
    try:
        yield
    finally:
        await service.stop()


def _caller(request: Request) -> tuple[Service, str]:
    return request.app.state.jobs, request.state.key_id


@router.post("", status_code=202, openapi_extra=form_body(JobForm))
async def create_job(
    request: Request,
    response: Response,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, description="A repeat with the same key gives the same job."),
    ] = None,
) -> Job:
    """Stores the file and queues it. From this reply on, the job survives any restart."""
    jobs, owner = _caller(request)
    await jobs.call(lambda queue: queue.ledger.check_room(owner, idempotency_key))
    async with receive_form(request, JobForm) as upload:
        stored = await asyncio.to_thread(_to_store, upload.fields)
        tags = _tags(upload, request.app.state.settings.webhook_urls)

        def submit(queue: JobQueue) -> Job:
            model = queue.choose_model(upload.fields.model)
            job = queue.ledger.submit(owner, upload.path, stored, model, idempotency_key, tags)
            queue.wake()
            return job

        job = await jobs.call(submit, moves_files=True)
    response.headers["location"] = f"jobs/{job.id}"  # relative, so it holds behind a proxy
    return job


@router.get("")
async def list_jobs(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> JobList:
    """The jobs made with the caller's API key."""
    jobs, owner = _caller(request)
    return await jobs.call(lambda queue: queue.ledger.page(owner, limit, offset))


@router.get("/{id}")
async def get_job(request: Request, id: str) -> Job:
    """A job's status and progress."""
    jobs, owner = _caller(request)
    return await jobs.call(lambda queue: queue.ledger.get(owner, id))


@router.get(
    "/{id}/result",
    responses={
        200: {
            "model": Transcript,
            "content": {kind.partition(";")[0]: {} for kind in MEDIA_TYPES.values()},
        },
        409: {"model": ErrorBody, "description": "The job has not completed."},
    },
)
async def get_job_result(
    request: Request, id: str, asked: Annotated[ConvertForm, Query()]
) -> Response:
    """The result, in any format. What is left out is as it was when the job was made."""
    jobs, owner = _caller(request)
    job = await get_job(request, id)
    if job.status != "completed":
        reason = job.error.message if job.error else ""
        raise HTTPException(409, f"There is no result: the job is {job.status}. {reason}".strip())
    stored, result = await jobs.call(lambda queue: queue.ledger.result(owner, id), moves_files=True)
    form = ConvertForm.parse(
        stored.format_options.model_dump(exclude_unset=True)
        | {"format": stored.format}
        | asked.model_dump(include=set(request.query_params))
    )
    return await converted(request, transcript_of, result, form, stored.text)


@router.delete("/{id}")
async def delete_job(request: Request, id: str) -> Job:
    """Stops the job if it has not ended, and erases its audio, text and result."""
    jobs, owner = _caller(request)

    def delete(queue: JobQueue) -> Job:
        job = queue.ledger.delete(owner, id)
        queue.on_end(id)
        return job

    return await jobs.call(delete)


def _tags(upload: Upload[JobForm], allowed: Sequence[str]) -> Tags:
    from app.jobs.webhook_urls import check_webhook  # slow to import

    if url := upload.fields.webhook:
        check_webhook(url, allowed)
    filename = upload.filename.replace("\0", "")[:_LONGEST_NAME]  # PostgreSQL cannot store a NUL
    delivery = Delivery(url=url) if url else None
    return Tags(label=upload.fields.label or None, filename=filename or None, webhook=delivery)


def _to_store(form: JobForm) -> StoredRequest:
    if form.stream:
        raise InvalidOption("stream: a job is polled. To stream, use /transcribe.", "stream")
    if "text" in form.model_fields_set:
        read_script(form.text)  # to refuse it now
    return StoredRequest(
        options=form.with_needs(part_of(form, Options), [form.format]),
        text=as_text(form.text) or None,
        format=form.format,
        format_options=part_of(form, FormatOptions),
    )
