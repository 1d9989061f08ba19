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
from app.core.errors import SaidwhenError
from app.core.options import Options
from app.core.settings import Settings
from app.core.task import Done, Progress, Task, until_done
from app.core.transcript import Transcript
from app.formats.retime import guessed_cues
from app.formats.script import Script
from app.formats.units import one_line
from app.worker.client import Worker
from app.worker.isolation import Isolation, Suspicion

_FILES_AT_ONCE = 8
_BAR = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"


def add_model_flags(parser: ArgumentParser) -> None:
    add_flags(parser, Options, "listening")
    add_flags(parser, Settings, "settings")


def run_batch(
    arguments: Namespace, items: list[Item], outputs: Outputs, script: Script | None = None
) -> int:
    options, settings = read_flags(arguments, Options), read_flags(arguments, Settings)
    options = outputs.options.with_needs(options, outputs.formats)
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
        self._isolation = Isolation(most_crashes=1)
        self._finished = 0
        self._running: dict[Path, float] = {}

    async def run(self, items: list[Item]) -> None:
        async def lane(waiting: Iterator[Item]) -> None:
            for item in waiting:
                await self._do(item)

        # Printed results have no names, so they must come in the order given.
        lanes = 1 if self._outputs.printing else min(_FILES_AT_ONCE, len(items))
        waiting = iter(items)
        await asyncio.gather(*(lane(waiting) for _ in range(lanes)))

    async def _do(self, item: Item) -> None:
        try:
            done = await self._isolation.run(lambda: self._transcribe(item.source), Suspicion())
            self._outputs.write(item, done.transcript, self._script)
            for warning in self._warnings(done.transcript):
                tqdm.write(f"saidwhen: {item.source}: {warning}", sys.stderr)
        except (SaidwhenError, OSError) as error:
            self._outputs.fail(item.source, error)
        self._running.pop(item.source, None)
        self._finished += 1
        self._show()

    def _warnings(self, transcript: Transcript) -> Iterator[str]:
        for span in transcript.damaged:
            yield f"{span.start:.1f} s to {span.end:.1f} s could not be decoded."
        if self._script and self._script.cues:
            numbers = {id(cue): number for number, cue in enumerate(self._script.cues, 1)}
            for cue in guessed_cues(self._script, transcript):
                number, text = numbers[id(cue)], one_line(cue.text)
                yield f"cue {number} was not heard, so its times are a guess: {text}"

    async def _transcribe(self, path: Path) -> Done:
        def note(progress: Progress) -> None:
            if progress.seconds_total:
                self._running[path] = min(progress.seconds_done / progress.seconds_total, 1)
                self._show()

        text = self._script.text if self._script else None
        task = Task(path.absolute(), self._options, text, is_patient=True)
        return await until_done(self._worker.run(task), note)

    def _show(self) -> None:
        self._bar.n = self._finished + sum(self._running.values())
        self._bar.set_description_str(f"{self._finished}/{self._bar.total} files")
