"""Listens to scenes made from a corpus, fits the read-out, and measures it on held-out speech."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from app.audio.voice import audible
from app.calibration.corpus import Labels, Speech, phrases, read_corpus
from app.calibration.scenes import scenes
from app.calibration.scoring import Accuracy, reference_spans
from app.core.arrays import Floats
from app.core.errors import SetupError
from app.core.options import Options
from app.core.settings import Settings
from app.core.task import Task, until_done
from app.engines.base import Excerpt
from app.engines.whisper.calibration import Calibration, own_calibrations
from app.engines.whisper.engine import WhisperEngine
from app.engines.whisper.runtimes.base import Head
from app.engines.whisper.timer import Untimed
from app.pipeline.repair.effort import loops
from app.timing.fitting import Example, fit, head_merits
from app.worker.client import Worker

_GREEDY = Options(beam_size=1, temperature=(0,), alignment="standard")
_HEADS = 24
_SCENES_TO_CHOOSE_HEADS = 12
_HELD_OUT_SHARE = 10  # one phrase in so many
_MOST_HELD_OUT = 40
_FEWEST_WORDS = 100


@dataclass(frozen=True)
class Report:
    path: Path
    words: int
    before: Accuracy
    after: Accuracy


@dataclass(frozen=True)
class _Heard:
    window: Untimed
    spans: Floats


def _read(folders: Sequence[Path], settings: Settings, teacher: str) -> list[Speech]:
    with ExitStack() as stack:

        @cache
        def worker() -> Worker:
            return stack.enter_context(Worker(settings.model_copy(update={"model": teacher})))

        async def label(path: Path) -> Labels:
            done = await until_done(worker().run(Task(path, Options(alignment="calibrated"))))
            return Labels.model_validate(done.transcript.model_dump())

        return [
            phrase
            for folder in folders
            for speech in read_corpus(folder, lambda path: asyncio.run(label(path)))
            for phrase in phrases(speech)
        ]


class _Listening:
    """The model's own transcript of each scene, as the service would see it, with true times."""

    def __init__(self, engine: WhisperEngine) -> None:
        self._engine = engine

    def _batch(self, batch: list[tuple[Speech, Excerpt]], exact: bool) -> list[_Heard]:
        heard = []
        rows = self._engine.transcribe([excerpt for _, excerpt in batch])
        for (scene, _), row in zip(batch, rows, strict=True):
            words = self._engine.words_of(row)
            texts = ["".join(piece.text for piece in word) for word in words]
            if words and not loops(row.outcome, _GREEDY):
                spans = reference_spans(texts, scene.words, scene.spans, exact)
                heard.append(_Heard(Untimed(row, words), spans))
        return heard

    def hear(self, speeches: Sequence[Speech], exact: bool, title: str) -> Iterator[_Heard]:
        engine, known = self._engine, self._engine.vocabulary.languages
        alike: dict[Hashable, list[tuple[Speech, Excerpt]]] = defaultdict(list)
        for speech in speeches:
            language = speech.language if speech.language in known else None
            excerpt = Excerpt(audible(speech.samples), _GREEDY, language)
            alike[engine.batch_key(excerpt)].append((speech, excerpt))
        size = engine.batch_size
        batches = [
            excerpts[i : i + size]
            for excerpts in alike.values()
            for i in range(0, len(excerpts), size)
        ]
        with ThreadPoolExecutor(engine.lanes) as lanes:
            results = lanes.map(lambda batch: self._batch(batch, exact), batches)
            for heard in tqdm(results, title, len(batches), leave=False, disable=None):
                yield from heard

    def example(self, heard: _Heard, heads: list[Head]) -> Example:
        evidence = self._engine.timer.evidence([heard.window], heads)
        # Half precision, since an hour of these is held at once.
        shares, states = (array.astype(np.float16) for array in (evidence.shares, evidence.states))
        return Example(replace(evidence, shares=shares, states=states), heard.spans)


def calibrate(
    settings: Settings, folders: Sequence[Path], teacher: str, minutes: float, output: Path | None
) -> Report:
    settings = settings.model_copy(update={"device": "cpu"})
    engine = WhisperEngine(settings)
    timer, listening, random = engine.timer, _Listening(engine), np.random.default_rng(0)
    corpus = _read(folders, settings, teacher)
    if (count := sum(len(phrase.words) for phrase in corpus)) < _FEWEST_WORDS or len(corpus) < 2:
        raise SetupError(f"Found {count} spoken words; calibration needs {_FEWEST_WORDS} at least.")
    stride = max(_HELD_OUT_SHARE, len(corpus) // _MOST_HELD_OUT)
    fitting = [phrase for number, phrase in enumerate(corpus) if number % stride]

    endless, made = scenes(fitting, random), list[Speech]()
    seconds = min(60 * minutes, 8 * sum(phrase.seconds for phrase in fitting))
    while seconds > 0:
        made.append(next(endless))
        seconds -= made[-1].seconds

    # The top third of a deep decoder adds little, and every request would pay for running it.
    depth = min(timer.layers, max(4, round(0.7 * timer.layers + 0.4)))
    heads = [(layer, head) for layer in range(depth) for head in range(timer.heads_per_layer)]
    first = list(listening.hear(made[:_SCENES_TO_CHOOSE_HEADS], False, "Choosing heads"))
    if not first:
        raise SetupError(f"The model {engine.name} recognised nothing in these recordings.")
    merits = np.sum([head_merits(listening.example(heard, heads)) for heard in first], axis=0)
    heads = sorted(heads[index] for index in np.argsort(-merits)[:_HEADS])
    examples = [listening.example(heard, heads) for heard in first]
    rest = listening.hear(made[_SCENES_TO_CHOOSE_HEADS:], False, "Listening")
    examples += (listening.example(heard, heads) for heard in rest)

    digest = hashlib.sha256(timer.fingerprint.tobytes()).hexdigest()[:8]
    path = output or own_calibrations(settings.data_dir) / f"{Path(engine.name).name}-{digest}.npz"
    timer.calibration = Calibration(timer.fingerprint, heads, fit(examples, random))

    errors: dict[str, list[Floats]] = {"standard": [], "calibrated": []}
    for heard in listening.hear(corpus[::stride], True, "Measuring"):
        for method, found in errors.items():
            row = heard.window.row
            excerpt = replace(row.excerpt, options=Options.parse({"alignment": method}))
            [words] = timer.time_words([replace(heard.window, row=replace(row, excerpt=excerpt))])
            found.append(np.array([(word.start, word.end) for word in words]) - heard.spans)
    standard, calibrated = (np.concatenate([np.empty((0, 2)), *found]) for found in errors.values())
    if not (matched := int((~np.isnan(standard[:, 0])).sum())):
        raise SetupError("The model's transcripts match none of the held-out reference words.")
    report = Report(path, matched, Accuracy.of(standard), Accuracy.of(calibrated))
    if report.after.mean_seconds >= report.before.mean_seconds:
        raise SetupError(
            f"The fit ({report.after}) is no better than the standard method ({report.before}) on "
            "held-out speech, so it was not saved. Check the word times, or add recordings."
        )
    timer.calibration.save(path)
    return report
