"""Jobs' audio, requests and results, in a folder or a bucket. Every call blocks."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import fsspec
from pydantic import BaseModel, ValidationError

from app.core.errors import DiskFull, SaidwhenError, SetupError
from app.jobs.job import StoredRequest, StoredResult


class Files:
    def __init__(self, url: str, scratch: Path) -> None:
        """`scratch` is a folder of this process's own, for copies of what is in a bucket."""
        self._scratch = scratch
        try:
            # Other processes change the bucket, so a listing must not be remembered.
            self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise SetupError(
                f'--storage-url: {error}. For S3, install the extra: pip install ".[s3]".'
            ) from error
        self._is_local = "file" in self._fs.protocol
        self._make_folder("")
        self._make_folder("arriving")
        # So that a wrong bucket or key shows now, and not at the first job.
        self.remove(self._mark(uuid4().hex))

    @contextmanager
    def add(self, folder: str, audio: Path, request: StoredRequest) -> Iterator[None]:
        """Stores a job's input. A marker stands until the block, which queues the job, ends:
        it is how files left by a crash in between are found."""
        try:
            marker = self._mark(folder)
            self._make_folder(folder)
            self._fs.put_file(str(audio), self._path(f"{folder}/audio"))
            self._flush(f"{folder}/audio")
            self._write(f"{folder}/request.json", request)
        except OSError as error:
            self.erase(folder)
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise DiskFull("There is no room to store the job.") from error
            raise
        yield
        self.remove(marker)

    def arrivals(self) -> list[tuple[str, float, str]]:
        """Each marker, with its time and its folder."""
        names = [path.rpartition("/")[2] for path in self._fs.find(self._path("arriving"))]
        parts = [name.partition(".") for name in names]
        return [(f"arriving/{at}.{to}", float(at), to) for at, _, to in parts if at.isdigit()]

    def scratch_folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True)

    def fetch_audio(self, folder: str, scratch: Path) -> Path:
        """A path on this machine. The decoder seeks, so a bucket's file is copied to `scratch`."""
        path = self._path(f"{folder}/audio")
        if self._is_local:
            return Path(path).resolve(strict=True)
        self._fs.get_file(path, str(scratch / "audio"))
        return scratch / "audio"

    def read_request(self, folder: str) -> StoredRequest:
        return self._read(f"{folder}/request.json", StoredRequest)

    def read_result(self, folder: str) -> StoredResult:
        return self._read(f"{folder}/result.json", StoredResult)

    def write_result(self, folder: str, result: StoredResult) -> None:
        self._write(f"{folder}/result.json", result)

    def erase(self, folder: str) -> None:
        # By name, since a bucket can only be searched with a slow listing.
        for name in ("audio", "request.json", "result.json"):
            self.remove(f"{folder}/{name}")
        if self._is_local:
            with suppress(FileNotFoundError):
                self._fs.rm(self._path(folder), recursive=True)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm_file(self._path(name))

    def _mark(self, folder: str) -> str:
        marker = f"arriving/{time.time():.0f}.{folder}"
        self._fs.pipe_file(self._path(marker), b"")
        return marker

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"

    def _make_folder(self, name: str) -> None:
        if self._is_local:
            Path(self._path(name)).mkdir(0o700, parents=True, exist_ok=True)

    def _read[Document: BaseModel](self, name: str, kind: type[Document]) -> Document:
        try:
            return kind.model_validate_json(self._fs.cat_file(self._path(name)))
        except ValidationError as error:
            raise SaidwhenError(
                "The stored job is damaged, or was written by a newer release of saidwhen."
            ) from error

    def _write(self, name: str, document: StoredRequest | StoredResult) -> None:
        # Options that were left out stay out, so that a release may drop one that was never used.
        only_given = isinstance(document, StoredRequest)
        versioned = document.model_copy(update={"version": document.version})
        self._fs.pipe_file(
            self._path(name), versioned.model_dump_json(exclude_unset=only_given).encode()
        )
        self._flush(name)

    def _flush(self, name: str) -> None:
        """The database will soon say that the file is there, even after a power cut."""
        if self._is_local:
            with Path(self._path(name)).open("rb+") as file:
                os.fsync(file.fileno())
