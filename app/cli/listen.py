"""`saidwhen listen`."""

import asyncio
import os
import signal
import sys
import threading
from argparse import ArgumentParser, Namespace
from collections.abc import AsyncIterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import chain

from app.cli.flags import add_flags, read_flags
from app.core import live
from app.core.live import AudioFormat, Input, LiveTask, Words
from app.core.options import Options
from app.core.settings import Settings
from app.worker.client import Worker

_READ_BYTES = 1 << 14


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--json", action="store_true", help="Print a line for each word, with its times."
    )
    add_flags(parser, AudioFormat, "standard input")
    add_flags(parser, Options, "listening", live.OPTIONS)
    add_flags(parser, Settings, "settings")


async def _standard_input() -> AsyncIterator[Input]:
    """Ctrl-C ends it, so that the last words still settle."""
    loop, blocks = asyncio.get_running_loop(), asyncio.Queue[bytes](1)

    def read() -> None:
        with suppress(RuntimeError, CancelledError):  # the loop has closed
            for block in chain(iter(lambda: os.read(sys.stdin.fileno(), _READ_BYTES), b""), [b""]):
                asyncio.run_coroutine_threadsafe(blocks.put(block), loop).result()

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        asyncio.run_coroutine_threadsafe(blocks.put(b""), loop)

    threading.Thread(target=read, daemon=True).start()  # a pool's would hold up the exit
    signal.signal(signal.SIGINT, interrupt)
    while block := await blocks.get():
        yield block


async def _print_words(worker: Worker, task: LiveTask, as_json: bool) -> None:
    line: Words | None = None
    """The first words of the line that is being written."""
    async for event in worker.listen(task, _standard_input()):
        if not (isinstance(event, Words) and event.type == "final"):
            continue
        if as_json:
            sys.stdout.writelines(f"{word.model_dump_json()}\n" for word in event.words)
        elif event.words and line and line.channel == event.channel:
            print(event.text, end="")
        elif event.words:
            channel = "" if event.channel is None else f"{event.channel}: "
            print("\n" * bool(line) + channel + event.text.lstrip(), end="")
            line = event
        if line and event.ends and line.channel == event.channel:
            line = None
            print()
        sys.stdout.flush()


def run(arguments: Namespace) -> int:
    task = LiveTask(read_flags(arguments, Options), read_flags(arguments, AudioFormat))
    with Worker(read_flags(arguments, Settings)) as worker:
        worker.started.result()
        asyncio.run(_print_words(worker, task, arguments.json))
    return 0
