"""The worker process: loads the model, then runs each task's pipeline on a thread of its own."""

import logging
import os
import signal
import sys
import threading
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial

from app.audio.voice import detect_voice
from app.core.errors import SaidwhenError, SetupError, Unavailable
from app.core.live import LiveTask
from app.core.logs import configure_logging, request_id
from app.core.settings import Settings
from app.core.task import Task
from app.core.watchdog import longest_step_seconds
from app.engines import load_engine
from app.engines.batches import NOISE, is_out_of_memory
from app.engines.scheduler import Scheduler, Ticket
from app.hardware.cores import core_count
from app.pipeline.file import Pipeline
from app.pipeline.live.session import Session
from app.worker.messages import HEARTBEAT_SECONDS, Heartbeat, More, Pipe, Ready

log = logging.getLogger("app.worker")


def _start(settings: Settings) -> Scheduler:
    """A real inference, so that a missing library fails now and not at the first request."""
    engine = load_engine(settings)
    list(detect_voice([NOISE], core_count(settings)))
    engine.warm_up(NOISE)
    return Scheduler(engine, on_broken=lambda: os._exit(1))  # the parent starts another


def _beat(pipe: Pipe) -> None:
    while True:
        pipe.send(None, Heartbeat(longest_step_seconds()))
        time.sleep(HEARTBEAT_SECONDS)


def _serve(pipe: Pipe, settings: Settings, scheduler: Scheduler) -> None:
    tickets: dict[int | None, Ticket] = {}
    sessions: dict[int | None, Session] = {}

    def run(task_id: int | None, task: Task | LiveTask, ticket: Ticket) -> None:
        request_id.set(task.request_id)
        try:
            if isinstance(task, LiveTask):
                sessions[task_id].run(partial(pipe.send, task_id))
            else:
                for event in Pipeline(task, scheduler, ticket, settings).run():
                    pipe.send(task_id, event)
        except SaidwhenError as error:
            pipe.send(task_id, error)
        except Exception as error:
            # After a cancellation nobody is listening, and the upload may be gone.
            if not isinstance(error, CancelledError) and not ticket.cancelled:
                log.exception("A task failed.")
                # The host's trouble may pass, so the same request is worth sending again.
                is_hosts = isinstance(error, OSError) or is_out_of_memory(error)
                kind = Unavailable if is_hosts else SaidwhenError
                pipe.send(task_id, kind("Transcription failed; the log says why."))
        finally:
            scheduler.cancel(tickets.pop(task_id))
            sessions.pop(task_id, None)

    for task_id, message in pipe:
        session = sessions.get(task_id)
        if isinstance(message, Task | LiveTask):
            tickets[task_id] = ticket = Ticket(message.priority)
            if isinstance(message, LiveTask):
                sessions[task_id] = Session(message, scheduler, ticket)
            threading.Thread(target=run, args=(task_id, message, ticket)).start()
        elif isinstance(message, More):
            if session:
                session.intake.put(message.item)
        elif task_id in tickets:
            with suppress(KeyError):  # it has just ended
                scheduler.cancel(tickets[task_id])
            if session:
                session.intake.put("end")


def main() -> None:
    # The parent decides when to stop: it drains first, and then closes the pipe.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe = Pipe(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)  # so that nothing a library prints gets into the pipe
    _, settings = next(iter(pipe))
    configure_logging(settings)
    try:
        scheduler = _start(settings)
    except SaidwhenError as error:
        pipe.send(None, error)
    except Exception as error:
        log.exception("The model did not load.")
        pipe.send(None, SetupError(f"The model did not load: {error}"))
    else:
        pipe.send(None, Ready(scheduler.engine.name))
        threading.Thread(target=_beat, args=(pipe,), daemon=True).start()
        _serve(pipe, settings, scheduler)
    os._exit(0)  # lanes may be inside native calls, which cannot be joined


if __name__ == "__main__":
    main()
