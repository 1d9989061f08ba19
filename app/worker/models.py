"""The models that a server holds, by the names that requests use for them."""

import logging
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import aclosing, contextmanager

from app.core.errors import NotFound, Unavailable
from app.core.live import Input, LiveEvent, LiveTask
from app.core.settings import Settings
from app.core.task import Event, Task
from app.worker.client import Worker

log = logging.getLogger(__name__)


class _Slot:
    """One model's worker: started when it is needed, and stopped when it has been idle."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.RLock()
        self._worker: Worker | None = None
        self._users = 0
        self._countdown: threading.Timer | None = None
        self._closed = False

    @property
    def is_restarting(self) -> bool:
        """Whether its worker died. A model that is merely unloaded still takes requests."""
        worker = self._worker
        return bool(worker and _has_loaded(worker.started) and not worker.is_ready)

    @contextmanager
    def use(self) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise Unavailable("The server is stopping.")
            worker = self._worker
            # A load that failed is tried again, since the network or the memory may be back.
            if worker is None or (worker.started.done() and worker.started.exception()):
                worker = self._worker = Worker(self._settings)
                worker.started.add_done_callback(self._loaded)
            self._users += 1
            self._restart_countdown()
        try:
            yield worker
        finally:
            with self._lock:
                self._users -= 1
                self._restart_countdown()

    def close(self) -> None:
        with self._lock:
            self._closed, worker = True, self._worker
            self._restart_countdown()
        if worker:
            worker.stop()

    def _loaded(self, _: Future[str]) -> None:
        with self._lock:
            self._restart_countdown()

    def _restart_countdown(self) -> None:
        if self._countdown:
            self._countdown.cancel()
            self._countdown = None
        # Loading is not idleness: a client that gave up on a long download will be back.
        loaded = self._worker and _has_loaded(self._worker.started)
        if self._settings.unload_seconds and loaded and not (self._users or self._closed):
            self._countdown = threading.Timer(self._settings.unload_seconds, self._unload)
            self._countdown.daemon = True
            self._countdown.start()

    def _unload(self) -> None:
        with self._lock:
            if threading.current_thread() is not self._countdown:  # cancelled too late
                return
            worker, self._worker = self._worker, None
        if worker:
            worker.stop()
            log.info("Unloaded %s, which was idle.", worker.started.result())


def _has_loaded(started: Future[str]) -> bool:
    return started.done() and not started.exception()


class Models:
    def __init__(self, settings: Settings) -> None:
        self._slots = {
            name: _Slot(settings.model_copy(update={"model": name}))
            for name in settings.listed_models
        }
        self._default = next(iter(self._slots.values()), None) or _Slot(settings)
        with self._default.use() as worker:
            self.started = worker.started
            """The default model's name once it has warmed up, or the SetupError that stopped it."""

    @property
    def is_ready(self) -> bool:
        return _has_loaded(self.started) and not self._default.is_restarting

    @property
    def names(self) -> list[str]:
        """The default first. To be read once `started` is done."""
        return list(self._slots) or [self.started.result()]

    def run(self, task: Task, model: str | None = None) -> AsyncGenerator[Event]:
        """The task's events; None means the default model. Closing them early stops the work."""
        return self._on(model, lambda worker: worker.run(task))

    def listen(
        self, task: LiveTask, inputs: AsyncIterator[Input], model: str | None = None
    ) -> AsyncGenerator[LiveEvent]:
        return self._on(model, lambda worker: worker.listen(task, inputs))

    async def _on[T](
        self, model: str | None, start: Callable[[Worker], AsyncGenerator[T]]
    ) -> AsyncGenerator[T]:
        if model is not None and model not in self.names:
            served = ", ".join(self.names)
            raise NotFound(f"The model {model!r} is not served here. Served: {served}.", "model")
        with self._slots.get(model or "", self._default).use() as worker:
            async with aclosing(start(worker)) as events:
                async for event in events:
                    yield event

    def stop(self) -> None:
        for slot in {self._default, *self._slots.values()}:
            slot.close()
