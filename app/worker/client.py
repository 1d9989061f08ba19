"""Starts the worker process, sends it tasks, and replaces it if it dies or hangs."""

import asyncio
import logging
import subprocess
import sys
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager, suppress
from itertools import count
from math import inf
from typing import Any, Self

from app.core.errors import SaidwhenError, SetupError, Unavailable
from app.core.live import Clock, Ended, Input, LiveEvent, LiveTask, size_of
from app.core.settings import Settings
from app.core.task import Done, Event, Task
from app.worker.messages import HEARTBEAT_SECONDS, Cancel, Heartbeat, More, Pipe, Ready
from app.worker.tuning import tuned_environment

log = logging.getLogger(__name__)

_RESTART_PAUSE_SECONDS = 2.0
_PATIENCE_SECONDS = 120  # for a worker that is being replaced
_POLL_SECONDS = 0.1
_AFTERMATH_SECONDS = 5  # for which a cancelled task's last batch may still be running

_MOST_UNHEARD_BYTES = 1 << 20  # of a live session's input: half a minute at 16 kHz

_Deliver = Callable[[object], None]


async def _until_last(events: asyncio.Queue[Any]) -> AsyncGenerator[Any]:
    event = None
    while not isinstance(event, Done | Ended):
        if isinstance(event := await events.get(), Exception):
            raise event
        yield event


class WorkerDied(Unavailable):
    def __init__(self, had_no_other_task: bool) -> None:
        super().__init__("The worker stopped while this request was running.")
        self.had_no_other_task = had_no_other_task


class Worker:
    """One model. Any thread, and any event loop, may use it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ids = count()
        self._sender = ThreadPoolExecutor(1, "sender")
        self._lock = threading.Lock()
        self._listeners: dict[int, _Deliver] = {}
        self._pipe: Pipe | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._last_progress = 0.0
        self._last_cancellation = -inf
        self._stopping = threading.Event()
        self.started: Future[str] = Future()
        """The model's name once it has warmed up, or the SetupError that stopped it."""
        self.started.set_running_or_notify_cancel()  # so that no waiter can cancel it
        self._supervisor = threading.Thread(target=self._supervise, name="worker", daemon=True)
        self._supervisor.start()
        threading.Thread(target=self._kill_if_hung, name="watchdog", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def is_ready(self) -> bool:
        return self._pipe is not None

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            if self._process:
                self._process.kill()
        self._supervisor.join()

    async def run(self, task: Task) -> AsyncGenerator[Event]:
        """The task's events. Closing the generator early stops the work."""
        async with self._opened(task) as (events, _), aclosing(_until_last(events)) as every:
            async for event in every:
                yield event

    async def listen(
        self, task: LiveTask, inputs: AsyncIterator[Input]
    ) -> AsyncGenerator[LiveEvent]:
        """The same for a live session. Input is taken only as fast as it is dealt with."""
        dealt_with, has_moved = 0, asyncio.Event()

        async def feed() -> None:
            sent = 0
            try:
                async for item in inputs:
                    await send(More(item))
                    sent += size_of(item)
                    while sent - dealt_with > _MOST_UNHEARD_BYTES:
                        has_moved.clear()
                        await has_moved.wait()
                await send(More("end"))
            except Exception as error:
                events.put_nowait(error)

        async with self._opened(task) as (events, send), aclosing(_until_last(events)) as every:
            feeding = asyncio.create_task(feed())
            try:
                async for event in every:
                    if isinstance(event, Clock):
                        dealt_with = event.size
                        has_moved.set()
                    yield event
            finally:
                feeding.cancel()

    @asynccontextmanager
    async def _opened(
        self, task: Task | LiveTask
    ) -> AsyncIterator[tuple[asyncio.Queue[Any], Callable[[object], Awaitable[None]]]]:
        """What comes back, and a way to send more."""
        await asyncio.wrap_future(self.started)
        deadline = time.monotonic() + _PATIENCE_SECONDS * task.is_patient
        while not (self.is_ready or self._stopping.is_set()) and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        loop, task_id, events = asyncio.get_running_loop(), next(self._ids), asyncio.Queue[Any]()

        def deliver(event: object) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(events.put_nowait, event)

        with self._lock:
            if (pipe := self._pipe) is None:
                raise Unavailable("The model is being loaded again. Try again shortly.")
            self._listeners[task_id] = deliver

        async def send(message: object) -> None:
            """A pipe can fill, and the event loop must not wait for it."""
            await loop.run_in_executor(self._sender, pipe.send, task_id, message)

        try:
            await send(task)
            yield events, send
        finally:
            if self._listeners.pop(task_id, None):
                self._last_cancellation = time.monotonic()
                self._sender.submit(pipe.send, task_id, Cancel())

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            error = self._run_process()
            with self._lock:
                self._pipe = None
                in_flight, self._listeners = self._listeners, {}
            is_aftermath = time.monotonic() - self._last_cancellation < _AFTERMATH_SECONDS
            alone = len(in_flight) == 1 and not (is_aftermath or self._stopping.is_set())
            for deliver in list(in_flight.values()):
                deliver(WorkerDied(had_no_other_task=alone))
            if not self.started.done():
                self.started.set_exception(error)
                self._stopping.set()
            elif not self._stopping.is_set():
                log.error("%s Starting another.", error)
                if isinstance(error, SetupError):
                    self._stopping.wait(_RESTART_PAUSE_SECONDS)
        if not self.started.done():
            self.started.set_exception(SetupError("The worker was stopped."))

    def _run_process(self) -> SaidwhenError:
        with self._lock:
            if self._stopping.is_set():
                return SetupError("The worker was stopped.")
            self._process = process = subprocess.Popen(
                # -P, since the current folder may well hold some other package called app.
                [sys.executable, "-P", "-m", "app.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=tuned_environment(),
            )
        assert process.stdin and process.stdout
        pipe, failure = Pipe(process.stdout, process.stdin), None
        with suppress(BrokenPipeError), process:
            pipe.send(None, self._settings)
            for task_id, message in pipe:
                if task_id is not None:
                    ends = isinstance(message, Done | Ended | SaidwhenError)
                    find = self._listeners.pop if ends else self._listeners.get
                    if deliver := find(task_id, None):
                        deliver(message)
                elif isinstance(message, Heartbeat):
                    self._last_progress = time.monotonic() - message.longest_step_seconds
                elif isinstance(message, Ready):
                    self._last_progress, self._pipe = time.monotonic(), pipe
                    if not self.started.done():
                        self.started.set_result(message.model)
                else:
                    failure = message
            process.kill()
        kind = Unavailable if self.is_ready else SetupError
        return failure or kind(f"The worker process ended with status {process.returncode}.")

    def _kill_if_hung(self) -> None:
        while not self._stopping.wait(HEARTBEAT_SECONDS):
            stuck_seconds = time.monotonic() - self._last_progress - HEARTBEAT_SECONDS
            if self.is_ready and self._process and stuck_seconds > self._settings.hang_seconds:
                log.error("The worker has been stuck for %.0f s.", stuck_seconds)
                self._process.kill()
