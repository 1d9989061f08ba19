"""Runs files through one model, a few at once so that their windows share batches."""

import asyncio
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from app.cli.files import Item, Outputs
from app.cli.flags import add_flags, read_flags
from app.errors import SaidwhenError, Unavailable
from app.formats.script import Script
from app.options import Options
from app.settings import Settings
from app.task import Done, Progress, Task
from app.transcript import Transcript
from app.worker.client import Worker

_FILES_AT_ONCE = 8
_RESTART_SECONDS = 120.0
_POLL_SECONDS = 0.1
_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"


def add_model_flags(parser: ArgumentParser) -> None:
    add_flags(parser, Options, "listening")
    add_flags(parser, Settings, "settings")


def run_batch(
    arguments: Namespace, items: list[Item], outputs: Outputs, script: Script | None = None
) -> int:
    options, settings = read_flags(arguments, Options), read_flags(arguments, Settings)
    if outputs.options.needs_token_times:
        options = options.model_copy(update={"token_times": True})
    if items:
        with Worker(settings) as worker:
            worker.started.result()
            hidden = True if outputs.quiet else None  # None: unless it is a terminal
            with tqdm(total=len(items), bar_format=_BAR, disable=hidden, smoothing=0) as bar:
                asyncio.run(_Batch(worker, options, script, outputs, bar).run(items))
    return outputs.exit_status()


class _Batch:
    def __init__(
        self,
        worker: Worker,
        options: Options,
        script: Script | None,
        outputs: Outputs,
        bar: tqdm[Any],
    ) -> None:
        self._worker = worker
        self._options = options
        self._script = script
        self._outputs = outputs
        self._bar = bar
        self._finished = 0
        self._running: dict[Path, float] = {}

    async def run(self, items: list[Item]) -> None:
        interrupted: list[Item] = []

        async def lane(waiting: Iterator[Item]) -> None:
            for item in waiting:
                if not await self._attempt(item, last=lanes == 1):
                    interrupted.append(item)

        # Printed results have no names, so they must come in the order given.
        lanes = 1 if self._outputs.printing else min(_FILES_AT_ONCE, len(items))
        waiting = iter(items)
        await asyncio.gather(*(lane(waiting) for _ in range(lanes)))
        # One bad file can take the worker down under all of them, so each is tried alone.
        for item in interrupted:
            await self._attempt(item, last=True)

    async def _attempt(self, item: Item, last: bool) -> bool:
        """False if the worker died, and the file deserves another try."""
        try:
            transcript = await self._transcribe(item.source)
            self._outputs.write(item, transcript, self._script)
            for span in transcript.damaged:
                warning = f"{span.start:.1f} s to {span.end:.1f} s could not be decoded."
                tqdm.write(f"saidwhen: {item.source}: {warning}", sys.stderr)
        except (SaidwhenError, OSError) as error:
            if isinstance(error, Unavailable) and not last:
                return False
            self._outputs.fail(item.source, error)
        finally:
            self._running.pop(item.source, None)
        self._finished += 1
        self._show()
        return True

    async def _transcribe(self, path: Path) -> Transcript:
        for _ in range(int(_RESTART_SECONDS / _POLL_SECONDS)):
            if self._worker.is_ready:
                break
            await asyncio.sleep(_POLL_SECONDS)
        task = Task(path.absolute(), self._options, self._script.text if self._script else None)
        async for event in self._worker.run(task):
            if isinstance(event, Progress) and event.seconds_total:
                self._running[path] = min(event.seconds_done / event.seconds_total, 1)
                self._show()
        assert isinstance(event, Done)
        return event.transcript

    def _show(self) -> None:
        self._bar.n = self._finished + sum(self._running.values())
        self._bar.set_description_str(f"{self._finished}/{self._bar.total} files")
