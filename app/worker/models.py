"""The models that a server holds, by the names that requests use for them."""

from collections.abc import AsyncGenerator
from concurrent.futures import Future

from app.settings import Settings
from app.task import Event, Task
from app.worker.client import Worker


class Models:
    def __init__(self, settings: Settings) -> None:
        self._worker = Worker(settings)

    @property
    def started(self) -> Future[str]:
        """The default model's name once it has warmed up, or the SetupError that stopped it."""
        return self._worker.started

    @property
    def is_ready(self) -> bool:
        return self._worker.is_ready

    @property
    def names(self) -> list[str]:
        """The default first. To be read once `started` is done."""
        return [self.started.result()]

    def run(self, task: Task, model: str | None = None) -> AsyncGenerator[Event]:
        """The task's events; None means the default model. Closing them early stops the work."""
        return self._worker.run(task)

    def stop(self) -> None:
        self._worker.stop()
