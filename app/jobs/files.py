"""Jobs' audio, requests and results, in a folder or a bucket. Every call blocks."""

import errno
import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import fsspec

from app.core.errors import DiskFull, SetupError
from app.jobs.job import StoredRequest, StoredResult, read_stored

_RENEWAL_SECONDS = 1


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
        """Stores a job's input. Until the block, which queues the job, ends, a marker is kept
        fresh: it is how files left by a crash in between are found."""
        with ExitStack() as stack:
            try:
                marker = stack.enter_context(self._marked(folder))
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
        """Each marker, when it was last renewed, and its folder."""
        found = []
        for path in self._fs.find(self._path("arriving")):
            name = path.rpartition("/")[2]
            made, _, folder = name.partition(".")
            with suppress(FileNotFoundError):  # its job has just been queued
                if made.isdigit():
                    found.append((f"arriving/{name}", self._fs.modified(path).timestamp(), folder))
        return found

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
        return read_stored(StoredRequest, self._fs.cat_file(self._path(f"{folder}/request.json")))

    def read_result(self, folder: str) -> bytes:
        """A StoredResult. It can be large, so the caller chooses where to parse it."""
        return bytes(self._fs.cat_file(self._path(f"{folder}/result.json")))

    def has(self, name: str) -> bool:
        return bool(self._fs.exists(self._path(name)))

    def is_lost(self, name: str) -> bool:
        """Whether the file is gone, as opposed to the disk that it is on."""
        return not self.has(name) and self.has("arriving" if self._is_local else "")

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

    @contextmanager
    def _marked(self, folder: str) -> Iterator[str]:
        marker, done = self._mark(folder), threading.Event()

        def renew() -> None:
            while not done.wait(_RENEWAL_SECONDS):
                with suppress(OSError):
                    self._fs.pipe_file(self._path(marker), b"")

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield marker
        finally:
            done.set()

    def _mark(self, folder: str) -> str:
        marker = f"arriving/{time.time():.0f}.{folder}"
        self._fs.pipe_file(self._path(marker), b"")
        return marker

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"

    def _make_folder(self, name: str) -> None:
        if self._is_local:
            Path(self._path(name)).mkdir(0o700, parents=True, exist_ok=True)

    def _write(self, name: str, document: StoredRequest | StoredResult) -> None:
        # Options that were left out stay out, so that a release may drop one that was never used.
        only_given = isinstance(document, StoredRequest)
        versioned = document.model_copy(update={"version": document.version})
        data = versioned.model_dump_json(exclude_unset=only_given).encode()
        # Whole or not at all, as in a bucket: a result that is there is taken as the job's end.
        written = f"{name}.{uuid4().hex}" if self._is_local else name
        try:
            self._fs.pipe_file(self._path(written), data)
            self._flush(written)
            if self._is_local:
                Path(self._path(written)).replace(self._path(name))
        finally:
            if self._is_local:
                self.remove(written)

    def _flush(self, name: str) -> None:
        """The database will soon say that the file is there, even after a power cut."""
        if self._is_local:
            with Path(self._path(name)).open("rb+") as file:
                os.fsync(file.fileno())
