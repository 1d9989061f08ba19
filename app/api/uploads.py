"""Room for uploads: how many at once, where on disk, and that none outlives its request."""

import asyncio
import errno
import logging
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from app.api.settings import ServerSettings
from app.core.errors import Busy, DiskFull, SetupError

log = logging.getLogger(__name__)


class Uploads:
    """In the data folder, since /tmp is often memory, and too small for a film."""

    def __init__(self, settings: ServerSettings) -> None:
        self._root = settings.data_dir.absolute() / "uploads"
        self._folder = self._root / uuid4().hex
        self._free_places = self._places = settings.max_requests

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Each server locks a folder of its own. One found unlocked was left by a killed server."""
        with ExitStack() as stack:
            try:
                self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
                for folder in self._root.glob("[0-9a-f]" * 32):
                    with suppress(Timeout), _owning(folder):
                        pass
                stack.enter_context(_owning(self._folder))
                self._folder.mkdir()  # only now, so that no other server finds it unlocked
            except OSError as error:
                message = f"Cannot keep uploads in {self._root}: {error.strerror}. Set --data-dir."
                raise SetupError(message) from None
            yield

    @asynccontextmanager
    async def place(self) -> AsyncIterator[Path]:
        """A place in the queue, and a name for the file. Whatever has that name goes with it."""
        if not self._free_places:
            raise Busy(f"The server already has {self._places} requests. Try again shortly.")
        self._free_places -= 1
        path = self._folder / uuid4().hex
        try:
            yield path
        finally:
            self._free_places += 1
            # Freeing gigabytes takes a while. Not awaited, so that nothing can cancel it.
            asyncio.get_running_loop().run_in_executor(None, path.unlink, True)

    def check_room(self, size: int) -> None:
        if size > shutil.disk_usage(self._root).free:
            raise _disk_full()


def append(path: Path, data: bytes | bytearray) -> None:
    try:
        with path.open("ab") as file:
            file.write(data)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise _disk_full() from None
        raise


def _disk_full() -> DiskFull:
    log.error("The data folder's disk has no room for an upload.")
    return DiskFull("The server's disk is full: there is no room for this upload.", "file")


@contextmanager
def _owning(folder: Path) -> Iterator[None]:
    lock = folder.with_suffix(".lock")
    with FileLock(lock, blocking=False):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()
