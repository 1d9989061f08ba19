"""Calls to a database or storage that may never answer, made so that nothing else waits too."""

import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from typing import Any

from app.core.errors import Unavailable

log = logging.getLogger(__name__)

_DATABASE_SECONDS = 4
_STOP_SECONDS = 6
_MOST_OVERDUE = 4  # calls that still hang, after which others are refused at once
_NO_ANSWER = "Jobs are unavailable for now: their database does not answer."


def on_own_thread[T](action: Callable[[], T]) -> Future[T]:
    """Unlike a pool's, the thread takes no other work's place, and does not hold up an exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return future


def stop_in_time(stop: Callable[[], None]) -> None:
    """For the end of the process. DBOS's own threads wait for a lost database without end."""
    try:
        on_own_thread(stop).result(_STOP_SECONDS)
    except TimeoutError:
        log.warning("The jobs' database does not answer. Running jobs will go stale.")
    # A daemon, so it fires only if something else holds up the exit.
    last_resort = threading.Timer(_STOP_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()


class Impatient:
    """Stands in for a database client, and gives each of its calls a deadline. A driver's own
    timeouts do not notice a server that is frozen. An overdue call may still take effect."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._overdue: set[Future[Any]] = set()

    def __getattr__(self, name: str) -> Any:
        return partial(self._call, getattr(self._client, name))

    def _call(self, method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        if len(self._overdue) >= _MOST_OVERDUE:
            raise Unavailable(_NO_ANSWER)
        answer = on_own_thread(partial(method, *arguments, **keywords))
        try:
            return answer.result(_DATABASE_SECONDS)
        except TimeoutError:
            self._overdue.add(answer)
            answer.add_done_callback(self._overdue.discard)
            raise Unavailable(_NO_ANSWER) from None
