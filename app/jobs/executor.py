"""Gives a process the name by which DBOS knows it."""

import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout


@contextmanager
def claim_executor(jobs_dir: Path) -> Iterator[tuple[str, Path]]:
    """The name, and an empty folder. DBOS takes back an executor's jobs as it starts: so the name
    is the same after a restart, and a lock keeps it from any other process that is alive."""
    for number in count():
        folder = jobs_dir / f"executor-{number}"
        lock = FileLock(folder / "lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
            break
        except Timeout:
            continue
    try:
        if not (id := folder / "id").exists():
            id.write_text(uuid4().hex)
        shutil.rmtree(scratch := folder / "scratch", ignore_errors=True)
        scratch.mkdir(exist_ok=True)
        yield f"{socket.gethostname()}-{id.read_text()}", scratch
    finally:
        lock.release()
